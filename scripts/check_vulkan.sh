#!/usr/bin/env bash
# Runs the vulkan back end under Khronos's validation layers, on what test.sh built. Without a GPU, that is on lavapipe.
# It takes a sample of the checks, or with "all" every one, which is slow on lavapipe.
source "$(dirname "$0")/common.sh"

need_packages mesa-vulkan-drivers vulkan-validationlayers
need_python test
build=${DUNNOCK_BUILD:-$PWD/build/release}
export XDG_CACHE_HOME=$build/tests/cache PYTHONPATH=$build/python PYTHONDONTWRITEBYTECODE=1
export DUNNOCK_VULKAN_EVERY=1
export VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation VK_LAYER_SETTINGS_PATH=$PWD/tests/vulkan/vk_layer_settings.txt

# The layers only print, so anything that they say is made a failure here.
validated() {
    echo "${DUNNOCK_VULKAN_BASELINE:+[baseline] }$*"
    "$@" 2>&1 | tee "$build/vulkan.log"
    ! grep -Eq 'Validation (Error|Warning)|VUID-|SYNC-HAZARD' "$build/vulkan.log"
}

VK_LOADER_DEBUG=layer python -c 'import dunnock; assert dunnock.get_gpu_count()' 2>&1 | grep -c 'Insert instance layer.*validation' >/dev/null ||
    { echo "There is no Vulkan device, or the validation layers did not load" >&2 && exit 1; }

if [[ ${1:-} != all ]]; then
    validated "$build/tests/dunnock_tests" --gtest_brief=1 --gtest_filter='Vulkan*:Gpu*vulkan-*Replays*'
    [[ ! -d ../shared/tools ]] || validated "$build/tools/run_cases" --backend vulkan --every 20 ../shared/conformance
    exit
fi

for baseline in "" 1; do
    export DUNNOCK_VULKAN_BASELINE=$baseline
    validated "$build/tests/dunnock_tests" --gtest_brief=1
    [[ -d ../shared/tools ]] || continue
    for tool in conform models edges; do
        validated python "../shared/tools/$tool.py" --backend vulkan
    done
    validated python ../shared/tools/models.py --backend vulkan --precision fp16
done
