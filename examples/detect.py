#!/usr/bin/env python3
"""Draws a box round each object in a photo. Needs Pillow.

The model is an Ultralytics export, or a YOLO that ends in one of ncnn's DetectionOutput layers.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps

import dunnock

Rows = NDArray[np.float32]  # of class, score, left, top, right, bottom


def from_ultralytics(output: NDArray[np.float32]) -> Rows:
    """Each column is a box's centre and size, and then a score for each class."""
    centres, sizes, scores = np.split(output.T, [2, 4], axis=1)
    return np.column_stack([scores.argmax(1), scores.max(1), centres - sizes / 2, centres + sizes / 2])


def without_overlaps(rows: Rows) -> Iterator[Rows]:
    """Keep the best of the boxes that cover one object."""
    rows = rows[np.argsort(-rows[:, 1])]
    while len(rows):
        best, rows = rows[0], rows[1:]
        yield best
        shared = (np.minimum(best[4:], rows[:, 4:]) - np.maximum(best[2:4], rows[:, 2:4])).clip(0).prod(1)
        union = (best[4:] - best[2:4]).prod() + (rows[:, 4:] - rows[:, 2:4]).prod(1) - shared
        rows = rows[(rows[:, 0] != best[0]) | (shared < 0.45 * union)]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", help="a .param file or its folder")
parser.add_argument("photo")
parser.add_argument("result", type=Path, help="a new picture")
parser.add_argument("--labels", type=Path, help="one name to a line")
parser.add_argument("--size", type=int, default=640, help="the side of the model's input")
parser.add_argument("--score", type=float, default=0.25, help="the lowest to draw")
args = parser.parse_args()
if args.result.exists():
    parser.error(f"{args.result} already exists")

photo = ImageOps.exif_transpose(Image.open(args.photo)).convert("RGB")
pixels = dunnock.Image.pixels(np.asarray(photo), dunnock.Mat.PixelType.PIXEL_RGB)
tensor, placement = dunnock.letterbox(pixels, args.size, args.size, norm=[1 / 255] * 3)

model = dunnock.load(args.model)
if model.net.layers()[-1].type.endswith("DetectionOutput"):
    # Its classes count from 1, and its boxes are fractions of the input.
    rows = (model(tensor).reshape(-1, 6) - [1, 0, 0, 0, 0, 0]) * [1, 1, *[args.size] * 4]
else:
    rows = from_ultralytics(model(tensor))

labels = args.labels.read_text(encoding="utf-8-sig").splitlines() if args.labels else None
draw, stroke = ImageDraw.Draw(photo), max(2, photo.width // 300)
for kind, score, *corners in without_overlaps(rows[rows[:, 1] >= args.score]):
    box = [round(edge) for edge in placement.to_upright(corners)]
    caption = f"{labels[int(kind)] if labels else int(kind)}: {score:.0%}"
    colour, font = f"hsl({int(kind) * 47 % 360}, 100%, 60%)", ImageFont.load_default(8 * stroke)
    draw.rectangle(box, outline=colour, width=stroke)
    draw.text((box[0] + 2 * stroke, box[1] + stroke), caption, colour, font, stroke_width=1, stroke_fill="black")
    print(caption, box)
photo.save(args.result)
