#!/usr/bin/env bash
# Installs Dunnock as a new user would, from a wheel and from the last commit's git URL, and checks it on models from
# PyTorch and under Ultralytics and Ray. It downloads about 4 GB. CONVERTED_MODELS may name a folder that keeps the models.
[[ -f ${1:-} ]] || {
    echo "Usage: $0 PHOTO_OF_A_CAT" >&2
    exit 2
}
CAT_PHOTO=$(realpath "$1")
source "$(dirname "$0")/common.sh"

need_build_tools git python3-dev python3-venv
checkout=$PWD scratch=$(mktemp -d)
trap 'rm -rf "$scratch" "$checkout/build/package"' EXIT
export CAT_PHOTO CONVERTED_MODELS=${CONVERTED_MODELS:-$scratch/models} PIP_DISABLE_PIP_VERSION_CHECK=1
export HF_HUB_DISABLE_TELEMETRY=1 DISABLE_SAFETENSORS_CONVERSION=1 USE_HUB_KERNELS=NO
export YOLO_OFFLINE=true YOLO_AUTOINSTALL=false YOLO_CONFIG_DIR=$scratch AWS_EC2_METADATA_DISABLED=true
unset PYTHONPATH
# pip builds at the same depth as build/release, so that ccache finds the library's objects.
build=(--quiet --config-settings build-dir=build/package)

echo "--- From a wheel"
python3 -m venv "$scratch/wheel"
"$scratch/wheel/bin/pip" wheel "${build[@]}" --no-deps --wheel-dir "$scratch" .
cd "$scratch"
# uv unpacks PyTorch several times as fast as pip.
wheel/bin/pip install --quiet uv dunnock-*.whl
wheel/bin/uv pip install --quiet --python wheel -r "$checkout/scripts/requirements-conversion.txt"
wheel/bin/pytest -q -rP --show-capture=stdout "$checkout/tests/conversion"

echo "--- From a git URL"
python3 -m venv git
TMPDIR=$scratch CCACHE_BASEDIR=$scratch git/bin/pip install "${build[@]}" "git+file://$checkout" pillow pytest
git/bin/pytest -q "$checkout/tests/conversion/test_pnnx.py"
