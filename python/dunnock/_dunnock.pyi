from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from os import PathLike
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias, TypeVar, overload

from numpy.typing import NDArray
from typing_extensions import Buffer, Self

from dunnock._layer import Layer
from dunnock._ncnn import VulkanDevice

class _Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...

class _SupportsArray(Protocol):
    def __array__(self) -> NDArray[Any]: ...

class _SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> tuple[int, int]: ...

_Tensor: TypeAlias = Mat | Buffer | _SupportsArray
_Bytes: TypeAlias = Buffer | NDArray[Any]
_Source: TypeAlias = str | bytes | PathLike[str] | PathLike[bytes] | _Readable
_Extents: TypeAlias = int | tuple[int, ...]
_LayerT = TypeVar("_LayerT", bound=Layer)

__version__: str

class Error(RuntimeError):
    """A call failed. The message names the cause, and `code` is ncnn's."""

    code: int

class Mat:
    """A tensor. `Mat(w, h, c)` allocates one, and `Mat(array)` takes NumPy's order, sharing the memory if it can."""

    class PixelType(IntEnum):
        PIXEL_CONVERT_SHIFT = 16
        PIXEL_FORMAT_MASK = 0xFFFF
        PIXEL_CONVERT_MASK = 0xFFFF0000
        PIXEL_RGB = 1
        PIXEL_BGR = 2
        PIXEL_GRAY = 3
        PIXEL_RGBA = 4
        PIXEL_BGRA = 5
        PIXEL_RGB2BGR = 0x20001
        PIXEL_RGB2GRAY = 0x30001
        PIXEL_RGB2RGBA = 0x40001
        PIXEL_RGB2BGRA = 0x50001
        PIXEL_BGR2RGB = 0x10002
        PIXEL_BGR2GRAY = 0x30002
        PIXEL_BGR2RGBA = 0x40002
        PIXEL_BGR2BGRA = 0x50002
        PIXEL_GRAY2RGB = 0x10003
        PIXEL_GRAY2BGR = 0x20003
        PIXEL_GRAY2RGBA = 0x40003
        PIXEL_GRAY2BGRA = 0x50003
        PIXEL_RGBA2RGB = 0x10004
        PIXEL_RGBA2BGR = 0x20004
        PIXEL_RGBA2GRAY = 0x30004
        PIXEL_RGBA2BGRA = 0x50004
        PIXEL_BGRA2RGB = 0x10005
        PIXEL_BGRA2BGR = 0x20005
        PIXEL_BGRA2GRAY = 0x30005
        PIXEL_BGRA2RGBA = 0x40005

    @overload
    def __init__(self, *extents: _Extents, elemsize: int = 4, elempack: int = 1, allocator: object = None) -> None: ...
    @overload
    def __init__(self, array: _Tensor, /, batch_index: int = 233) -> None: ...
    def create(
        self, *extents: _Extents, elemsize: int = 4, elempack: int = 1, n: int = 1, allocator: object = None
    ) -> None: ...
    @overload
    def create_like(self, m: Mat, n: int, allocator: object = None) -> None: ...
    @overload
    def create_like(self, m: Mat, allocator: object = None) -> None: ...
    def addref(self) -> None: ...
    def release(self) -> None: ...
    def clone(self, allocator: object = None) -> Mat: ...
    def clone_from(self, mat: _Tensor, allocator: object = None) -> None: ...
    def reshape(self, *extents: _Extents, allocator: object = None) -> Mat: ...
    def fill(self, v: float) -> None: ...
    @overload
    @staticmethod
    def from_pixels(array: _Bytes, type: int, w: int, h: int, *, allocator: object = None) -> Mat: ...
    @overload
    @staticmethod
    def from_pixels(array: _Bytes, type: int, w: int, h: int, stride: int, *, allocator: object = None) -> Mat: ...
    @overload
    @staticmethod
    def from_pixels_resize(
        array: _Bytes, type: int, w: int, h: int, target_width: int, target_height: int, *, allocator: object = None
    ) -> Mat: ...
    @overload
    @staticmethod
    def from_pixels_resize(
        array: _Bytes,
        type: int,
        w: int,
        h: int,
        stride: int,
        target_width: int,
        target_height: int,
        *,
        allocator: object = None,
    ) -> Mat: ...
    @overload
    @staticmethod
    def from_pixels_roi(
        array: _Bytes,
        type: int,
        w: int,
        h: int,
        roix: int,
        roiy: int,
        roiw: int,
        roih: int,
        *,
        allocator: object = None,
    ) -> Mat: ...
    @overload
    @staticmethod
    def from_pixels_roi(
        array: _Bytes,
        type: int,
        w: int,
        h: int,
        stride: int,
        roix: int,
        roiy: int,
        roiw: int,
        roih: int,
        *,
        allocator: object = None,
    ) -> Mat: ...
    @overload
    @staticmethod
    def from_pixels_roi_resize(
        array: _Bytes,
        type: int,
        w: int,
        h: int,
        roix: int,
        roiy: int,
        roiw: int,
        roih: int,
        target_width: int,
        target_height: int,
        *,
        allocator: object = None,
    ) -> Mat: ...
    @overload
    @staticmethod
    def from_pixels_roi_resize(
        array: _Bytes,
        type: int,
        w: int,
        h: int,
        stride: int,
        roix: int,
        roiy: int,
        roiw: int,
        roih: int,
        target_width: int,
        target_height: int,
        *,
        allocator: object = None,
    ) -> Mat: ...
    def substract_mean_normalize(self, mean: Sequence[float], norm: Sequence[float]) -> None:
        """Set each channel to `(x - mean) * norm`. An empty list skips its step."""
    def numpy(self, format: str = "", batch_index: int = 233) -> NDArray[Any]:
        """A view. A batch of several samples is the first axis, unless `batch_index` moves it."""
    def empty(self) -> bool: ...
    def total(self) -> int: ...
    def elembits(self) -> int: ...
    def shape(self) -> Mat:
        """A Mat without data, as in ncnn. For a tuple, use `numpy().shape`."""
    def batch(self, index: int, /) -> Mat: ...
    def channel(self, index: int, /) -> Mat: ...
    def depth(self, index: int, /) -> Mat: ...
    def batch_range(self, first: int, count: int, /) -> Mat: ...
    def channel_range(self, first: int, count: int, /) -> Mat: ...
    def depth_range(self, first: int, count: int, /) -> Mat: ...
    def row_range(self, first: int, count: int, /) -> Mat: ...
    def range(self, first: int, count: int, /) -> Mat: ...
    def row(self, y: int, /) -> memoryview: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> float: ...
    def __setitem__(self, index: int, value: float, /) -> None: ...
    @property
    def allocator(self) -> None: ...
    @property
    def dims(self) -> int: ...
    @property
    def w(self) -> int: ...
    @property
    def h(self) -> int: ...
    @property
    def d(self) -> int: ...
    @property
    def c(self) -> int: ...
    @property
    def n(self) -> int: ...
    @property
    def cstep(self) -> int: ...
    @property
    def elemsize(self) -> int: ...
    @property
    def elempack(self) -> int: ...

