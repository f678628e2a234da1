"""Random graphs that are full of what `dunnock optimize` rewrites, and of what only looks like it."""

import math

import numpy as np

from models import tagged


class RandomGraph:
    """Extents are often equal, since that is when a wrong axis goes unnoticed by everything but the values."""

    def __init__(self, seed, steps):
        self.random = np.random.default_rng(seed)
        self.layers, self.weights = [], b""
        self.shapes = {"x": self.pick((4, 4, 4), (4, 4, 4), (3, 5, 4), (4, 4), (4,))}
        self.x = self.noise(*self.shapes["x"])
        blob = "x"
        for _ in range(steps):
            if self.random.random() < 0.1:
                blob = self.pick(*self.shapes)
            moves = [self.filter, self.filter, self.affine, self.affine, self.constant, self.activation]
            blob = self.pick(*moves, self.plumbing, self.pool, self.weighted_sum, self.gate)(blob)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def noise(self, *shape):
        return self.random.uniform(-1, 1, shape).astype(np.float32)

    def positive(self, count):
        return (1 + self.noise(count) / 2).tobytes()

    def number(self):
        return f"{self.pick(-1, 1) * self.random.uniform(0.5, 1.5):e}"

    def add(self, kind, inputs, params="", weights=b"", shape=None):
        output = f"b{len(self.layers)}"
        self.layers.append((kind, inputs, output, params))
        self.weights += weights
        self.shapes[output] = shape or self.shapes[inputs[0]]
        return output

    def filter_weights(self, outputs, length, bias):
        values = self.noise(outputs * length) / math.sqrt(length)
        half = b"\x47\x6b\x30\x01" + values.astype("<f2").tobytes() + bytes(values.size % 2 * 2)
        return self.pick(tagged(values), half) + self.noise(outputs * bias).tobytes()

    def filter(self, blob):
        shape, outputs, bias = self.shapes[blob], self.pick(4, 4, 3), self.pick(0, 1)
        activation = self.pick("", "", "", "9=1")
        if len(shape) == 1 and self.pick(0, 1):
            params = f"0={outputs} 1=1 5={bias} 6={outputs * shape[0]} {activation}"
            return self.add("Convolution", [blob], params, self.filter_weights(outputs, shape[0], bias), (outputs,))
        if len(shape) < 3 or self.random.random() < 0.1:
            length = shape[1] if len(shape) == 2 else math.prod(shape)
            params = f"0={outputs} 1={bias} 2={outputs * length} {activation}"
            result = (shape[0], outputs) if len(shape) == 2 else (outputs,)
            return self.add("InnerProduct", [blob], params, self.filter_weights(outputs, length, bias), result)
        kind, kernel, groups = self.pick("Convolution", "Convolution", "Deconvolution"), self.pick(1, 3), 1
        stride = self.pick(1, 1, 2) if kind == "Convolution" else 1
        if self.pick(0, 0, 1):
            kind, groups, outputs = kind + "DepthWise", shape[0], shape[0]
        length = shape[0] // groups * kernel**2
        params = f"0={outputs} 1={kernel} 3={stride} 4={kernel // 2} 5={bias} 6={outputs * length} 7={groups}"
        result = (outputs, *(-(-extent // stride) for extent in shape[1:]))
        return self.add(kind, [blob], f"{params} {activation}", self.filter_weights(outputs, length, bias), result)

    def affine(self, blob):
        count = self.shapes[blob][0]
        choices = [
            ("BatchNorm", f"0={count} 1=1e-2", self.noise(2 * count).tobytes() + self.positive(2 * count)),
            ("Scale", f"0={count} 1=1", self.noise(2 * count).tobytes()),
            ("Scale", f"0={count}", self.positive(count)),
            ("Dropout", f"0={self.number()}", b""),
            ("BinaryOp", f"0={self.pick(0, 1, 2, 3, 4, 7)} 1=1 2={self.number()}", b""),
        ]
        if len(self.shapes[blob]) == 3:
            choices.append(("Bias", f"0={count}", self.noise(count).tobytes()))
        kind, params, weights = self.pick(*choices)
        return self.add(kind, [blob], params, weights)

    def constant(self, blob):
        shape = self.shapes[blob]
        ones = (1,) * (len(shape) - 1)
        extents = self.pick((1,), (1, 1, 1), shape[:1], shape[-1:], (shape[0], *ones), (*ones, shape[-1]), shape)
        params = " ".join(f"{id}={extent}" for id, extent in enumerate(extents[::-1]))
        constant = self.add("MemoryData", [], params, self.positive(math.prod(extents)), extents)
        inputs, codes = self.pick(([blob, constant], (0, 1, 2, 3, 5, 7)), ([constant, blob], (0, 1, 2, 4, 7, 8)))
        added = (1,) * (len(extents) - len(shape))
        result = added + shape if len(shape) == 1 else shape + added
        return self.add("BinaryOp", inputs, f"0={self.pick(*codes)}", shape=result)

    def activation(self, blob):
        slopes = self.pick(1, self.shapes[blob][0])
        kind, params = self.pick(
            ("ReLU", ""),
            ("ReLU", f"0={self.number()}"),
            ("Clip", "0=-0.25 1=0.5"),
            ("Clip", "1=0.25"),
            ("Sigmoid", ""),
            ("Mish", ""),
            ("HardSwish", self.pick("", "0=0.1666 1=0.5")),
            ("TanH", ""),
            ("PReLU", f"0={slopes}"),
        )
        return self.add(kind, [blob], params, self.noise(slopes).tobytes() if kind == "PReLU" else b"")

    def plumbing(self, blob):
        shape = self.shapes[blob]
        kind, params, result = self.pick(
            ("Noop", "", shape),
            ("Split", "", shape),
            ("Dropout", "", shape),
            ("Flatten", "", (math.prod(shape),)),
            ("Reshape", "0=-1", (math.prod(shape),)),
            ("Reshape", f"0=-1 1={shape[0]}", (shape[0], math.prod(shape[1:]))),
            ("Reshape", f"0={shape[-1]} 1=-1 2=1", (1, math.prod(shape[:-1]), shape[-1])),
        )
        return self.add(kind, [blob], params, shape=result)

    def mean(self, blob, axes, keep=0):
        shape = np.zeros(self.shapes[blob]).mean(axes, keepdims=bool(keep)).shape
        params = f"0=3 1=0 -23303={len(axes)},{','.join(map(str, axes))} 4={keep} 5=1"
        return self.add("Reduction", [blob], params, shape=shape)

    def pool(self, blob):
        shape = self.shapes[blob]
        if len(shape) != 3:
            return blob
        return self.pick(
            lambda: self.add("Pooling", [blob], f"0={self.pick(0, 1)} 1=1"),
            lambda: self.add("Pooling", [blob], "0=1 4=1", shape=shape[:1]),
            lambda: self.mean(blob, self.pick((1, 2), (-1, -2), (0, 1)), self.pick(0, 0, 1)),
            lambda: self.mean(self.mean(blob, (self.pick(0, 1, 2),)), (self.pick(0, 1, -1),)),
        )()

    def weighted_sum(self, blob):
        shape = self.shapes[blob]
        other = self.pick(*(name for name, extents in self.shapes.items() if extents in (shape, shape[:1])))
        terms = [
            self.add("BinaryOp", [term], f"0=2 1=1 2={self.number()}") if self.pick(0, 1, 1) else term
            for term in (blob, self.pick(other, self.add("TanH", [blob])))
        ]
        return self.add("BinaryOp", terms, f"0={self.pick(0, 0, 1)}")

    def gate(self, blob):
        shape = self.shapes[blob]
        if len(shape) != 3:
            return blob
        vector = self.add("Sigmoid", [self.add("Pooling", [blob], "0=1 4=1", shape=shape[:1])])
        layouts = [("0=1 1=1 2=-1", (shape[0], 1, 1))] + [("0=-1 1=1 2=1", (1, 1, shape[0]))] * (shape[0] == shape[2])
        params, extents = self.pick(*layouts)
        return self.add("BinaryOp", [blob, self.add("Reshape", [vector], params, shape=extents)], "0=2")

    def text(self):
        """With a Split after each blob that has several readers, as ncnn needs."""
        lines, copies = [], {}
        for kind, inputs, output, params in [("Input", [], "x", ""), *self.layers]:
            names = " ".join([*(copies[blob].pop() for blob in inputs), output])
            lines.append(f"{kind} {output} {len(inputs)} 1 {names} {params}")
            readers = sum(layer[1].count(output) for layer in self.layers)
            copies[output] = [f"{output}_{index}" for index in range(readers)] if readers > 1 else [output]
            if readers > 1:
                lines.append(f"Split {output}_split 1 {readers} {output} {' '.join(copies[output])}")
        return "\n".join(["7767517", f"{len(lines)} {4 * len(lines)}", *lines, ""])
