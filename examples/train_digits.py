#!/usr/bin/env python3
"""Trains the small CNN in digits/ and writes it as ncnn files. Needs NumPy, Pillow, SciPy and scikit-learn.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits", by E. Alpaydin and C. Kaynak (UCI
Machine Learning Repository, 1998): 1,797 labelled digits of 8x8 pixels. The last fifth is held out.
Its few writers all used a thick pen, so digits drawn along generated paths are added to the training part.
"""

import argparse
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage
from sklearn.datasets import load_digits

from digit_input import SIDE, find_ink, fit_to_grid

Array = NDArray[Any]

LABELS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
# Ways to write each digit in one stroke, as xy points on a 10x10 grid.
PATHS = [
    ["50 21 14 15 28 59 88 95 94 81 50"],
    ["50 59", "23 60 69", "21 50 59 19 99"],
    ["12 21 50 81 83 65 19 99", "11 40 70 82 56 18 29 57 89"],
    ["11 50 81 82 64 44 74 96 88 59 18", "10 80 44 75 87 78 49 18"],
    ["30 15 95 75 72 79", "79 70 06 96", "20 14 45 84 80 89"],
    ["80 20 14 53 84 96 88 59 18", "90 30 24 64 86 68 39 18"],
    ["81 50 22 15 17 39 69 88 86 64 34 16", "60 33 16 28 59 88 86 55 16"],
    ["10 90 39", "12 10 90 64 49", "10 80 55 25 85 55 39"],
    ["50 21 22 44 86 98 59 18 26 64 82 81 50"],
    ["81 50 21 13 24 55 84 81 89", "84 55 24 12 30 60 82 95 77 59 18"],
]
DISTORTIONS, DRAWINGS, EPOCHS, BATCH, LEARNING_RATE = 32, 2500, 4, 64, 3e-3
FLOAT16_TAG = np.array(0x01306B47, "<u4").tobytes()

random = np.random.default_rng(0)


class Layer(Protocol):
    """Works on batches, channels last."""

    def forward(self, x: Array) -> Array: ...

    def backward(self, gradient: Array, rate: float) -> Array:
        """Take one step of training and return the gradient of the input."""

    def export(self) -> tuple[str, str, bytes]:
        """Return the layer's ncnn type, parameters and weights."""


class Dense:
    """Trained by Adam. The last row of the weights is the bias."""

    def __init__(self, inputs: int, outputs: int, relu: bool = True) -> None:
        self.weights: Array = random.normal(0, np.sqrt(2 / inputs), (inputs + 1, outputs)).astype(np.float32)
        self.weights[-1] = 0
        self.relu = relu
        self.momentum, self.energy, self.steps = np.zeros_like(self.weights), np.zeros_like(self.weights), 0

    def forward(self, x: Array) -> Array:
        self.rows = x
        self.result: Array = x @ self.weights[:-1] + self.weights[-1]
        return np.asarray(np.maximum(self.result, 0) if self.relu else self.result)

    def backward(self, gradient: Array, rate: float) -> Array:
        if self.relu:
            gradient = gradient * (self.result > 0)
        upstream: Array = gradient @ self.weights[:-1].T
        slope = np.vstack([self.rows.T @ gradient, gradient.sum(axis=0)])
        self.steps += 1
        self.momentum += 0.1 * (slope - self.momentum)
        self.energy += 0.001 * (slope**2 - self.energy)
        rate *= (1 - 0.999**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        self.weights -= rate * self.momentum / (np.sqrt(self.energy) + 1e-8)
        return upstream

    def arrays(self) -> bytes:
        matrix, bias = self.weights[:-1].T.astype("<f2"), self.weights[-1].astype("<f4")
        return b"".join([FLOAT16_TAG, matrix.tobytes(), bias.tobytes()])

    def export(self) -> tuple[str, str, bytes]:
        params = f"0={self.weights.shape[1]} 1=1 2={self.weights[:-1].size} 9={self.relu:d}"
        return "InnerProduct", params, self.arrays()


class Convolution:
    """3x3 with padding and ReLU: a dense layer over each pixel's neighbourhood."""

    def __init__(self, inputs: int, outputs: int) -> None:
        self.dense = Dense(9 * inputs, outputs)

    def forward(self, x: Array) -> Array:
        windows = sliding_window_view(np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))), (3, 3), axis=(1, 2))
        return self.dense.forward(windows.reshape(-1, 9 * x.shape[3])).reshape(*x.shape[:3], -1)

    def backward(self, gradient: Array, rate: float) -> Array:
        count, height, width, outputs = gradient.shape
        windows = self.dense.backward(gradient.reshape(-1, outputs), rate).reshape(count, height, width, -1, 3, 3)
        padded = np.zeros((count, height + 2, width + 2, windows.shape[3]), np.float32)
        for y, x in np.ndindex(3, 3):
            padded[:, y : y + height, x : x + width] += windows[..., y, x]
        return padded[:, 1:-1, 1:-1]

    def export(self) -> tuple[str, str, bytes]:
        weights = self.dense.weights[:-1]
        return "Convolution", f"0={weights.shape[1]} 1=3 4=1 5=1 6={weights.size} 9=1", self.dense.arrays()


