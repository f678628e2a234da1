"""Checks the inner loops of the AArch64 GEMMs: no spills, and near the issue rate of their products in llvm-mca."""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

LEAST_SHARE = 0.85
TURNS = 300


@dataclass
class Loop:
    name: str
    tier: str
    source: str
    function: str  # a pattern for the full-size tile
    products: str  # a pattern for the instructions that do the arithmetic
    cores: tuple[str, ...]


# Neoverse N1, N2 and V2 are the server forms of Cortex-A76, A710 and X3, and LLVM has exact models only for them.
NEWER = ("neoverse-n2", "neoverse-v2")
ALL = ("neoverse-n1", *NEWER)
LOOPS = [
    Loop("fp32", "portable", "gemm_float", r"FloatFormat<false>, 6, 4>", "fmla", ALL),
    Loop("int8, widening", "portable", "gemm_int8", r"Int8Format, 5, 4>", "smull|sadalp", ALL),
    Loop("int8, Winograd", "portable", "gemm_int8", r"Int16Format, 6, 4>", "smlal", ALL),
    Loop("int8, dot", "neon_dot", "gemm_int8", r"Int8Format, 6, 4>", "sdot", ALL),
    Loop("fp16", "neon_dot", "gemm_fp16", r"gemm_by_panels", "fmla", ALL),
    Loop("int8, matrix", "neon_i8mm", "gemm_i8mm", r"gemm_by_panels", "smmla", NEWER),
    Loop("bf16, matrix", "neon_bf16", "gemm_bf16", r"gemm_by_panels", "bfmmla", NEWER),
]


def output_of(*command: str, given: str = "") -> str:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def straight_loops(function: str) -> Iterator[list[str]]:
    """The instructions of each loop that has no branch but its last."""
    lines = [(int(at, 16), text) for at, text in re.findall(r"^ *([0-9a-f]+):\s+(.*)$", function, re.MULTILINE)]
    for end, text in lines:
        if branch := re.match(r"b\.\w+\s+([0-9a-f]+) ", text):
            body = [line for at, line in lines if int(branch[1], 16) <= at < end]
            if body and not any("<" in line for line in body):
                yield [*body, "b.ne ."]


def share_of_peak(mca: str, core: str, body: list[str], products: list[str]) -> float:
    """The cycles that the units need for the products alone, over the cycles that the whole loop takes."""

    def figure(name: str, instructions: list[str]) -> float:
        options = ["-mtriple=aarch64", f"-mcpu={core}", f"-iterations={TURNS}"]
        return float(re.findall(rf"{name}: +(\S+)", output_of(mca, *options, given="\n".join(instructions)))[0])

    return figure("Block RThroughput", products) * TURNS / figure("Total Cycles", body)


def check(loop: Loop, options: argparse.Namespace) -> bool:
    folder = options.build / f"src/layer/cpu/CMakeFiles/dunnock_{loop.tier}.dir/kernels"
    listing = output_of(options.objdump, "-dC", "--no-show-raw-insn", str(folder / f"{loop.source}.cpp.o"))
    functions = [each for each in listing.split("\n\n") if re.search(loop.function, each.partition("\n")[0])]

    def products_of(body: list[str]) -> list[str]:
        return [line for line in body if re.match(loop.products, line)]

    body = max((body for each in functions for body in straight_loops(each)), key=lambda body: len(products_of(body)))
    spills = sum("[sp" in line for line in body)
    shares = {core: share_of_peak(options.mca, core, body, products_of(body)) for core in loop.cores}
    figures = ", ".join(f"{core} {share:.0%}" for core, share in shares.items())
    print(f"{loop.name:16}{len(products_of(body))} of {len(body)} instructions, {spills} spills; {figures}")
    return spills == 0 and min(shares.values()) >= LEAST_SHARE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder for aarch64")
    parser.add_argument("--objdump", default="aarch64-linux-gnu-objdump")
    parser.add_argument("--mca", default="llvm-mca-19")
    options = parser.parse_args()
    return sum(not check(loop, options) for loop in LOOPS)


if __name__ == "__main__":
    sys.exit(main())