class BorderType(IntEnum):
    BORDER_CONSTANT = 0
    BORDER_REPLICATE = 1
    BORDER_REFLECT = 2

@overload
def copy_make_border(
    src: _Tensor, top: int, bottom: int, left: int, right: int, type: int, v: float, opt: Option | None = None
) -> Mat: ...
@overload
def copy_make_border(
    src: _Tensor, dst: Mat, top: int, bottom: int, left: int, right: int, type: int, v: float, opt: Option | None = None
) -> None: ...
@overload
def copy_make_border_3d(
    src: _Tensor,
    top: int,
    bottom: int,
    left: int,
    right: int,
    front: int,
    behind: int,
    type: int,
    v: float,
    opt: Option | None = None,
) -> Mat: ...
@overload
def copy_make_border_3d(
    src: _Tensor,
    dst: Mat,
    top: int,
    bottom: int,
    left: int,
    right: int,
    front: int,
    behind: int,
    type: int,
    v: float,
    opt: Option | None = None,
) -> None: ...
@overload
def copy_cut_border(src: _Tensor, top: int, bottom: int, left: int, right: int, opt: Option | None = None) -> Mat: ...
@overload
def copy_cut_border(
    src: _Tensor, dst: Mat, top: int, bottom: int, left: int, right: int, opt: Option | None = None
) -> None: ...
@overload
def resize_nearest(src: _Tensor, w: int, h: int, opt: Option | None = None) -> Mat: ...
@overload
def resize_nearest(src: _Tensor, dst: Mat, w: int, h: int, opt: Option | None = None) -> None: ...
@overload
def resize_bilinear(src: _Tensor, w: int, h: int, opt: Option | None = None) -> Mat: ...
@overload
def resize_bilinear(src: _Tensor, dst: Mat, w: int, h: int, opt: Option | None = None) -> None: ...
@overload
def resize_bicubic(src: _Tensor, w: int, h: int, opt: Option | None = None) -> Mat: ...
@overload
def resize_bicubic(src: _Tensor, dst: Mat, w: int, h: int, opt: Option | None = None) -> None: ...
@overload
def convert_packing(src: _Tensor, elempack: int, opt: Option | None = None) -> Mat: ...
@overload
def convert_packing(src: _Tensor, dst: Mat, elempack: int, opt: Option | None = None) -> None: ...
@overload
def flatten(src: _Tensor, opt: Option | None = None) -> Mat: ...
@overload
def flatten(src: _Tensor, dst: Mat, opt: Option | None = None) -> None: ...
@overload
def cast_float32_to_float16(src: _Tensor, opt: Option | None = None) -> Mat: ...
@overload
def cast_float32_to_float16(src: _Tensor, dst: Mat, opt: Option | None = None) -> None: ...
@overload
def cast_float16_to_float32(src: _Tensor, opt: Option | None = None) -> Mat: ...
@overload
def cast_float16_to_float32(src: _Tensor, dst: Mat, opt: Option | None = None) -> None: ...
@overload
def cast_int8_to_float32(src: _Tensor, opt: Option | None = None) -> Mat: ...
@overload
def cast_int8_to_float32(src: _Tensor, dst: Mat, opt: Option | None = None) -> None: ...
@overload
def cast_float32_to_bfloat16(src: _Tensor, opt: Option | None = None) -> Mat: ...
@overload
def cast_float32_to_bfloat16(src: _Tensor, dst: Mat, opt: Option | None = None) -> None: ...
@overload
def cast_bfloat16_to_float32(src: _Tensor, opt: Option | None = None) -> Mat: ...
@overload
def cast_bfloat16_to_float32(src: _Tensor, dst: Mat, opt: Option | None = None) -> None: ...
@overload
def quantize_to_int8(src: _Tensor, scale_data: Mat, opt: Option | None = None) -> Mat: ...
@overload
def quantize_to_int8(src: _Tensor, dst: Mat, scale_data: Mat, opt: Option | None = None) -> None: ...

