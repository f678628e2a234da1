"""Scripts written for ncnn's module, with the wheel as the list of what they may use."""

import subprocess
import sys

import ncnn
import numpy as np
import pytest

import dunnock
from models import graph, sample

# docs/python.md lists these.
NOT_OFFERED = {
    "ncnn": {"ncnn", "VkBufferMemory", "VkImageMemory"},
    "Mat": {"refcount"},
    "DataReader": {"scan"},
    "PoolAllocator": {"fastMalloc", "fastFree"},
    "GpuInfo": {"api_version", "device_id", "driver_version", "pipeline_cache_uuid", "vendor_id"},
}


@pytest.mark.parametrize("name", [*NOT_OFFERED, "Net", "Extractor", "Option", "Layer", "Blob", "VulkanDevice"])
def test_ncnns_names_are_here(name):
    theirs, ours = (module if name == "ncnn" else getattr(module, name) for module in (ncnn, dunnock))
    missing = {member for member in dir(theirs) if member[0] != "_" and not hasattr(ours, member)}
    assert missing == NOT_OFFERED.get(name, set())


def tuned_script(module):
    pool, unlocked = module.PoolAllocator(), module.UnlockedPoolAllocator()
    pool.set_size_compare_ratio(0.5)
    module.set_omp_dynamic(0)
    module.set_kmp_blocktime(module.get_kmp_blocktime())
    with module.Net() as net:
        defaults = net.opt.blob_allocator, net.opt.openmp_blocktime, net.opt.kvcache_max_seqlen_hint
        net.opt.blob_allocator, net.opt.workspace_allocator, net.opt.openmp_blocktime = unlocked, pool, 0
        assert (net.opt.blob_allocator, net.opt.openmp_blocktime) == (unlocked, 0)
        net.opt.blob_allocator = None
        net.opt.use_fp16_storage = net.opt.use_bf16_storage = False
        net.load_param_mem(graph("AbsVal a 1 1 x y"))
        net.load_model(module.DataReaderFromEmpty())
        x, made, batch = sample(2, 4, 4), module.Mat(4, 4, 2, allocator=None), module.Mat()
        made.create(8, 2, allocator=None)
        made.fill(v=3)
        batch.create_like(made, 5, None)
        with net.create_extractor() as ex:
            ex.set_light_mode(enable=True)
            ex.set_workspace_allocator(pool)
            ex.input("x", module.Mat(x).clone(allocator=None).reshape(8, 4, allocator=None))
            result = np.array(ex.extract("y")[1])
    pool.clear()
    features = module.cpu_support_x86_avx(), module.cpu_support_x86_avx2(), module.cpu_support_arm_neon()
    return defaults, list(map(bool, features)), result.tolist(), np.array(made).tolist(), (batch.w, batch.h, batch.n)


def test_a_script_with_allocators_and_switches_gives_the_same():
    assert tuned_script(dunnock) == tuned_script(ncnn)


def test_vulkan_devices():
    devices = dunnock.list_devices("vulkan")
    for index, device in enumerate(devices):
        net = dunnock.Net()
        net.set_vulkan_device(dunnock.get_gpu_device(index))
        assert net.vulkan_device().info().device_name() == dunnock.get_gpu_info(index).device_name() == device.name
    with pytest.raises(dunnock.Error, match=f"no Vulkan device {len(devices)}"):
        dunnock.get_gpu_info(len(devices))


@pytest.mark.parametrize("first", ["", "import ncnn"])
def test_install_as_ncnn(first):
    program = f"""{first}
import dunnock, importlib.util
dunnock.install_as_ncnn()
dunnock.install_as_ncnn()
from ncnn import Net
assert Net is dunnock.Net and importlib.util.find_spec("ncnn")
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert result.stderr.count("ncnn was imported before") == bool(first)
