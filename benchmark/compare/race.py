"""Writes a case's files, lets the engines take turns at it, and checks their results."""

import subprocess
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path

import numpy as np

from .case import Array, Job, Tensor
from .engines import ENGINES, ONNX_ENGINES
from .isolate import Failure, isolated
from .measure import Figures, expected_results, take_turn
from .param import read_layers

# The largest error allowed, as a share of the range of the expected values.
TOLERANCES = {"fp32": 1e-3, "fp16": 3e-2, "bf16": 1e-1}
INT8_TOLERANCE = 1e-1


@dataclass
class Row:
    name: str
    detail: str = ""
    figures: dict[str, Figures] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def ratio(self, peer: str, figure: str = "run_ms") -> float | None:
        """The peer's figure over Dunnock's, so above 1 Dunnock is ahead."""
        theirs, ours = (getattr(self.figures.get(engine), figure, None) for engine in (peer, "dunnock"))
        return theirs / ours if theirs and ours else None


def check(found: list[Array], expected: list[Array], tolerance: float) -> None:
    shapes, expected_shapes = [each.shape for each in found], [each.shape for each in expected]
    if shapes != expected_shapes:
        raise Failure(f"wrong result: shapes {shapes}, but ncnn gives {expected_shapes}")
    for values, right in zip(found, expected, strict=True):
        if right.size == 0 or not np.isfinite(right).all():
            raise Failure("not checked: ncnn's result is empty or not finite")
        error = np.abs(values - right).max() / (np.ptp(right) or np.abs(right).max() or 1)
        if not error <= tolerance:
            raise Failure(f"wrong result: off by {error:.1e} of the range")


def export(job: Job, benchdunnock: Path) -> Job:
    """Writes the graph and its seeded weights. The job that is returned knows a built-in graph's inputs."""
    case, source = job.case, [job.case.name]
    if case.graph is not None:
        graph = job.stem.parent / "source" / f"{case.name}.param"
        graph.parent.mkdir()
        graph.write_text(case.graph)
        source = ["--param", str(graph)]
    done = subprocess.run([benchdunnock, *source, "--export", job.stem.parent], capture_output=True, text=True)
    if done.returncode:
        raise Failure(" ".join(done.stderr.split()))
    if case.graph is not None:
        return job
    layers = read_layers(Path(job.file("param")).read_text())
    shapes = [(layer.whole(2), layer.whole(1), layer.whole(0)) for layer in layers if layer.kind == "Input"]
    return replace(job, case=replace(case, inputs=tuple(Tensor(shape, low=0) for shape in shapes)))


def best_of(turns: list[Figures]) -> Figures:
    columns = zip(*map(astuple, turns), strict=True)
    return Figures(*(column[0] and min(column) for column in columns))


def race(job: Job, peers: list[str], rounds: int, benchdunnock: Path) -> Row:
    row = Row(job.case.name, job.case.detail)
    engines = ["dunnock", *(peer for peer in peers if not (job.case.quantised and peer in ONNX_ENGINES))]
    culprit = "dunnock"
    try:
        job = export(job, benchdunnock)
        if ONNX_ENGINES.keys() & engines:
            from .onnx_writer import write_onnx  # only these peers need the onnx package

            isolated(write_onnx, job)
        culprit = "ncnn"
        expected = isolated(expected_results, job)
    except Failure as failure:
        row.failures[culprit] = str(failure)
        return row

    tolerance = INT8_TOLERANCE if job.case.quantised else TOLERANCES[job.precision]
    turns: dict[str, list[Figures]] = {engine: [] for engine in engines}
    for _ in range(rounds):
        for engine in list(turns):
            try:
                figures, results = isolated(take_turn, ENGINES[engine], job)
                if engine != "ncnn":  # its defaults may trade precision for speed
                    check(results, expected, tolerance)
                turns[engine].append(figures)
            except Failure as failure:
                row.failures[engine] = str(failure)
                del turns[engine]
    row.figures = {engine: best_of(each) for engine, each in turns.items()}
    return row
