"""Rewrites a built-in float graph as ONNX, in the operators and static shapes that PyTorch's exporter would give."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .case import Array, Job, Shape
from .engines import Dunnock
from .param import Layer, read_layers

OPSET, IR_VERSION = 20, 9
FP16_TAG = 0x01306B47
NONE, RELU, CLIP, SIGMOID, HARD_SWISH = 0, 1, 3, 4, 6  # fused activations


class Writer:
    """Each blob gains a leading batch axis of 1. Only the parameters that the built-in graphs use are read."""

    def __init__(self, weights: BinaryIO, shapes: dict[str, Shape]) -> None:
        self.weights, self.shapes = weights, shapes
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        # Inside the trunk a vector stays [1, C, 1, 1], so squeeze-and-excitation keeps the peers' blocked layouts.
        self.in_trunk = True

    def constant(self, value: Array) -> str:
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [f"value{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def raw(self, *shape: int) -> Array:
        return np.frombuffer(self.weights.read(4 * math.prod(shape)), np.float32).reshape(shape)

    def tagged(self, *shape: int) -> Array:
        if int.from_bytes(self.weights.read(4), "little") != FP16_TAG:
            return self.raw(*shape)
        count = math.prod(shape)
        halves = np.frombuffer(self.weights.read(2 * (count + count % 2)), np.float16, count)
        return halves.astype(np.float32).reshape(shape)

    def reshape(self, x: str, *shape: int) -> str:
        return self.node("Reshape", x, np.array([1, *shape]))

    def linear(self, x: str, outputs: int, inputs: int, read_bias: Callable[[int], Array]) -> str:
        return self.node("Add", self.node("MatMul", x, self.tagged(outputs, inputs).T), read_bias(outputs))

    def activate(self, layer: Layer, x: str) -> str:
        kind = layer.whole(9)
        if kind == CLIP:
            return self.node("Clip", x, *(np.array(bound, np.float32) for bound in layer.params[10]))
        return x if kind == NONE else self.node({RELU: "Relu", SIGMOID: "Sigmoid", HARD_SWISH: "HardSwish"}[kind], x)

    def convolution(self, layer: Layer, x: str) -> str:
        outputs, kernel, group = layer.whole(0), layer.whole(1), layer.whole(7, 1)
        weight = self.tagged(outputs, layer.whole(6) // (outputs * kernel**2), kernel, kernel)
        bias = [self.raw(outputs)] * layer.whole(5)
        window = {"kernel_shape": [kernel] * 2, "strides": [layer.whole(3, 1)] * 2, "pads": [layer.whole(4)] * 4}
        return self.activate(layer, self.node("Conv", x, weight, *bias, group=group, **window))

    def inner_product(self, layer: Layer, x: str) -> str:
        outputs = layer.whole(0)
        weight, bias = self.tagged(outputs, layer.whole(2) // outputs), [self.raw(outputs)] * layer.whole(1)
        if self.in_trunk:
            return self.activate(layer, self.node("Conv", x, weight[..., None, None], *bias, kernel_shape=[1, 1]))
        return self.activate(layer, self.node("Gemm", self.flatten(x), weight, *bias, transB=1))

    def flatten(self, x: str) -> str:
        """In the classifier, which is a chain, everything after the first Flatten is flat."""
        return x if any(node.op_type == "Flatten" for node in self.nodes) else self.node("Flatten", x)

    def pooling(self, layer: Layer, x: str) -> str:
        operator = "AveragePool" if layer.whole(0) else "MaxPool"
        if layer.whole(4):
            return self.node(f"Global{operator}", x)
        kernel, strides, pads = [layer.whole(1)] * 2, [layer.whole(2, 1)] * 2, [layer.whole(3)] * 4
        return self.node(operator, x, kernel_shape=kernel, strides=strides, pads=pads, ceil_mode=layer.whole(5) == 0)

    def attention(self, layer: Layer, x: str) -> str:
        (tokens, width), heads = self.shapes[layer.inputs[0]], layer.whole(1)

        def project(*order: int) -> str:
            projected = self.reshape(self.linear(x, width, width, self.raw), tokens, heads, width // heads)
            return self.node("Transpose", projected, perm=order)

        query, key, value = project(0, 2, 1, 3), project(0, 2, 3, 1), project(0, 2, 1, 3)
        scores = self.node("Div", self.node("MatMul", query, key), np.array(math.sqrt(width / heads), np.float32))
        mixed = self.node("MatMul", self.node("Softmax", scores, axis=-1), value)
        joined = self.reshape(self.node("Transpose", mixed, perm=[0, 2, 1, 3]), tokens, width)
        return self.linear(joined, width, width, self.raw)

    def single_output(self, layer: Layer, inputs: list[str]) -> str:
        x, shape = inputs[0] if inputs else "", self.shapes[layer.outputs[0]]
        match layer.kind:
            case "Input":
                return layer.outputs[0]
            case "MemoryData":
                return self.constant(self.raw(1, *shape))
            case "Convolution" | "ConvolutionDepthWise":
                return self.convolution(layer, x)
            case "InnerProduct":
                return self.inner_product(layer, x)
            case "Pooling":
                return self.pooling(layer, x)
            case "MultiHeadAttention":
                return self.attention(layer, x)
            case "Gemm":
                return self.linear(x, layer.whole(8), layer.whole(9), self.tagged)
            case "LayerNorm":
                scale, bias = self.raw(shape[-1]), self.raw(shape[-1])
                return self.node("LayerNormalization", x, scale, bias, epsilon=layer.real(1))
            case "ReLU" | "GELU" | "Flatten":
                return self.node(layer.kind.capitalize(), x)
            case "Swish":
                return self.node("Mul", x, self.node("Sigmoid", x))
            case "HardSigmoid":
                return self.node("HardSigmoid", x, alpha=layer.real(0), beta=layer.real(1))
            case "PReLU":
                return self.node("PRelu", x, self.raw(layer.whole(0), 1, 1))
            case "Softmax":
                return self.node("Softmax", self.flatten(x), axis=-1)
            case "BinaryOp":
                return self.node(["Add", "Sub", "Mul"][layer.whole(0)], *inputs)
            case "Concat":
                return self.node("Concat", *inputs, axis=layer.whole(0) + 1)
            case "Reshape":
                return self.reshape(x, *shape)
            case "Permute":
                return self.node("Transpose", x, perm=[0, 2, 1])
            case "Crop":
                starts, ends, axes = (np.array(layer.params[key], np.int64) for key in (9, 10, 11))
                return self.node("Slice", x, starts, ends, axes + 1)
            case "ShuffleChannel":
                grouped = self.reshape(x, layer.whole(0), shape[0] // layer.whole(0), *shape[1:])
                return self.reshape(self.node("Transpose", grouped, perm=[0, 2, 1, 3, 4]), *shape)
            case "PixelShuffle":
                return self.node("DepthToSpace", x, blocksize=layer.whole(0), mode="CRD")
            case "Interp":
                scales = np.array([1, 1, layer.real(1), layer.real(2)], np.float32)
                nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
                return self.node("Resize", x, "", scales, **nearest)
        raise ValueError(f"the ONNX writer has no rule for {layer.kind}")

    def add(self, layer: Layer, inputs: list[str]) -> Sequence[str]:
        if layer.kind == "Split":
            return inputs * len(layer.outputs)
        if layer.kind == "Slice":
            sizes = self.constant(np.array([self.shapes[blob][0] for blob in layer.outputs]))
            self.nodes.append(helper.make_node("Split", [*inputs, sizes], layer.outputs, axis=1))
            return layer.outputs
        return [self.single_output(layer, inputs)]


def blob_shapes(job: Job) -> dict[str, Shape]:
    engine = Dunnock(job)
    with engine.net.create_extractor() as extractor:
        for index, mat in zip(engine.input_indexes, engine.convert(job.case.samples()), strict=True):
            extractor.input(index, mat)
        shapes = extractor.forecast().shapes
    return {blob.name: shape for blob, shape in zip(engine.net.blobs(), shapes, strict=True)}


def write_onnx(job: Job) -> None:
    layers, shapes = read_layers(Path(job.file("param")).read_text()), blob_shapes(job)
    last_convolution = max(place for place, layer in enumerate(layers) if layer.kind.startswith("Convolution"))
    values: dict[str, str] = {}
    with open(job.file("bin"), "rb") as weights:
        writer = Writer(weights, shapes)
        for place, layer in enumerate(layers):
            writer.in_trunk = place <= last_convolution
            values.update(zip(layer.outputs, writer.add(layer, [values[blob] for blob in layer.inputs]), strict=True))

    def declare(blobs: list[str]) -> list[onnx.ValueInfoProto]:
        return [helper.make_tensor_value_info(values[b], onnx.TensorProto.FLOAT, (1, *shapes[b])) for b in blobs]

    inputs = declare([layer.outputs[0] for layer in layers if layer.kind == "Input"])
    graph = helper.make_graph(writer.nodes, job.case.name, inputs, declare(layers[-1].outputs), writer.constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
    onnx.save(model, job.file("onnx"))
