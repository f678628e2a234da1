"""The plain way to run a model: arrays in, arrays out."""

import re
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dunnock._dunnock import Error, Mat, Net
from dunnock._files import KeptFile, find_graph
from dunnock._inputs import as_type, token_lists, types_needed
from dunnock._layer import Layer


def _in_call_order(names: list[str]) -> tuple[str, ...]:
    """pnnx numbers its blobs as PyTorch's arguments and results, but lists them as they are computed."""
    if all(re.fullmatch(r"(in|out)[0-9]+", name) for name in names):
        return tuple(sorted(names, key=lambda name: (len(name), name)))
    return tuple(names)


class Model:
    """A model from `load`. Any number of threads may call it at once, and a pickle of it holds its files."""

    input_names: tuple[str, ...]
    """In the order that a call takes them."""
    output_names: tuple[str, ...]
    """In the order that a call returns them."""
    net: Net
    """For Extractors of your own. A pickle does not record changes to it."""

    def __init__(
        self,
        graph: Path | bytes,
        weights: Path | bytes,
        options: Mapping[str, object],
        layers: Mapping[str, Callable[[], Layer]],
    ) -> None:
        self.net = net = Net()
        for field, value in options.items():
            setattr(net.opt, field, value)
        for kind, creator in layers.items():
            net.register_custom_layer(kind, creator)
        if isinstance(graph, Path):
            net.load_param(graph)
            graph = graph.read_bytes()
        else:
            net.load_param_mem(graph)
        if isinstance(weights, Path):
            net.load_model(weights)
        else:
            net.load_model_mem(weights)
        self._recipe = graph, KeptFile(weights) if isinstance(weights, Path) else weights, options, layers
        self._types, self._token_lists = types_needed(net, layers), token_lists(net)
        self.input_names = _in_call_order(net.input_names())
        self.output_names = _in_call_order(net.output_names())

    def __reduce__(self) -> tuple[type["Model"], tuple[object, ...]]:
        return Model, self._recipe

    def __copy__(self) -> "Model":
        return self

    def __repr__(self) -> str:
        return f"<dunnock.Model ({', '.join(self.input_names)}) -> ({', '.join(self.output_names)})>"

    def __call__(self, /, *inputs: ArrayLike | Mat, batched: bool = False, **named: ArrayLike | Mat) -> Any:
        """Run on every input, given in order or by name. Gives an array, or a tuple if there are several outputs.

        Arrays have no batch axis, so a picture is `(c, h, w)`. With `batched`, each input and output has one first.
        """
        fed = dict(zip(self.input_names, inputs, strict=False), **named)
        if len(inputs) + len(named) != len(self.input_names) or fed.keys() != set(self.input_names):
            given = f"{len(inputs)} by position" + (f" and {list(named)} by name" if named else "")
            raise TypeError(f"the model takes the inputs {list(self.input_names)}, but got {given}")
        results = self._compute(fed, self.output_names, batched)
        return results[0] if len(results) == 1 else tuple(results)

    def run(
        self, inputs: Mapping[str, ArrayLike | Mat], outputs: Iterable[str] | None = None, *, batched: bool = False
    ) -> dict[str, NDArray[Any]]:
        """Feed any blobs and compute any others, by name. `outputs` defaults to `output_names`."""
        names = self.output_names if outputs is None else (outputs,) if isinstance(outputs, str) else tuple(outputs)
        return dict(zip(names, self._compute(inputs, names, batched), strict=True))

    def _to_mat(self, name: str, value: ArrayLike | Mat, batched: bool) -> Mat:
        if isinstance(value, Mat):
            return value
        try:
            array = as_type(np.asarray(value), self._types.get(name))
            if name in self._token_lists and any(extent > 1 for extent in array.shape[int(batched) : -1]):
                raise Error(f"it takes one row of tokens, or a batch of rows with batched=True, not {array.shape}")
            return Mat(array, batch_index=0) if batched else Mat(array)
        except (Error, ValueError) as error:
            raise Error(f"input {name!r}: {error}") from None

    def _compute(
        self, inputs: Mapping[str, ArrayLike | Mat], outputs: tuple[str, ...], batched: bool
    ) -> list[NDArray[Any]]:
        extractor = self.net.create_extractor()
        for name, value in inputs.items():
            extractor.input(name, self._to_mat(name, value, batched))
        try:
            results = extractor.extract_all(outputs)
        except Error as error:
            shapes = {name: np.asarray(value).shape for name, value in inputs.items()}
            if not batched and any(len(shape) == 4 for shape in shapes.values()):
                error.args = (f"{error}. The inputs are {shapes}: if the first axis is a batch, pass batched=True",)
            raise
        return [result.numpy(batch_index=0) if batched else np.asarray(result) for result in results]


def load(
    param: str | PathLike[str],
    weights: str | PathLike[str] | None = None,
    *,
    backend: Literal["auto", "reference", "cpu", "vulkan", "cuda"] = "cpu",
    precision: Literal["fp32", "fp16", "bf16"] = "fp32",
    num_threads: int | None = None,
    device_index: int | None = None,
    layers: Mapping[str, Callable[[], Layer]] | None = None,
) -> Model:
    """Load a .param file, or the one in a folder, with the .bin beside it unless `weights` names another.

    `layers` gives the classes of custom layers, by type. The other arguments are fields of `Option`.
    """
    graph = find_graph(Path(param))
    given = {"backend": backend, "precision": precision, "num_threads": num_threads, "device_index": device_index}
    options = {field: value for field, value in given.items() if value is not None}
    return Model(graph, graph.with_suffix(".bin") if weights is None else Path(weights), options, dict(layers or {}))
