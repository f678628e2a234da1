#!/usr/bin/env python3
"""Check that a batch through each model in a folder gives every sample the result that it gets alone.

The folder's index.tsv has the columns `name`, `inputs`, `input_shapes` and `outputs`, whose items are separated by
semicolons. Each model is NAME/model.param and NAME/model.bin.
"""

import argparse
import csv
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import dunnock

SAMPLES, TOLERANCE = 3, 1e-4


def run(net: dunnock.Net, inputs: dict[str, dunnock.Mat], blob: str) -> NDArray[np.float32]:
    with net.create_extractor() as extractor:
        for name, mat in inputs.items():
            extractor.input(name, mat)
        return np.array(extractor.extract(blob)[1])


def worst_error(folder: Path, row: dict[str, str], backend: Any) -> float:
    net = dunnock.Net()
    net.opt.backend = backend
    net.load_param(folder / "model.param")
    net.load_model(folder / "model.bin")
    random = np.random.default_rng(0)
    arrays = {
        name: random.random([SAMPLES, *map(int, reversed(shape.split(",")))], np.float32)
        for name, shape in zip(row["inputs"].split(";"), row["input_shapes"].split(";"), strict=True)
    }
    errors = [0.0]
    for blob in row["outputs"].split(";"):
        alone = [run(net, {name: dunnock.Mat(x[i]) for name, x in arrays.items()}, blob) for i in range(SAMPLES)]
        batch = {name: dunnock.Mat(x, batch_index=0) for name, x in arrays.items()}
        if len({result.shape for result in alone}) > 1:
            print(f"{folder.name}: '{blob}' makes no batch, since its shape differs between the samples")
            continue
        want, got = np.stack(alone), run(net, batch, blob)
        errors.append(float(np.linalg.norm(got.reshape(want.shape) - want) / max(float(np.linalg.norm(want)), 1e-12)))
    return float(np.max(errors))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--backend", default="cpu")
    options = parser.parse_args()
    with (options.folder / "index.tsv").open(newline="", encoding="utf-8") as index:
        rows = list(csv.DictReader(index, delimiter="\t"))
    passed = 0
    for row in rows:
        error = worst_error(options.folder / row["name"], row, options.backend)
        print(f"{row['name']:26} relative error {error:.1e}")
        passed += error <= TOLERANCE
    print(f"batches: {passed} passed, {len(rows) - passed} failed")
    return int(passed < len(rows) or not rows)


if __name__ == "__main__":
    sys.exit(main())