class Image:
    """A view of pixels or of a camera frame, for `letterbox`."""

    @staticmethod
    def pixels(array: _Bytes, format: int, w: int = 0, h: int = 0, stride: int = 0) -> Image: ...
    @staticmethod
    def nv21(array: _Bytes, w: int, h: int, stride: int = 0) -> Image: ...
    @staticmethod
    def nv12(array: _Bytes, w: int, h: int, stride: int = 0) -> Image: ...
    @staticmethod
    def yuv420(
        y: _Bytes, u: _Bytes, v: _Bytes, w: int, h: int, y_stride: int = 0, chroma_stride: int = 0, chroma_step: int = 1
    ) -> Image: ...

class Placement:
    """Where `letterbox` put the picture, which maps boxes back to it."""

    def to_upright(self, box: Sequence[float]) -> tuple[float, float, float, float]: ...
    def to_stored(self, box: Sequence[float]) -> tuple[float, float, float, float]: ...
    @property
    def left(self) -> int: ...
    @property
    def top(self) -> int: ...
    @property
    def w(self) -> int: ...
    @property
    def h(self) -> int: ...
    @property
    def upright_w(self) -> int: ...
    @property
    def upright_h(self) -> int: ...
    @property
    def orientation(self) -> int: ...

def letterbox(
    image: Image,
    w: int,
    h: int,
    *,
    format: int = 1,
    orientation: int = 1,
    keep_aspect: bool = True,
    centred: bool = True,
    multiple: int = 0,
    pad: float = 114.0,
    mean: Sequence[float] = (),
    norm: Sequence[float] = (),
) -> tuple[Mat, Placement]: ...

