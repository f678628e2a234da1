"""Gives an array the type that its readers need. A graph does not record that, and layers do not convert."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dunnock._dunnock import Error, Net

_PASS_ON = {
    "Concat",
    "Crop",
    "DeepCopy",
    "ExpandDims",
    "Flatten",
    "Flip",
    "Noop",
    "Permute",
    "Reshape",
    "Slice",
    "Split",
    "Squeeze",
    "Tile",
}
_READ_INTEGERS = {"Dequantize", "Embed", "Requantize"}
_READ_SEVERAL_TYPES = ("Cast", "Crop", "torch.bitwise_")  # a Crop in its later inputs


def types_needed(net: Net, custom: Collection[str]) -> dict[str, type[np.generic] | None]:
    """For each blob: int32, float32, or None to leave the choice to the caller."""
    blobs = net.blobs()
    readers: list[set[str]] = [set() for _ in blobs]
    for layer in reversed(net.layers()):
        for position, bottom in enumerate(layer.bottoms):
            if layer.type in _PASS_ON and (position == 0 or layer.type != "Crop"):
                readers[bottom].update(*(readers[top] for top in layer.tops))
            elif not (layer.type.startswith(_READ_SEVERAL_TYPES) or layer.type in custom):
                readers[bottom].add(layer.type)
    return {
        blob.name: np.int32 if kinds & _READ_INTEGERS else np.float32 if kinds else None
        for blob, kinds in zip(blobs, readers, strict=True)
    }


def token_lists(net: Net) -> set[str]:
    """The blobs that reach an Embed as they are. It reads one row, and would drop the rest of a batch in silence."""
    found: set[int] = set()
    for layer in reversed(net.layers()):
        if layer.type == "Embed" or (layer.type == "Split" and found.intersection(layer.tops)):
            found.update(layer.bottoms)
    blobs = net.blobs()
    return {blobs[index].name for index in found}


def as_type(array: NDArray[Any], needed: type[np.generic] | None) -> NDArray[Any]:
    if needed is None or array.dtype.type is needed:
        return array
    if not np.can_cast(array.dtype, np.float32, "same_kind"):
        raise Error(f"a model takes real numbers, not {array.dtype}")
    with np.errstate(invalid="ignore"):
        result = array.astype(needed, order="C")
    if needed is np.int32 and (changed := result != array).any():
        raise Error(f"the model reads it as int32, which cannot hold {array[changed][0]}")
    return result
