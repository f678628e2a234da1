#!/usr/bin/env python3
"""Names what a photo shows, with an ImageNet classifier from timm or torchvision. Needs Pillow."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import dunnock

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", help="a .param file whose output is logits")
parser.add_argument("photo")
parser.add_argument("labels", type=Path, help="one name to a line")
parser.add_argument("--mean", type=float, nargs=3, default=[0.485, 0.456, 0.406], help="of RGB from 0 to 1")
parser.add_argument("--std", type=float, nargs=3, default=[0.229, 0.224, 0.225])
args = parser.parse_args()

photo = ImageOps.fit(ImageOps.exif_transpose(Image.open(args.photo)).convert("RGB"), (224, 224))
pixels = (np.asarray(photo) / 255 - args.mean) / args.std
logits = dunnock.load(args.model)(pixels.transpose(2, 0, 1)).ravel()

shares = np.exp(logits - logits.max())
labels = args.labels.read_text(encoding="utf-8-sig").splitlines()
for index in np.argsort(-logits)[:5]:
    print(f"{shares[index] / shares.sum():6.1%}  {labels[index]}")
