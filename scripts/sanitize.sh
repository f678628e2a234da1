#!/usr/bin/env bash
# Runs the C++ tests under ASan and UBSan, then each fuzzer for $1 seconds (default 5), from one build.
source "$(dirname "$0")/common.sh"

need_clang llvm
configure fuzz
cmake --build --preset fuzz
ctest --preset fuzz
tests/fuzz/run.sh "${1:-5}"
