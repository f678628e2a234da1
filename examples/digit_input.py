"""Turns a picture of one digit into the input of the model in digits/, as classify.cpp does."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

SIDE = 16


def find_ink(picture: Image.Image) -> NDArray[np.bool_]:
    """Mark the pixels that stand out from the border, whether darker, lighter or more opaque."""
    if picture.mode == "I;16":
        picture = picture.point(lambda value: value / 256)
    gray, alpha = np.moveaxis(np.asarray(picture.convert("LA"), np.int32), 2, 0)
    contrast = np.zeros_like(gray)
    for plane in (gray * alpha // 255, alpha):
        border = np.sort(np.concatenate([plane[0], plane[-1], plane[:, 0], plane[:, -1]]))
        contrast = np.maximum(contrast, np.abs(plane - border[len(border) // 2]))
    return np.asarray(2 * contrast > contrast.max())


def fit_to_grid(ink: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Scale the ink's bounding box to [1, SIDE, SIDE]. A cell with any ink is 1, so thin strokes survive."""
    if not ink.any():
        raise ValueError("the picture is blank")
    rows, columns = np.flatnonzero(ink.any(axis=1)), np.flatnonzero(ink.any(axis=0))
    box = ink[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    height, width = (max(1, extent * SIDE // max(box.shape)) for extent in box.shape)
    for axis, cells in enumerate((height, width)):
        box = np.maximum.reduceat(box, np.arange(cells) * box.shape[axis] // cells, axis=axis)
    grid = np.zeros((1, SIDE, SIDE), np.float32)
    top, left = (SIDE - height) // 2, (SIDE - width) // 2
    grid[0, top : top + height, left : left + width] = box
    return grid
