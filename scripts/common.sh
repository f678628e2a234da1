# shellcheck shell=bash
# Sourced by the other scripts. It moves to the root of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# One compiler name and relative paths let build folders, pip's included, share their objects.
export CXX="${CXX:-g++}" CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR="$PWD"

# Runs a command. Scripts that run side by side name a lock, and then take turns at this.
in_turn() (
    if [[ ${DUNNOCK_INSTALL_LOCK:-} ]]; then
        exec 9>"$DUNNOCK_INSTALL_LOCK"
        flock 9
    fi
    "$@"
)

# Installs those of these Debian or Ubuntu packages that are missing.
need_packages() { in_turn install_missing "$@"; }

install_missing() {
    if ! command -v apt-get >/dev/null; then
        echo "There is no apt-get here, so this assumes that you have the equivalents of: $*" >&2
        return
    fi
    local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get -qq update
    "${as_root[@]}" apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null
}

need_build_tools() {
    need_packages g++ cmake ninja-build ccache libcli11-dev libfmt-dev nlohmann-json3-dev libstb-dev \
        libpng-dev libjpeg-dev libexif-dev libvulkan-dev glslang-tools spirv-tools "$@"
}

need_clang() {
    need_build_tools clang libomp-dev libclang-rt-dev libgtest-dev libgmock-dev "$@"
}

# Activates the checkout's .venv, with the packages of scripts/requirements-$1.txt.
need_python() {
    need_packages python3-dev python3-venv
    in_turn fill_venv "scripts/requirements-$1.txt"
    export PATH="$PWD/.venv/bin:$PATH"
}

fill_venv() {
    [[ -x .venv/bin/pip ]] || python3 -m venv .venv
    .venv/bin/python -m pip install --quiet --disable-pip-version-check -r "$1"
}

# Takes a preset, then more options for CMake.
configure() {
    cmake --preset "$@" --log-level=WARNING >/dev/null
}

configure_with_python() {
    configure "$@" -DDUNNOCK_BUILD_PYTHON=ON -DPython_EXECUTABLE="$PWD/.venv/bin/python"
}
