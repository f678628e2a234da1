"""Models that pnnx converted, against PyTorch's saved results."""

import subprocess
import sys

import numpy as np
import pytest

import dunnock
from snippets import ROOT

CATS = range(281, 286)  # among ImageNet's classes


@pytest.mark.parametrize(("name", "case"), [("resnet18", 0), ("vit", 0), ("minilm", 0), ("minilm", 1)])
def test_results_match_pytorchs(converted, name, case):
    with np.load(converted(name) / f"case{case}.npz") as saved:
        blobs = dict(saved)
    expected = blobs.pop("out0")
    result = dunnock.load(converted(name))(**blobs, batched=True)
    assert result.shape == expected.shape
    print(f"{name} {result.shape}: the largest difference is {abs(result - expected).max():.1e}")
    assert abs(result - expected).max() < 1e-3


@pytest.mark.parametrize(("name", "flags"), [("resnet18", ""), ("vit", "--mean .5 .5 .5 --std .5 .5 .5")])
def test_the_example_names_the_cat(converted, photo, tmp_path, name, flags):
    (tmp_path / "labels.txt").write_text("".join("cat\n" if index in CATS else "other\n" for index in range(1000)))
    example = [sys.executable, ROOT / "examples/classify_photo.py", converted(name), photo, tmp_path / "labels.txt"]
    assert subprocess.check_output([*example, *flags.split()], text=True).split()[1] == "cat"
