"""Times the built-in float graphs on a GPU, beside PyTorch with cuDNN, from a host input to a host output.

PyTorch gets the same weights, which have BatchNorm folded in. It runs as one CUDA graph with pinned transfers, and its
time is the best of its layouts and fused convolutions. Its fp32 is true fp32, as Dunnock's is.
"""

import argparse
import json
import math
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as ops
from compare.param import Layer, read_layers

import dunnock

Tensor = Any
Step = Callable[..., Tensor]

FP16_TAG = 0x01306B47
RELU, CLIP = 1, 3
ACTIVATIONS: dict[int, Step] = {0: lambda x: x, RELU: ops.relu, 4: torch.sigmoid, 6: ops.hardswish}
PLAIN: dict[str, Step] = {
    "ReLU": ops.relu,
    "Swish": ops.silu,
    "HardSigmoid": ops.hardsigmoid,
    "GELU": ops.gelu,
    "Softmax": lambda x: x.softmax(1),
    "Flatten": lambda x: x.flatten(1),
    "Permute": lambda x: x.transpose(1, 2),
    "Crop": lambda x: x[:, :1],
    "Concat": lambda a, b: torch.cat([a.expand(len(b), *a.shape[1:]), b], 1),
    "Slice": lambda x: x.chunk(2, 1),
}


