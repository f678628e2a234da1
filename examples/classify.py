#!/usr/bin/env python3
"""Reads a handwritten digit from a picture. Needs Pillow."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import dunnock
from digit_input import find_ink, fit_to_grid

MODEL = Path(__file__).parent / "digits"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", default=MODEL / "sample.png", help="one digit on a plain background")
    try:
        grid = fit_to_grid(find_ink(ImageOps.exif_transpose(Image.open(parser.parse_args().picture))))
    except (OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")

    probabilities = dunnock.load(MODEL / "digits.param")(grid)
    labels = (MODEL / "labels.txt").read_text().split()
    for index in np.argsort(-probabilities)[:3]:
        print(f"{labels[index]:<6}{probabilities[index]:7.1%}")


if __name__ == "__main__":
    main()
