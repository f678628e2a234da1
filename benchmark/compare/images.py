"""The `images` suite: the pixel and Mat functions of ncnn's Python module, and `letterbox` against their chain."""

import timeit
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import ncnn
import numpy as np

import dunnock

from .case import Array
from .isolate import isolated
from .race import check
from .report import ratio_cell, table

RGB, GRAY, RGBA2RGB = 1, 3, 0x10004
MEAN, NORM = [123.7, 116.3, 103.5], [1 / 58.4, 1 / 57.1, 1 / 57.4]

Call = Callable[[], Any]


class Pair(NamedTuple):
    name: str
    ours: Call
    theirs: Call
    tolerance: float = 1e-5


def noise(*shape: int) -> Any:
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def pixel_pairs() -> Iterator[Pair]:
    for name, kind, channels in ("RGB", RGB, 3), ("RGBA to RGB", RGBA2RGB, 4), ("grey", GRAY, 1):
        for w, h in (32, 32), (640, 480):
            arguments = noise(h, w, channels), kind, w, h
            calls = [partial(module.Mat.from_pixels, *arguments) for module in (dunnock, ncnn)]
            yield Pair(f"from_pixels, {name}, {w}x{h}", calls[0], calls[1], 0)
        for w, h, side in (48, 48, 24), (160, 120, 320), (1920, 1080, 416):
            arguments = noise(h, w, channels), kind, w, h
            calls = [partial(module.Mat.from_pixels_resize, *arguments, side, side) for module in (dunnock, ncnn)]
            yield Pair(f"from_pixels_resize, {name}, {w}x{h} to {side}x{side}", calls[0], calls[1], 0)


def mat_calls(module: Any, side: int, threads: int) -> dict[str, Call]:
    array, scale = noise(3, side, side).astype(np.float32), np.array([0.4], np.float32)
    mat, scales, option = module.Mat(array).clone(), module.Mat(scale).clone(), module.Option()
    option.num_threads = threads
    scratch, other = mat.clone(), side * 3 // 4

    def normalize() -> Any:
        scratch.substract_mean_normalize(MEAN, [-1.0] * 3)  # which keeps the values in range
        return scratch

    arguments: dict[str, tuple[Any, ...]] = {
        "copy_make_border": (mat, 8, 8, 8, 8, 0, 114.0),
        "copy_cut_border": (mat, 4, 4, 4, 4),
        **dict.fromkeys(["resize_nearest", "resize_bilinear", "resize_bicubic"], (mat, other, other)),
        "cast_float32_to_float16": (mat,),
        "cast_float16_to_float32": (module.cast_float32_to_float16(mat),),
        "quantize_to_int8": (mat, scales),
    }
    calls = {name: partial(getattr(module, name), *each, option) for name, each in arguments.items()}
    return {"substract_mean_normalize": normalize, **calls}


def rgb_of_nv21(frame: Any) -> Any:
    h = len(frame) * 2 // 3
    y = 64 * frame[:h].astype(np.int32)
    v, u = (frame[h:, first::2].repeat(2, 0).repeat(2, 1).astype(np.int32) - 128 for first in (0, 1))
    return (np.dstack([y + 90 * v, y - 46 * v - 22 * u, y + 113 * u]) >> 6).clip(0, 255).astype(np.uint8)


def letterbox_pair(w: int, h: int, side: int, camera: bool, threads: int) -> Pair:
    """A camera's frame is NV21 on its side. ncnn's module cannot turn or convert one, so that is done untimed."""
    pixels = noise(h * 3 // 2, w) if camera else noise(h, w, 3)
    image = dunnock.Image.nv21(pixels, w, h) if camera else dunnock.Image.pixels(pixels, RGB)
    upright = np.ascontiguousarray(np.rot90(rgb_of_nv21(pixels), -1)) if camera else pixels
    ours = partial(dunnock.letterbox, image, side, side, orientation=6 if camera else 1, mean=MEAN, norm=NORM)
    place, option = ours()[1], ncnn.Option()
    option.num_threads = threads
    sizes = place.upright_w, place.upright_h, place.w, place.h
    margins = place.top, side - place.h - place.top, place.left, side - place.w - place.left

    def chain() -> Any:
        mat = ncnn.copy_make_border(ncnn.Mat.from_pixels_resize(upright, RGB, *sizes), *margins, 0, 114.0, option)
        mat.substract_mean_normalize(MEAN, NORM)
        return mat

    return Pair(f"letterbox, {'NV21 turned' if camera else 'RGB'}, {w}x{h} to {side}x{side}", lambda: ours()[0], chain)


def pairs(threads: int) -> Iterator[Pair]:
    for camera in False, True:
        for w, h, side in (160, 120, 96), (640, 480, 640), (1280, 720, 416), (1920, 1080, 640), (4032, 3024, 640):
            yield letterbox_pair(w, h, side, camera, threads)
    yield from pixel_pairs()
    for side in 32, 416:
        ours, theirs = (mat_calls(module, side, threads) for module in (dunnock, ncnn))
        yield from (Pair(f"{name}, 3x{side}x{side}", ours[name], theirs[name]) for name in ours)


def best_microseconds(call: Call, seconds: float) -> float:
    """The best of several batches, each of which is long enough for the clock."""
    count = max(1, int(2e-4 / timeit.timeit(call, number=1)))
    repeat = max(2, int(seconds / timeit.timeit(call, number=count)))
    return min(timeit.repeat(call, number=count, repeat=repeat)) / count * 1e6


def values(call: Call) -> list[Array]:
    return [np.array(call()).astype(np.float32)]


def rows(threads: int, rounds: int, seconds: float) -> list[list[str]]:
    body = []
    for pair in pairs(threads):
        check(values(pair.ours), values(pair.theirs), pair.tolerance)
        turns = [[best_microseconds(call, seconds) for call in (pair.ours, pair.theirs)] for _ in range(rounds)]
        ours, theirs = np.min(turns, axis=0)
        body.append([pair.name, f"{ours:.1f}", f"{theirs:.1f}", ratio_cell(theirs / ours)])
    return body


def report(threads: int, rounds: int, seconds: float) -> str:
    return table("Images", ["case", "dunnock µs", "ncnn µs", "ratio"], isolated(rows, threads, rounds, seconds))
