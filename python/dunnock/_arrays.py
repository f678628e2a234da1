"""The conversions between Mats and arrays that need NumPy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dunnock._dunnock import Error, Mat


def _element_type(array: NDArray[Any]) -> type[np.generic]:
    """Integers of 32 bits and more are indices. Narrower ones, but for int8, are pixels or samples."""
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind not in "biuf":
        if np.can_cast(array.dtype, np.float32):  # such as ml_dtypes' bfloat16
            return np.float32
        raise Error(f"a Mat holds real numbers, not {array.dtype}")
    if (kind, size) == ("i", 1):
        return np.int8
    if (kind, size) == ("f", 2):
        return np.float16
    if kind in "bf" or size < 4:
        return np.float32
    limits = np.iinfo(np.int32)
    for value in (int(array.min()), int(array.max())) if array.size else ():
        if not limits.min <= value <= limits.max:
            raise Error(f"the {array.dtype} array holds {value}, which does not fit the int32 of a Mat")
    return np.int32


def _check_axis(axis: int, rank: int) -> None:
    if not -rank <= axis < rank:
        raise Error(f"batch_index is {axis}, but there are {rank} axes")


def to_dense(source: Any, batch_index: int | None) -> NDArray[Any]:
    """An array that a Mat can borrow, with the batch axis first."""
    if isinstance(source, list | str | bytes):
        raise TypeError(f"Mat takes extents or an array, not a {type(source).__name__}; use numpy.array for values")
    array = np.asarray(source)
    if batch_index is not None:
        _check_axis(batch_index, array.ndim)
        array = np.moveaxis(array, batch_index, 0) if array.ndim > 1 else array[:, None]
    dtype = np.dtype(_element_type(array))
    # The view drops an explicit mark of the native byte order.
    return np.require(np.atleast_1d(array), dtype, ["C", "A", "W"]).view(dtype)


def to_numpy(mat: Mat, format: str, batch_index: int | None) -> NDArray[Any]:
    """A view of the Mat. A batch is the first axis unless `batch_index` moves it."""
    array = np.asarray(mat)
    if format:
        if np.dtype(format).itemsize != array.itemsize or np.dtype(format).kind not in "iuf":
            raise Error(f"format {format!r} does not describe numbers of {array.itemsize} bytes")
        array = array.view(format)
    if batch_index is None:
        return array
    batch = array if mat.n > 1 else array[None]
    _check_axis(batch_index, batch.ndim)
    return np.moveaxis(batch, 0, batch_index)
