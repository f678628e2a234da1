"""Helpers that write and run small models."""

import numpy as np

import dunnock

SCALE = "InnerProduct fc 1 1 x y 0=1 2=1"


def graph(*lines: str) -> str:
    return "\n".join(["7767517", f"{len(lines) + 1} 99", "Input in 0 1 x", *lines, ""])


def f32(*values: object) -> np.ndarray:
    return np.array(values, np.float32)


def sample(*shape: int) -> np.ndarray:
    return np.random.default_rng(7).normal(size=shape).astype(np.float32)


def tagged(values: object) -> bytes:
    return b"\0\0\0\0" + np.asarray(values, "<f4").tobytes()


def run(net: dunnock.Net, x: object, blob: str = "y") -> np.ndarray:
    with net.create_extractor() as extractor:
        assert extractor.input("x", dunnock.Mat(x)) == 0
        status, result = extractor.extract(blob)
    assert status == 0
    return np.array(result)
