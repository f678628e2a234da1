"""One engine's turn at one case."""

import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from .case import Array, Case, Job
from .engines import Engine, StrictNcnn

FEWEST_RUNS = 3
CALLS_PER_CALLER = 4


@dataclass(frozen=True)
class Figures:
    run_ms: float
    start_ms: float  # load plus first result
    memory_mb: float  # peak, above the process with the engine imported
    warm_ms: float | None = None  # with new shapes: the same shapes when they are repeated


def milliseconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1e3


def median_ms(call: Callable[[], object], seconds: float) -> float:
    call()
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < FEWEST_RUNS or time.perf_counter() < deadline:
        times.append(milliseconds(call))
    return statistics.median(times)


def shared_ms(call: Callable[[], object], callers: int, seconds: float) -> float:
    """The elapsed time for each call, while several threads make them."""
    calls = callers * CALLS_PER_CALLER
    with ThreadPoolExecutor(callers) as pool:
        return median_ms(lambda: list(pool.map(lambda _: call(), range(calls))), seconds) / calls


def first_and_warm_ms(engine: Engine, case: Case) -> tuple[float, float]:
    """The mean time of the first call at each new shape, and of the third."""
    first, warm = [], []
    for shape in case.new_shapes:
        call = partial(engine.run, engine.convert(case.samples(shape)))
        first.append(milliseconds(call))
        call()
        warm.append(milliseconds(call))
    return statistics.mean(first), statistics.mean(warm)


def process_mb(field: str) -> float:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) / 1024


def results_of(engine: Engine, case: Case) -> list[Array]:
    last_shape = case.new_shapes[-1] if case.new_shapes else None
    outputs = engine.run(engine.convert(case.samples(last_shape)))
    return [np.array(output).astype(np.float32).squeeze() for output in outputs]


def expected_results(job: Job) -> list[Array]:
    return results_of(StrictNcnn(job), job.case)


def take_turn(kind: type[Engine], job: Job) -> tuple[Figures, list[Array]]:
    case = job.case
    kind.import_module()
    inputs = kind.convert(case.samples())
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak, which making the inputs has raised
    resident, start = process_mb("VmRSS"), time.perf_counter()
    engine = kind(job)
    call = partial(engine.run, inputs)
    call()
    start_ms, warm_ms = (time.perf_counter() - start) * 1e3, None
    if case.new_shapes:
        run_ms, warm_ms = first_and_warm_ms(engine, case)
    elif case.callers > 1:
        run_ms = shared_ms(call, case.callers, job.seconds)
    else:
        run_ms = median_ms(call, job.seconds)
    return Figures(run_ms, start_ms, process_mb("VmHWM") - resident, warm_ms), results_of(engine, case)
