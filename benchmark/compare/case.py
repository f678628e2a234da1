"""What is timed: a graph, its inputs, and the way it is called."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]  # outermost first, as in NumPy


@dataclass(frozen=True)
class Tensor:
    """A seeded input, uniform between its bounds. A tuple of bounds runs along the last axis."""

    shape: Shape
    low: float | tuple[float, ...] = -1
    high: float | tuple[float, ...] = 1
    dtype: str = "float32"


@dataclass(frozen=True)
class Case:
    name: str
    graph: str | None  # the text of a .param, or None for benchdunnock's graph of this name
    inputs: tuple[Tensor, ...] = ()  # a built-in graph declares its own
    batch: int = 1
    callers: int = 1
    threads: int | None = None  # overrides --threads
    new_shapes: tuple[Shape, ...] = ()  # if given, the only input takes each of these in turn
    detail: str = ""

    @property
    def quantised(self) -> bool:
        return self.name.endswith("_int8")

    def samples(self, shape: Shape | None = None) -> list[list[Array]]:
        """The inputs of each sample in the batch."""
        random = np.random.default_rng(0)
        return [
            [random.uniform(each.low, each.high, shape or each.shape).astype(each.dtype) for each in self.inputs]
            for _ in range(self.batch)
        ]


@dataclass(frozen=True)
class Job:
    """A case whose files have been written."""

    case: Case
    stem: Path
    threads: int
    precision: str
    seconds: float

    def file(self, extension: str) -> str:
        return f"{self.stem}.{extension}"