class Network:
    """A built-in graph in PyTorch. Only the parameters that those graphs use are read."""

    def __init__(self, stem: Path, device: str, dtype: Any, layout: Any, fused: bool) -> None:
        self.device, self.dtype, self.layout, self.fused = device, dtype, layout, fused
        layers = read_layers(stem.with_suffix(".param").read_text())
        with open(stem.with_suffix(".bin"), "rb") as self.file:
            self.steps = [(layer, self.step(layer)) for layer in layers[1:]]
        if fused:
            self.fuse_residuals()

    def __call__(self, image: Tensor) -> Tensor:
        blobs = {"input": image.to(self.dtype, memory_format=self.layout)}
        for layer, step in self.steps:
            results = step(*(blobs.pop(name) for name in layer.inputs))
            blobs.update(zip(layer.outputs, results if isinstance(results, tuple) else [results], strict=True))
        return blobs["output"].to(torch.float32, memory_format=torch.contiguous_format)

    def raw(self, *shape: int, stored: type = np.float32) -> Tensor:
        count = math.prod(shape)
        values: Any = np.frombuffer(self.file.read((count * np.dtype(stored).itemsize + 3) // 4 * 4), stored, count)
        return torch.tensor(values.reshape(shape)).to(self.device, self.dtype)

    def tagged(self, *shape: int) -> Tensor:
        is_half = int.from_bytes(self.file.read(4), "little") == FP16_TAG
        return self.raw(*shape, stored=np.float16 if is_half else np.float32)

    def fuse_residuals(self) -> None:
        """Makes one call of each convolution, sum and ReLU."""
        producers = {name: (layer, step) for layer, step in self.steps for name in layer.outputs}
        for (add, _), (relu, _) in zip(self.steps, self.steps[1:], strict=False):
            if (add.kind, relu.kind) == ("BinaryOp", "ReLU"):
                conv, step = producers[add.inputs[0]]
                whole = Layer(conv.kind, [*conv.inputs, add.inputs[1]], relu.outputs, conv.params)
                self.steps = [(whole, step) if s[0] is relu else s for s in self.steps if s[0] not in (conv, add)]

    @staticmethod
    def activation(layer: Layer) -> Step:
        return (lambda x: x.clamp(*layer.params[10])) if layer.whole(9) == CLIP else ACTIVATIONS[layer.whole(9)]

    def convolution(self, layer: Layer) -> Step:
        outputs, kernel, groups = layer.whole(0), layer.whole(1), layer.whole(7, 1)
        weight = self.tagged(outputs, layer.whole(6) // (outputs * kernel**2), kernel, kernel)
        weight, bias, activate = weight.to(memory_format=self.layout), self.raw(outputs), self.activation(layer)
        window = ([layer.whole(3, 1)] * 2, [layer.whole(4)] * 2, [1, 1], groups)

        def convolve(x: Tensor, residual: Tensor = None) -> Tensor:
            if residual is not None:
                return torch.cudnn_convolution_add_relu(x, weight, residual, 1, bias, *window)
            if self.fused and layer.whole(9) == RELU and groups == 1:
                return torch.cudnn_convolution_relu(x, weight, bias, *window)
            return activate(ops.conv2d(x, weight, bias, *window))

        return convolve

    def attention(self, layer: Layer) -> Step:
        width, heads = layer.whole(0), layer.whole(1)
        *inner, last = [(self.tagged(width, width), self.raw(width)) for _ in range(4)]
        weight, bias = (torch.cat(parts) for parts in zip(*inner, strict=True))

        def attend(x: Tensor) -> Tensor:
            q, k, v = ops.linear(x, weight, bias).unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
            return ops.linear(ops.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2), *last)

        return attend

    def step(self, layer: Layer) -> Step:
        first = layer.whole(0)
        match layer.kind:
            case "Convolution" | "ConvolutionDepthWise":
                return self.convolution(layer)
            case "MultiHeadAttention":
                return self.attention(layer)
            case "InnerProduct":
                weight, bias = self.tagged(first, layer.whole(2) // first), self.raw(first)
                activate = self.activation(layer)
                return lambda x: activate(ops.linear(x.flatten(1), weight, bias))
            case "Gemm":
                weight, bias = self.tagged(layer.whole(8), layer.whole(9)), self.tagged(layer.whole(8))
                return lambda x: ops.linear(x, weight, bias)
            case "LayerNorm":
                weight, bias = self.raw(first), self.raw(first)
                return lambda x: ops.layer_norm(x, [first], weight, bias, layer.real(1))
            case "PReLU":
                weight = self.raw(first)
                return lambda x: ops.prelu(x, weight)
            case "MemoryData":
                weight = self.raw(1, layer.whole(1), first)
                return lambda: weight
            case "Pooling" if layer.whole(4):
                return lambda x: x.mean((2, 3))
            case "Pooling":
                return lambda x: ops.max_pool2d(x, *map(layer.whole, (1, 2, 3)), ceil_mode=layer.whole(5) == 0)
            case "BinaryOp":
                return torch.add if first == 0 else lambda x, gate: x * gate[..., None, None]
            case "Split":
                return lambda x: (x,) * len(layer.outputs)
            case "Reshape":
                return lambda x: x.flatten(2)
            case "ShuffleChannel":
                return lambda x: ops.channel_shuffle(x, first)
            case "PixelShuffle":
                return lambda x: ops.pixel_shuffle(x, first)
            case "Interp":
                return lambda x: ops.interpolate(x, scale_factor=layer.real(1))
        return PLAIN[layer.kind]


def captured(network: Network, image: Tensor) -> Callable[[], Tensor]:
    """A call that takes the image from ordinary host memory, and gives a new result there."""
    if network.device == "cpu":
        return lambda: network(image)
    staged, stream = image.pin_memory(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            result = network(staged.cuda()).cpu()
    result, graph = result.pin_memory(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        result.copy_(network(staged.cuda(non_blocking=True)), non_blocking=True)

    def run() -> Tensor:
        staged.copy_(image)
        graph.replay()
        torch.cuda.synchronize()
        return result.clone()

    return run


def milliseconds(run: Callable[[], object], loops: int) -> float:
    times = []
    for _ in range(loops + loops // 10):
        start = time.perf_counter()
        run()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[-loops:])


def dunnock_run(stem: Path, backend: Any, precision: Any, image: Tensor) -> Callable[[], Any]:
    net = dunnock.Net()
    net.opt.backend, net.opt.precision = backend, precision
    net.load_param(stem.with_suffix(".param"))
    net.load_model(stem.with_suffix(".bin"))
    mat = dunnock.Mat(image.numpy(), batch_index=0)

    def run() -> Any:
        with net.create_extractor() as extractor:
            extractor.input("input", mat)
            return extractor.extract("output")[1]

    return run


def race(stem: Path, precision: str, options: argparse.Namespace) -> dict[str, float]:
    size = options.size or read_layers(stem.with_suffix(".param").read_text())[0].whole(0)
    image = torch.rand(options.batch, 3, size, size, generator=torch.Generator().manual_seed(1)) * 2 - 1
    ours = dunnock_run(stem, options.backend, precision, image)
    dtype = torch.float16 if precision == "fp16" else torch.float32
    # cuDNN's fp16 kernels are channels-last, but many of its fp32 ones are not.
    layouts = [torch.channels_last] + [torch.contiguous_format] * (precision == "fp32")
    best, error = math.inf, 0.0
    for layout in layouts:
        for fused in [False] + [True] * (options.device == "cuda"):
            try:
                theirs = captured(Network(stem, options.device, dtype, layout, fused), image)
            except RuntimeError:
                if not fused:
                    raise
                continue  # cuDNN has no fused kernel for one of the layers
            best = min(best, milliseconds(theirs, options.loops))
            want = theirs().numpy().ravel()
            error = float(np.maximum(error, np.linalg.norm(np.array(ours()).ravel() - want) / np.linalg.norm(want)))
    return {"dunnock_ms": milliseconds(ours, options.loops), "torch_ms": best, "error": error}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*", help="built-in graphs (default: all the float ones)")
    parser.add_argument("--benchdunnock", required=True, help="the program, which writes the graphs")
    parser.add_argument("--backend", default="cuda", help="Dunnock's")
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"], help="PyTorch's")
    parser.add_argument("--precision", nargs="+", default=["fp16", "fp32"], choices=["fp16", "fp32"])
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--size", type=int, help="of the image's sides (default: the graph's own)")
    parser.add_argument("--loops", type=int, default=100)
    parser.add_argument("--json", type=Path, help="append each row to this file")
    options = parser.parse_args()
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False

    listing = subprocess.check_output([options.benchdunnock, "--list"], text=True).splitlines()
    names = options.graphs or [line.split()[0] for line in listing if "int8" not in line]
    agree = True
    with tempfile.TemporaryDirectory() as folder, torch.inference_mode():
        subprocess.run([options.benchdunnock, "--export", folder, *names], check=True)
        for precision in options.precision:
            print(
                f"{f'{precision}, batch {options.batch}':20} {options.backend:>9} ms  PyTorch ms  speed-up  difference"
            )
            ratios = []
            for name in names:
                row = race(Path(folder, name), precision, options)
                ratios.append(row["torch_ms"] / row["dunnock_ms"])
                agree &= row["error"] <= (1e-3 if precision == "fp32" else 3e-2)
                figures = f"{row['dunnock_ms']:12.3f} {row['torch_ms']:11.3f} {ratios[-1]:8.2f}x {row['error']:11.1e}"
                print(f"{name:20} {figures}", flush=True)
                if options.json:
                    with options.json.open("a") as file:
                        setting = {key: getattr(options, key) for key in ("backend", "batch", "size")}
                        print(json.dumps({"graph": name, "precision": precision, **setting, **row}), file=file)
            print(f"{'geometric mean':45} {statistics.geometric_mean(ratios):8.2f}x\n")
    if not agree:
        print("The results differ by more than rounding explains.")
    return int(not agree)


if __name__ == "__main__":
    raise SystemExit(main())
