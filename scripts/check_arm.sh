#!/usr/bin/env bash
# Cross-builds for 64-bit and 32-bit Arm, checks the inner loops and the size, and runs every tier under qemu.
# With "all" it runs every C++ test there too, which is slow.
source "$(dirname "$0")/common.sh"

need_build_tools g++-aarch64-linux-gnu g++-arm-linux-gnueabihf qemu-user llvm-19 googletest
need_python test
export PYTHONDONTWRITEBYTECODE=1

for preset in aarch64 armv7; do
    configure "$preset"
    targets=(dunnock run_cases)
    [[ $preset == armv7 && ${1:-} != all ]] || targets+=(dunnock_tests)
    cmake --build --preset "$preset" --target "${targets[@]}" >/dev/null
done
python tools/check_arm_loops.py build/aarch64

aarch64-linux-gnu-strip -o build/aarch64/stripped.so build/aarch64/src/libdunnock.so
size=$(stat -c %s build/aarch64/stripped.so)
echo "The stripped aarch64 library has $size bytes"
((size < 2000000))

# Takes a processor, then a program under its build folder and that program's arguments.
emulate() {
    echo "[$1${DUNNOCK_CPU_TIER:+, $DUNNOCK_CPU_TIER}] $2: $(
        if [[ $1 == cortex-a7 ]]; then
            qemu-arm -cpu "$1" -L /usr/arm-linux-gnueabihf "build/armv7/$2" "${@:3}"
        else
            qemu-aarch64 -cpu "$1" -L /usr/aarch64-linux-gnu "build/aarch64/$2" "${@:3}"
        fi 2>&1 || echo FAILED
    )" | tee -a build/arm.log
}
: >build/arm.log

# The tests go through every tier that the processor has.
if [[ ${1:-} == all ]]; then
    emulate max tests/dunnock_tests --gtest_brief=1 &
    emulate cortex-a7 tests/dunnock_tests --gtest_brief=1
    wait
else
    emulate max tests/dunnock_tests --gtest_brief=1 --gtest_filter='CpuHalves*:CpuBfloat16.Rounds*:CpuWinograd.Int8Passes*:Cores*:ByteImage*:Pixels*:Letterbox*:RandomGraphs.*Int8'
fi

if [[ -d ../shared/tools ]]; then
    PYTHONPATH=build/release/python python tools/record_models.py ../shared build/models.cases squeezenet-v1.1 ultraface-rfb320
    cases=(tools/run_cases --threads 1 ../shared/conformance build/models.cases)
    { emulate cortex-a53 "${cases[@]}" && emulate cortex-a7 "${cases[@]}"; } &
    emulate cortex-a76 "${cases[@]}"
    DUNNOCK_CPU_TIER=neon_i8mm emulate max "${cases[@]}"
    emulate max "${cases[@]}"
    wait
fi
! grep -q FAILED build/arm.log
