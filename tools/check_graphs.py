#!/usr/bin/env python3
"""Check that each graph in a folder loads, or is refused with exactly the custom layers that it needs.

The folder's index.tsv has the columns `file` and `non_builtin_layers`, which lists the types that ncnn lacks, or "-".
"""

import argparse
import csv
import re
import sys
import warnings
from pathlib import Path

import dunnock


def is_built_in(layer: str) -> bool:
    try:
        dunnock.create_layer(layer)
    except dunnock.Error:
        return False
    return True


def fault(path: Path, listed: str) -> str:
    needed = {layer for layer in re.split(r"[,; ]+", listed) if layer != "-" and not is_built_in(layer)}
    try:
        dunnock.Net().load_param(path)
    except dunnock.Error as error:
        named = set(re.findall(r"'(\S+)' \(line \d+\)", str(error)))
        return "" if needed and named == needed else str(error)
    return f"it loaded without {sorted(needed)}" if needed else ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    with (folder / "index.tsv").open(newline="", encoding="utf-8") as index:
        rows = list(csv.DictReader(index, delimiter="\t"))
    failed = 0
    for row in rows:
        if why := fault(folder / row["file"], row["non_builtin_layers"]):
            print(f"{row['file']}: {why}")
            failed += 1
    print(f"graphs: {len(rows) - failed} passed, {failed} failed")
    return int(failed > 0 or not rows)


if __name__ == "__main__":
    sys.exit(main())
