"""Times Dunnock beside other engines, on the same graphs, weights and inputs."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path

import dunnock

from . import images, layers, llm, workloads
from .case import Case, Job
from .engines import ONNX_ENGINES
from .race import TOLERANCES, race
from .report import TITLES, describe_setup, markdown

DEFAULT_SECONDS = {"models": 0.3, "layers": 0.02, "workloads": 0.2, "images": 0.02}


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected 1 or more, but found {text}")
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmark.compare", description=__doc__)
    parser.add_argument("suite", choices=[*DEFAULT_SECONDS, "llm"])
    parser.add_argument("names", nargs="*", help="cases to run, with * as a wildcard (default: all)")
    parser.add_argument("--threads", type=positive, default=dunnock.get_cpu_count())
    parser.add_argument("--rounds", type=positive, default=3)
    parser.add_argument("--seconds", type=float, help="timed in each turn (default: set by the suite)")
    parser.add_argument("--precision", choices=TOLERANCES, default="fp32")
    parser.add_argument("--peer", action="append", choices=["ncnn", *ONNX_ENGINES], help="may be repeated")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="also draw the ratios of run time")
    parser.add_argument(
        "--benchdunnock",
        type=Path,
        default=Path(dunnock.__file__).parents[2] / "benchmark/benchdunnock",
        help="it writes the graphs and weights (default: the one in the module's build folder)",
    )
    return parser


def cases_of(suite: str, benchdunnock: Path) -> list[Case]:
    if suite == "models":
        listing = subprocess.check_output([benchdunnock, "--list"], text=True)
        return [Case(line.split()[0], graph=None) for line in listing.splitlines()]
    return layers.cases() if suite == "layers" else workloads.cases(dunnock.get_cpu_count())


def main() -> int:
    parser = make_parser()
    args = parser.parse_intermixed_args()
    if args.suite != "images" and not args.benchdunnock.is_file():
        parser.error(f"{args.benchdunnock} does not exist; build it, or give --benchdunnock")
    benchdunnock = args.benchdunnock.resolve()
    possible_peers = ["ncnn", *ONNX_ENGINES] if args.suite == "models" else ["ncnn"]
    if set(args.peer or []) - set(possible_peers):
        parser.error(f"the only peer in {args.suite} is ncnn")
    peers = [peer for peer in possible_peers if peer in (args.peer or possible_peers)]
    if args.suite in ("layers", "images"):
        # Otherwise glibc may return a freed blob's pages after each call, and the faults cost more than the layer.
        os.environ.update(MALLOC_MMAP_THRESHOLD_=str(32 << 20), MALLOC_TRIM_THRESHOLD_=str(1 << 30))
    if args.suite in ("llm", "images"):
        if args.names or args.json or args.chart:
            parser.error(f"{args.suite} takes no names, --json or --chart")
        print(describe_setup(peers, args.threads, args.precision).replace("\n", "; "), end="\n\n")
        if args.suite == "images":
            print(images.report(args.threads, args.rounds, args.seconds or DEFAULT_SECONDS["images"]))
            return 0
        with tempfile.TemporaryDirectory() as folder:
            print(llm.report(Path(folder), args.threads, args.precision, args.rounds, benchdunnock))
        return 0
    cases = cases_of(args.suite, benchdunnock)
    for name in args.names:
        if not any(fnmatch(case.name, name) for case in cases):
            parser.error(f"'{name}' is not among: {', '.join(case.name for case in cases)}")
    cases = [case for case in cases if any(fnmatch(case.name, name) for name in args.names or ["*"])]

    setup, rows = describe_setup(peers, args.threads, args.precision), []
    seconds = DEFAULT_SECONDS[args.suite] if args.seconds is None else args.seconds
    for number, case in enumerate(cases, 1):
        print(f"[{number}/{len(cases)}] {case.name}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            job = Job(case, Path(folder, case.name), case.threads or args.threads, args.precision, seconds)
            rows.append(race(job, peers, args.rounds, benchdunnock))

    print(markdown(setup, rows, peers, list(TITLES) if args.suite == "models" else ["run_ms"]))
    if args.json:
        args.json.write_text(json.dumps({"setup": setup, "cases": [asdict(row) for row in rows]}, indent=1) + "\n")
    if args.chart:
        from .chart import draw  # only the chart needs matplotlib

        draw(args.chart, setup, rows, peers)
    return int(any("dunnock" not in row.figures for row in rows))


if __name__ == "__main__":
    sys.exit(main())
