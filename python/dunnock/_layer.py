"""The classes that applications derive from."""

from collections.abc import Sequence
from typing import Any

from dunnock._dunnock import Mat, ModelBin, Option, ParamDict


class Layer:
    """The base of custom layers. Each method returns 0 or None for success, and may raise."""

    one_blob_only = False
    """Whether `forward` gets single Mats, and not lists of them."""
    support_inplace = False
    support_batch = False
    """Whether `forward` gets a whole batch, and not one sample at a time."""

    # ncnn's other fields, which have no effect.
    support_packing = support_any_packing = support_fp16_storage = support_bf16_storage = False
    support_vulkan = support_vulkan_packing = support_vulkan_any_packing = False
    bottom_shapes: Sequence[Mat] = ()
    top_shapes: Sequence[Mat] = ()

    # The loader sets these before load_param.
    type = ""
    name = ""
    typeindex = -1
    bottoms: Sequence[int] = ()
    tops: Sequence[int] = ()

    def load_param(self, params: ParamDict, /) -> int | None:
        return 0

    def load_model(self, weights: ModelBin, /) -> int | None:
        return 0

    def create_pipeline(self, opt: Option, /) -> int | None:
        return 0

    def destroy_pipeline(self, opt: Option, /) -> int | None:
        return 0

    def forward(self, bottom: Any, top: Any, opt: Option, /) -> int | None:
        """Fill `top` from `bottom`. An item of a `top` list may also be replaced by a Mat or an array."""
        if isinstance(top, Mat):
            top.clone_from(bottom)
        else:
            top[:] = [blob.clone() for blob in bottom]
        return self.forward_inplace(top, opt)

    def forward_inplace(self, blobs: Any, opt: Option, /) -> int | None:
        """Change `blobs`, which are copies of the inputs, into the outputs."""
        raise NotImplementedError(f"{type(self).__name__} defines neither forward nor forward_inplace")


class DataReader:
    """A source of a graph or of weights. A file opened in binary mode also serves."""

    def read(self, size: int, /) -> bytes:
        """Give up to `size` bytes, and none only at the end."""
        raise NotImplementedError(f"{type(self).__name__} does not define read")


class DataReaderFromEmpty(DataReader):
    """Endless zeros, which any graph takes as its weights."""

    def read(self, size: int, /) -> bytes:
        return bytes(size)
