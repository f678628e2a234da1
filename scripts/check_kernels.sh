#!/usr/bin/env bash
# Checks that a tier's kernels define no function outside the tier's namespace, with and without optimisation.
# The linker keeps one copy of such a function, and might hand the AVX-512 copy to every processor.
source "$(dirname "$0")/common.sh"

need_build_tools binutils
shopt -s nullglob
status=0
for type in Release Debug; do
    build=build/kernels/$type
    configure release -B "$build" -DCMAKE_BUILD_TYPE="$type" -DCMAKE_CXX_FLAGS_DEBUG=-O0 \
        -DDUNNOCK_BUILD_TESTS=OFF -DDUNNOCK_BUILD_TOOLS=OFF -DDUNNOCK_CUDA=OFF
    cmake --build "$build" --target dunnock_kernels >/dev/null
    for folder in "$build"/src/layer/cpu/CMakeFiles/dunnock_*.dir; do
        tier=$(basename "$folder" .dir)
        tier=${tier#dunnock_}
        functions=$(nm --demangle --defined-only --extern-only "$folder"/{,__/__/image/}kernels/*.o | grep ' [TW] ')
        if grep -v "dunnock::cpu::$tier::" <<<"$functions"; then
            echo "$type $tier: FAILED: the functions above are shared with other code"
            status=1
        else
            echo "$type $tier: all $(wc -l <<<"$functions") functions are its own"
        fi
    done
done
exit "$status"
