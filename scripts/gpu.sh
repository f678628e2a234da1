#!/usr/bin/env bash
# Builds, checks and times the GPU back ends on a machine with an NVIDIA GPU, nvcc, CMake, Ninja and PyTorch.
#
#   scripts/gpu.sh [build] [check] [sanitize] [race]   those stages, or all; it installs nothing system-wide
#   scripts/gpu.sh pack                                where there is a network: gathers into .gpu what a machine
#                                                      without one lacks; copy that folder along with the checkout
#
# Logs and figures go to $OUT (default build/gpu/out). Each step has a time limit. GPU_BACKENDS may narrow the
# run to cuda or to vulkan, and VULKAN_SDK may name a glslang that is new enough for cooperative matrices.
# The conformance cases, models and their checks come from $SHARED (default ../shared), or else from .gpu.
source "$(dirname "$0")/common.sh"

read -ra backends <<<"${GPU_BACKENDS:-cuda vulkan}"
build=$PWD/build/gpu
out=${OUT:-$build/out}
shared=${SHARED:-../shared}
[[ -d $shared/tools ]] || shared=$build/carried
run_cases=$build/tools/run_cases tests=$build/tests/dunnock_tests benchdunnock=$build/benchmark/benchdunnock

pack() {
    local packages=(libcli11-dev libfmt-dev libfmt9 nlohmann-json3-dev libstb-dev libstb0 libgtest-dev libgmock-dev
        libvulkan-dev libvulkan1 glslang-tools spirv-tools)
    need_packages "${packages[@]}"
    rm -rf .gpu && mkdir -p .gpu/wheels
    dpkg -L "${packages[@]}" | grep -E '^/usr/(bin|include|lib|share/cmake)/' | tar -czf .gpu/usr.tar.gz --no-recursion -T - 2>/dev/null
    tar -czf .gpu/shared.tar.gz -C "$shared" conformance images models suite tools
    python3 -m pip download --quiet --disable-pip-version-check --no-deps --only-binary=:all: --dest .gpu/wheels \
        --python-version "${GPU_PYTHON:-3.12}" --platform manylinux_2_28_x86_64 --platform manylinux2014_x86_64 \
        'nanobind>=3,<4' ncnn
    du -sh .gpu
}

build() {
    command -v ccache >/dev/null || unset CMAKE_CXX_COMPILER_LAUNCHER
    if [[ -d .gpu ]]; then
        mkdir -p "$build/carried"
        for archive in .gpu/*.tar.gz; do tar -xzf "$archive" -C "$build/carried"; done
        mkdir -p "$build/carried/loader" && cp "$build"/carried/usr/lib/*/libvulkan.so.1 "$build/carried/loader"
        python3 -m pip install --quiet --no-index --no-deps --upgrade --target "$build/carried/python" .gpu/wheels/*.whl
    fi
    cmake -S . -B "$build" -G Ninja -DDUNNOCK_BUILD_PYTHON=ON -DPython_EXECUTABLE="$(command -v python3)" \
        -DCMAKE_PREFIX_PATH="$build/carried/usr" -DCMAKE_INCLUDE_PATH="$build/carried/usr/include" -DDUNNOCK_BUILD_COMMAND=OFF \
        -DDUNNOCK_CUDA_ARCHITECTURES="$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader --id=0 | tr -d .)"
    cmake --build "$build" --target run_cases dunnock_tests benchdunnock _dunnock
}

# Takes a name, a limit in seconds and a command. It logs the output, and notes the verdict with the last line.
step() {
    local name=$1 limit=$2 start=$SECONDS verdict=ok
    shift 2
    timeout "$limit" "$@" &>"$build/logs/$name" || verdict="FAILED($?)"
    printf '%-28s %4d s  %-11s %s\n' "$name" $((SECONDS - start)) "$verdict" \
        "$(grep . "$build/logs/$name" | tail -n 1 | cut -c 1-80)" >>"$out/summary.txt"
}

# Checks run side by side, since their speed does not matter.
check() {
    for backend in "${backends[@]}"; do
        DUNNOCK_EXPECT_GPU=$backend step "$backend-gpu-tests" 120 "$tests" --gtest_brief=1 --gtest_filter="Gpu*/$backend" &
        step "$backend-conformance" 120 "$run_cases" "$shared/conformance" --backend "$backend" --threads 1 &
        step "$backend-edges" 120 python3 "$shared/tools/edges.py" --backend "$backend" &
        for precision in fp32 fp16; do
            step "$backend-models-$precision" 120 python3 "$shared/tools/models.py" --backend "$backend" --precision "$precision" &
        done
    done
    step vulkan-own-tests 120 "$tests" --gtest_brief=1 --gtest_filter='Vulkan*' &
    step layer-tests 120 "$tests" --gtest_brief=1 --gtest_filter='*Agree*-Gpu*' &
    step python-tests 120 python3 -m pytest -q -p no:cacheprovider tests/python/test_gpu.py &
}

sanitize() {
    for tool in memcheck racecheck; do
        local sanitizer=(compute-sanitizer --tool "$tool" --error-exitcode 1)
        step "$tool-tests" 120 "${sanitizer[@]}" "$tests" --gtest_brief=1 --gtest_filter='Gpu*/cuda' &
        step "$tool-conformance" 120 "${sanitizer[@]}" "$run_cases" "$shared/conformance" --backend cuda --every 10 &
    done
}

race() {
    for backend in "${backends[@]}"; do
        local race=(python3 benchmark/race_torch.py --benchdunnock "$benchdunnock" --backend "$backend" --json "$out/race.jsonl")
        step "race-$backend-batch-1" 150 "${race[@]}"
        step "race-$backend-512" 30 "${race[@]}" super_resolution --size 512 --loops 10
        step "race-$backend-batch-32" 130 "${race[@]}" --batch 32 --loops 10
        step "profile-$backend" 20 "$benchdunnock" --backend "$backend" --precision fp16 --profile --loops 20
        [[ $backend == vulkan ]] || continue
        for precision in fp32 fp16; do
            step "race-vulkan-ncnn-$precision" 240 python3 "$shared/tools/race.py" --backend vulkan \
                --precision "$precision" --group float --rounds 1 --at-least 2
        done
    done
    local mobile=(--backend cuda --precision fp16 --loops 200 mobilenet_v2 resnet50)
    step race-overlap-on 10 "$benchdunnock" "${mobile[@]}"
    DUNNOCK_CUDA_OVERLAP=0 step race-overlap-off 10 "$benchdunnock" "${mobile[@]}"
}

if [[ $* == pack ]]; then
    pack
    exit
fi
stages=" ${*:-build check sanitize race} "
rm -rf "$build/logs" && mkdir -p "$out" "$build/logs" && : >"$out/summary.txt"
export PYTHONPATH=$build/python:$build/carried/python PYTHONDONTWRITEBYTECODE=1 PYTHONUNBUFFERED=1
# Vulkan's loader alone, since the other carried libraries might shadow newer ones.
export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$build/carried/loader XDG_CACHE_HOME=$build/cache
nvidia-smi --query-gpu=name,driver_version --format=csv,noheader
[[ $stages != *" build "* ]] || build
[[ $stages != *" check "* ]] || check
[[ $stages != *" sanitize "* ]] || sanitize
wait
[[ $stages != *" race "* ]] || race

tail -n +1 "$build"/logs/* >"$out/logs.txt" 2>/dev/null || true
cat "$build"/logs/race-* "$out/summary.txt" 2>/dev/null || true
echo "$SECONDS s in all"
! grep -q FAILED "$out/summary.txt"
