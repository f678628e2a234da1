#!/usr/bin/env bash
# Installs what is missing, builds, and runs the C++ and the Python tests.
source "$(dirname "$0")/common.sh"

need_build_tools libgtest-dev libgmock-dev
need_python test
configure_with_python release
cmake --build --preset release

ctest --preset release
PYTHONPATH="$PWD/build/release/python" python -m pytest -q tests/python
# The emulated CUDA driver is there when the CUDA Toolkit is.
LD_LIBRARY_PATH="$PWD/build/release/tests/cuda" PYTHONPATH="$PWD/build/release/python" python -m pytest -q tests/python/test_gpu.py
