#!/usr/bin/env bash
# Installs the Python package into a scratch environment, as a user would, and runs the example and the command.
source "$(dirname "$0")/common.sh"

need_build_tools python3-dev python3-venv
scratch=$(mktemp -d)
# pip builds at the same depth as build/release, so that ccache finds the library's objects.
trap 'rm -rf "$scratch" build/package' EXIT
python3 -m venv "$scratch"
"$scratch/bin/pip" install --quiet --disable-pip-version-check --config-settings build-dir=build/package . pillow
env -u PYTHONPATH "$scratch/bin/python" examples/classify.py
"$scratch/bin/dunnock" info examples/digits/digits.param --shape 1,16,16