class DeviceInfo:
    @property
    def name(self) -> str: ...
    @property
    def memory_bytes(self) -> int: ...
    @property
    def software(self) -> bool: ...

class DeviceMat:
    """A tensor in a GPU's memory."""

    @overload
    def __init__(self) -> None: ...
    @overload
    def __init__(self, tensor: _SupportsDLPack, batched: bool = False) -> None: ...
    def empty(self) -> bool: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    def __dlpack__(self, **wishes: Any) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

def list_devices(backend: Literal["auto", "reference", "cpu", "vulkan", "cuda"], /) -> list[DeviceInfo]:
    """A back end's GPUs, by `device_index`."""

def best_backend() -> Literal["cpu", "vulkan", "cuda"]:
    """What "auto" stands for on this machine."""

class Option:
    """How a Net runs. An Extractor copies it when it is made."""

    backend: Literal["auto", "reference", "cpu", "vulkan", "cuda"]
    precision: Literal["fp32", "fp16", "bf16"]
    device_index: int
    num_threads: int
    lightmode: bool
    use_winograd_convolution: bool
    use_vulkan_compute: bool
    # These have no effect.
    use_winograd23_convolution: bool
    use_winograd43_convolution: bool
    use_winograd63_convolution: bool
    use_sgemm_convolution: bool
    use_packing_layout: bool
    use_int8_inference: bool
    use_int8_packed: bool
    use_int8_storage: bool
    use_int8_arithmetic: bool
    use_fp16_packed: bool
    use_fp16_storage: bool
    use_fp16_arithmetic: bool
    use_bf16_packed: bool
    use_bf16_storage: bool
    use_subgroup_ops: bool
    use_tensor_storage: bool
    blob_allocator: object
    workspace_allocator: object
    kvcache_allocator: object
    blob_vkallocator: object
    workspace_vkallocator: object
    staging_vkallocator: object
    kvcache_vkallocator: object
    kvcache_max_seqlen_hint: int
    openmp_blocktime: int

class ParamDict:
    """A layer's parameters, by id."""

    def type(self, id: int, /) -> int: ...
    @overload
    def get(self, id: int, default: int, /) -> int: ...
    @overload
    def get(self, id: int, default: float, /) -> float: ...
    @overload
    def get(self, id: int, default: str, /) -> str: ...
    @overload
    def get(self, id: int, default: Mat, /) -> Mat: ...
    def set(self, id: int, value: float | str | Sequence[float] | _Tensor, /) -> None: ...

class ModelBin:
    """A source of a layer's weights."""

    def load(self, *extents_then_type: int, type: int = ...) -> Mat: ...

class ModelBinFromMatArray(ModelBin):
    def __init__(self, weights: _Tensor | Sequence[_Tensor], /) -> None: ...

class ModelBinFromDataReader(ModelBin):
    def __init__(self, reader: _Readable, /) -> None: ...

class BuiltinLayer:
    """A layer from `create_layer`, to run alone."""

    def load_param(self, params: ParamDict, /) -> int: ...
    def load_model(self, weights: ModelBin, /) -> int: ...
    def create_pipeline(self, opt: Option, /) -> int: ...
    def destroy_pipeline(self, opt: Option, /) -> int: ...
    def forward(
        self,
        bottom: _Tensor | Sequence[_Tensor],
        top: Mat | Sequence[Mat],
        opt: Option,
        /,
    ) -> int: ...
    def forward_inplace(self, blobs: Mat | Sequence[Mat], opt: Option, /) -> int: ...
    @property
    def type(self) -> str: ...
    @property
    def typeindex(self) -> int: ...
    @property
    def one_blob_only(self) -> bool: ...
    @property
    def support_inplace(self) -> bool: ...

class Blob:
    @property
    def name(self) -> str: ...
    @property
    def producer(self) -> int: ...
    @property
    def consumer(self) -> int: ...
    @property
    def shape(self) -> Mat: ...

