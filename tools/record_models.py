"""Records what the cpu back end gives for some trained models, as a .cases file that run_cases checks elsewhere."""

import argparse
import importlib
import struct
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

TOLERANCE = 1e-4


def counted(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data


def packed(tensors: dict[str, NDArray[np.float32]]) -> bytes:
    parts = [struct.pack("<I", len(tensors))]
    for name, array in tensors.items():
        shape = struct.pack(f"<{2 + array.ndim}I", 0, array.ndim, *array.shape)
        parts += [counted(name.encode()), shape, counted(array.tobytes())]
    return b"".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder that holds models/ and tools/")
    parser.add_argument("output", type=Path)
    parser.add_argument("names", nargs="+")
    options = parser.parse_args()
    sys.path.append(str(options.shared / "tools"))
    kit, models = importlib.import_module("kit"), importlib.import_module("models")
    rows = {row["name"]: row for row in kit.read_table(options.shared / "models/index.tsv")}
    settings = argparse.Namespace(backend="cpu", precision="fp32", threads=1)
    with options.output.open("wb") as cases:
        for name in options.names:
            folder = options.shared / "models" / name
            texts = name.encode(), (folder / "model.param").read_bytes(), (folder / "model.bin").read_bytes()
            cases.write(b"".join(map(counted, texts)) + struct.pack("<f", TOLERANCE))
            cases.write(packed(models.inputs_of(rows[name])))
            cases.write(packed(models.outputs_of("dunnock", rows[name], folder, settings)))


if __name__ == "__main__":
    main()
