#!/usr/bin/env bash
# Installs what is missing, builds, and times Dunnock beside other engines. It takes a suite, or --help.
source "$(dirname "$0")/common.sh"

# Only the tables go to stdout.
{
    need_build_tools libgtest-dev libgmock-dev
    need_python compare
    configure_with_python release
    cmake --build --preset release --target _dunnock benchdunnock
} >&2

PYTHONPATH="$PWD/build/release/python" python -m benchmark.compare "${@:-models}"