class Forecast:
    """What a run will need: each blob's shape, and the working memory."""

    @property
    def shapes(self) -> list[tuple[int, ...] | None]: ...
    @property
    def bytes(self) -> int: ...

class StepProfile:
    """One step of a run: a kernel and the layers fused into it."""

    @property
    def kernel(self) -> str: ...
    @property
    def layers(self) -> list[str]: ...
    @property
    def shape(self) -> str: ...
    @property
    def macs(self) -> int: ...
    @property
    def bytes(self) -> int: ...
    @property
    def milliseconds(self) -> float: ...

class Extractor:
    """One inference: feed blobs with `input`, then `extract` others."""

    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...
    def input(self, blob: str | int, value: _Tensor | _SupportsDLPack, /) -> int:
        """Feed any blob. The value is never written to."""
    @overload
    def extract(self, blob: str | int, type: int = 0) -> tuple[int, Mat]: ...
    @overload
    def extract(self, blob: str | int, out: Mat, type: int = 0) -> int: ...
    def extract_on_device(self, blob: str | int, /) -> DeviceMat:
        """Compute a blob and leave it on the GPU."""
    def extract_all(self, blobs: Iterable[str], /) -> list[Mat]:
        """Compute several blobs in one plan."""
    def forecast(self) -> Forecast:
        """Work out shapes and memory from the inputs' shapes, without running."""
    def set_profile(self, enable: bool, /) -> None: ...
    def profile(self) -> list[StepProfile]:
        """The steps that have run since `set_profile(True)`."""
    def set_light_mode(self, enable: bool) -> None: ...
    def set_blob_allocator(self, allocator: object) -> None: ...
    def set_workspace_allocator(self, allocator: object) -> None: ...
    def set_kvcache_allocator(self, allocator: object) -> None: ...
    def set_kvcache_max_seqlen_hint(self, length: int, /) -> None: ...
    def clear(self) -> None: ...

class Net:
    """A model, with ncnn's calls: `load_param`, `load_model`, then `create_extractor`."""

    opt: Option
    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...
    def set_vulkan_device(self, device_index: SupportsIndex) -> None: ...
    def vulkan_device(self) -> VulkanDevice: ...
    def register_custom_layer(
        self,
        type: str | int,
        creator: Callable[[], _LayerT],
        destroyer: Callable[[_LayerT], object] | None = None,
    ) -> int: ...
    def load_param(self, source: _Source, /) -> int:
        """Read a text graph from a path or a binary file."""
    def load_param_bin(self, source: _Source, /) -> int: ...
    def load_model(self, source: _Source, /) -> int:
        """Read the weights from a path or a binary file, and start the back end."""
    def load_param_mem(self, text: str | Buffer, /) -> int: ...
    def load_param_bin_mem(self, graph: Buffer, /) -> int: ...
    def load_model_mem(self, weights: Buffer, /) -> int: ...
    def clear(self) -> None: ...
    def create_extractor(self) -> Extractor: ...
    def input_indexes(self) -> list[int]: ...
    def output_indexes(self) -> list[int]: ...
    def input_names(self) -> list[str]: ...
    def output_names(self) -> list[str]: ...
    def blobs(self) -> list[Blob]: ...
    def layers(self) -> list[Layer]: ...

def create_layer(type: str | int, /) -> BuiltinLayer: ...
def layer_to_index(type: str, /) -> int: ...
def get_cpu_count() -> int: ...
def get_big_cpu_count() -> int: ...
def get_little_cpu_count() -> int: ...
def get_physical_cpu_count() -> int: ...
def get_physical_big_cpu_count() -> int: ...
def get_physical_little_cpu_count() -> int: ...
def get_cpu_powersave() -> int: ...
def set_cpu_powersave(powersave: int) -> int: ...
def cpu_supports(feature: str, /) -> bool:
    """Whether the processor has an extension, such as "x86_avx2"."""

def get_cpu_tier() -> str:
    """The instruction set that the cpu back end uses here."""

def get_gpu_count() -> int: ...
def get_default_gpu_index() -> int: ...
def create_gpu_instance() -> int: ...
def destroy_gpu_instance() -> None: ...
