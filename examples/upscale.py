#!/usr/bin/env python3
"""Enlarges a picture with a super-resolution model that works on RGB from 0 to 1. Needs Pillow."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import dunnock

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", help="a .param file or its folder")
parser.add_argument("picture")
parser.add_argument("result", type=Path, help="a new picture")
parser.add_argument("--border", type=int, default=0, help="what the model trims from each side: 18 in Real-CUGAN 2x")
args = parser.parse_args()
if args.result.exists():
    parser.error(f"{args.result} already exists")

picture = ImageOps.exif_transpose(Image.open(args.picture))
width, height = picture.size
planes = np.asarray(picture.convert("RGB"), np.float32).transpose(2, 0, 1) / 255
# Models that halve the picture on the way need sides that divide.
margins = [(0, 0), *((args.border, args.border + -side % 4) for side in (height, width))]
padded = np.pad(planes, margins, "edge")

large = dunnock.load(args.model)(padded)

scale, misfit = divmod(large.shape[2], padded.shape[2] - 2 * args.border)
if misfit:
    parser.error(f"{padded.shape[2]} columns became {large.shape[2]}, so --border is wrong for this model")
large = large[:, : scale * height, : scale * width].transpose(1, 2, 0)
result = Image.fromarray((large.clip(0, 1) * 255).round().astype(np.uint8))
if picture.has_transparency_data:
    result.putalpha(picture.convert("RGBA").getchannel("A").resize(result.size))
result.save(args.result)