class MaxPool:
    def forward(self, x: Array) -> Array:
        count, height, width, channels = x.shape
        blocks = x.reshape(count, height // 2, 2, width // 2, 2, channels)
        largest: Array = blocks.max(axis=(2, 4), keepdims=True)
        self.shape, self.winners = x.shape, blocks == largest
        return largest[:, :, 0, :, 0]

    def backward(self, gradient: Array, rate: float) -> Array:
        return np.reshape(self.winners * gradient[:, :, None, :, None], self.shape)

    def export(self) -> tuple[str, str, bytes]:
        return "Pooling", "1=2 2=2", b""


class Flatten:
    """Channels first, as ncnn flattens."""

    def forward(self, x: Array) -> Array:
        planar = np.moveaxis(x, 3, 1)
        self.shape = planar.shape
        return planar.reshape(len(x), -1)

    def backward(self, gradient: Array, rate: float) -> Array:
        return np.moveaxis(gradient.reshape(self.shape), 1, 3)

    def export(self) -> tuple[str, str, bytes]:
        return "Flatten", "", b""


def picture_of(digit: Array, side: int) -> Image.Image:
    """Dark ink on white, with a margin."""
    gray = 255 - np.pad(digit, 2) * 255 / 16
    return Image.fromarray(gray.astype(np.uint8)).resize((side, side), Image.Resampling.BICUBIC)


def drawing_of(label: int, side: int) -> Image.Image:
    path = np.array([divmod(int(point), 10) for point in random.choice(PATHS[label]).split()])
    points = (path - 4.5 + random.normal(0, 0.3, path.shape)) * [0.045, 0.065] * side + side / 2
    picture = Image.new("L", (side, side), 255)
    ImageDraw.Draw(picture).line(points.ravel().tolist(), 0, int(random.integers(1, side // 7)), "curve")
    return picture


def distorted(picture: Image.Image) -> Array:
    """The model's input, as another hand with another pen might have left it."""
    linear = np.diag([1, random.uniform(0.7, 1.3)]) + random.normal(0, [[0.05, 0.12], [0.2, 0]])
    shift = (np.eye(2) - linear) @ np.array(picture.size) / 2
    shade = ndimage.affine_transform(1 - np.asarray(picture, np.float32) / 255, linear, shift, order=1)
    return fit_to_grid(shade > random.uniform(0.3, 0.65) * shade.max())


def probabilities(layers: list[Layer], grids: Array) -> Array:
    x = np.moveaxis(grids, 1, 3)
    for layer in layers:
        x = layer.forward(x)
    odds = np.exp(x - x.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def train(layers: list[Layer], grids: Array, labels: Array) -> None:
    order = np.concatenate([random.permutation(len(grids)) for _ in range(EPOCHS)])
    for start in range(0, len(order), BATCH):
        batch = order[start : start + BATCH]
        gradient = probabilities(layers, grids[batch])
        gradient[np.arange(len(batch)), labels[batch]] -= 1
        for layer in reversed(layers):
            gradient = layer.backward(gradient, LEARNING_RATE * (1 - start / len(order)))


def write_model(layers: list[Layer], folder: Path) -> None:
    exported = [*(layer.export() for layer in layers), ("Softmax", "", b"")]
    blobs = ["image", *map(str, range(1, len(exported))), "probabilities"]
    lines = ["7767517", f"{len(blobs)} {len(blobs)}", f"Input input 0 1 image 0={SIDE} 1={SIDE} 2=1"]
    for i, (kind, params, _) in enumerate(exported):
        lines.append(f"{kind} {kind.lower()}{i} 1 1 {blobs[i]} {blobs[i + 1]} {params}".rstrip())
    (folder / "digits.param").write_text("\n".join(lines) + "\n")
    (folder / "digits.bin").write_bytes(b"".join(weights for _, _, weights in exported))
    (folder / "labels.txt").write_text("\n".join(LABELS) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent / "digits", help="where to write")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)

    data = load_digits()
    split = len(data.images) * 4 // 5
    pictures = [picture_of(digit, 48) for digit in data.images]
    samples = list(zip(pictures[:split], data.target[:split], strict=True)) * DISTORTIONS
    samples += [(drawing_of(label, 48), label) for label in range(len(LABELS)) for _ in range(DRAWINGS)]
    layers: list[Layer] = [Convolution(1, 16), MaxPool(), Convolution(16, 32), MaxPool(), Flatten()]
    layers += [Dense(32 * (SIDE // 4) ** 2, 64), Dense(64, len(LABELS), relu=False)]
    train(layers, np.stack([distorted(picture) for picture, _ in samples]), np.array([label for _, label in samples]))

    held_out = np.stack([fit_to_grid(find_ink(picture)) for picture in pictures[split:]])
    right = probabilities(layers, held_out).argmax(axis=1) == data.target[split:]
    print(f"held-out accuracy: {right.mean():.1%} ({right.sum()} of {len(right)})")

    write_model(layers, folder)
    picture_of(data.images[split], 96).save(folder / "sample.png")
    print(f"sample.png is the first held-out digit, a {LABELS[data.target[split]]}")


if __name__ == "__main__":
    main()
