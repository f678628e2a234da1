"""The rest of ncnn's module, so that its scripts run. The engine manages its own memory and threads."""

import sys
import warnings

from dunnock._dunnock import Error, cpu_supports, list_devices


def install_as_ncnn() -> None:
    """Make `import ncnn` give this module, in this process. Call it before a library imports ncnn."""
    dunnock = sys.modules["dunnock"]
    if sys.modules.get("ncnn") not in (None, dunnock):
        warnings.warn("ncnn was imported before install_as_ncnn(), and code that holds it still uses it", stacklevel=2)
    sys.modules["ncnn"] = dunnock


class Allocator:
    """Accepted wherever ncnn takes one, and never used."""

    def set_size_compare_ratio(self, ratio: float, /) -> None: ...
    def clear(self) -> None: ...


class PoolAllocator(Allocator): ...


class UnlockedPoolAllocator(Allocator): ...


class GpuInfo:
    """Describes one of `list_devices("vulkan")`."""

    def __init__(self, device_index: int = 0) -> None:
        devices = list_devices("vulkan")
        if not 0 <= device_index < len(devices):
            raise Error(f"there is no Vulkan device {device_index}; this machine has {len(devices)}")
        self._device = devices[device_index]

    def device_name(self) -> str:
        return self._device.name

    def type(self) -> int:
        """3 for a software driver, and 0 for any GPU."""
        return 3 if self._device.software else 0


class VulkanDevice:
    """Stands for its index, as in `Net.set_vulkan_device`."""

    def __init__(self, device_index: int = 0) -> None:
        self._index, self._info = device_index, GpuInfo(device_index)

    def __index__(self) -> int:
        return self._index

    def info(self) -> GpuInfo:
        return self._info

    def get_heap_budget(self) -> int:
        """The device's memory in MiB."""
        return self._info._device.memory_bytes >> 20

    def acquire_blob_allocator(self) -> "VkAllocator":
        return VkBlobAllocator(self)

    def acquire_staging_allocator(self) -> "VkAllocator":
        return VkStagingAllocator(self)

    def reclaim_blob_allocator(self, allocator: "VkAllocator", /) -> None: ...
    def reclaim_staging_allocator(self, allocator: "VkAllocator", /) -> None: ...


class VkAllocator(Allocator):
    def __init__(self, vkdev: VulkanDevice) -> None:
        self.vkdev = vkdev


class VkBlobAllocator(VkAllocator): ...


class VkStagingAllocator(VkAllocator): ...


class VkWeightAllocator(VkAllocator): ...


class VkWeightStagingAllocator(VkAllocator): ...


def get_gpu_info(device_index: int = 0) -> GpuInfo:
    return GpuInfo(device_index)


def get_gpu_device(device_index: int = 0) -> VulkanDevice:
    return VulkanDevice(device_index)


def cpu_support_x86_avx() -> int:
    return int(cpu_supports("x86_avx"))


def cpu_support_x86_avx2() -> int:
    return int(cpu_supports("x86_avx2"))


def cpu_support_arm_neon() -> int:
    return int(cpu_supports("arm_neon"))


def cpu_support_arm_vfpv4() -> int:
    return int(cpu_supports("arm_vfpv4"))


def cpu_support_arm_asimdhp() -> int:
    return int(cpu_supports("arm_asimdhp"))


# Python code is never inside a parallel region, and the engine's threads follow Option.num_threads.
def get_omp_num_threads() -> int:
    return 1


def get_omp_thread_num() -> int:
    return 0


def get_omp_dynamic() -> int:
    return 0


def get_kmp_blocktime() -> int:
    return 0


def set_omp_num_threads(num_threads: int) -> None: ...
def set_omp_dynamic(dynamic: int) -> None: ...
def set_kmp_blocktime(time_ms: int) -> None: ...
