#!/usr/bin/env python3
"""Time loading, planning and one run of huge graphs. The time for each layer should not grow with their number."""

import argparse
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import dunnock

Graph = Callable[[int], Iterator[str]]


def chain(size: int) -> Iterator[str]:
    for i in range(size):
        yield f"BinaryOp add 1 1 b{i} b{i + 1} 1=1 2=1"


def convolutions(size: int) -> Iterator[str]:
    for i in range(size):
        yield f"Convolution conv 1 1 b{i} b{i + 1} 0=1 1=3 4=1 6=9"


def heads(size: int) -> Iterator[str]:
    yield f"Split split 1 {size} b0 " + " ".join(f"x{i}" for i in range(size))
    for i in range(size):
        yield f"AbsVal abs 1 1 x{i} y{i}"


def fan(size: int) -> Iterator[str]:
    yield from heads(size)
    yield f"Concat join {size} 1 " + " ".join(f"y{i}" for i in range(size)) + " z"


def concats(size: int) -> Iterator[str]:
    """The reference writes out every Concat, which is quadratic by definition."""
    for i in range(size):
        yield f"Concat join 2 1 b{i} b0 b{i + 1}"


def custom_chain(size: int) -> Iterator[str]:
    for i in range(size):
        yield f"{'Same' if i % 2 else 'AbsVal'} layer 1 1 b{i} b{i + 1}"


def custom_fan(size: int) -> Iterator[str]:
    for line in fan(size):
        yield line.replace("AbsVal", "Same")


class Same(dunnock.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.one_blob_only = self.support_inplace = True

    def forward_inplace(self, blob: object, opt: dunnock.Option) -> int:
        return 0


def microseconds_per_layer(graph: Graph, size: int, backend: Any) -> float:
    lines = ["Input in 0 1 b0", *graph(size)]
    text = "\n".join(["7767517", f"{len(lines)} {2 * len(lines)}", *lines])
    weights = bytes(40 * size if graph is convolutions else 0)
    start = time.process_time()
    net = dunnock.Net()
    net.opt.backend, net.opt.num_threads = backend, 1
    net.register_custom_layer("Same", Same)
    net.load_param_mem(text)
    net.load_model_mem(weights)
    with net.create_extractor() as extractor:
        extractor.input("b0", dunnock.Mat(np.ones((1, 2, 2), np.float32)))
        for blob in net.output_indexes():
            extractor.extract(blob)
    return (time.process_time() - start) / size * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[5000, 10000, 20000])
    parser.add_argument("--backends", nargs="+", default=["reference", "cpu"])
    options = parser.parse_args()
    print(f"{'microseconds per layer':24}" + "".join(f"{size:8}" for size in options.sizes))
    for backend in options.backends:
        for graph in (chain, convolutions, heads, fan, concats, custom_chain, custom_fan):
            times = (min(microseconds_per_layer(graph, size, backend) for _ in range(2)) for size in options.sizes)
            print(f"{backend:10}{graph.__name__:14}" + "".join(f"{each:8.1f}" for each in times), flush=True)


if __name__ == "__main__":
    main()
