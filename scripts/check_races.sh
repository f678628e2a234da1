#!/usr/bin/env bash
# Runs the tests of many threads on one Net, and of threads within a run, under ThreadSanitizer.
source "$(dirname "$0")/common.sh"

need_clang llvm
configure tsan -DDUNNOCK_CUDA=OFF
cmake --build --preset tsan --target dunnock_tests
# Archer tells ThreadSanitizer how OpenMP synchronises. Without it, every parallel region looks like a race.
OMP_TOOL_LIBRARIES=$(clang++ -print-file-name=libarcher.so)
export OMP_TOOL_LIBRARIES
GTEST_FILTER='*EightThreads*:KvCache.*:CpuBands.*:RandomGraphs.GiveAny*' ctest --preset tsan --tests-regex dunnock_tests
