"""The `llm` suite: prefill and decode of a language model's decoder, with the architecture of Qwen3 0.6B."""

import os
import statistics
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .case import Array, Case, Job
from .engines import Dunnock, Ncnn, NetEngine, StrictNcnn
from .isolate import isolated
from .measure import milliseconds
from .param import GraphWriter
from .race import TOLERANCES, check, export
from .report import table

LAYERS, WIDTH, HEADS, KEY_HEADS, HEAD_WIDTH, HIDDEN = 28, 1024, 16, 8, 128, 3072
WEIGHTS = {"fp16": "", "4-bit": "18=401"}
PROMPTS, DECODED = (32, 512), 16
PROBE_BYTES = 1 << 29  # far more than a cache holds
SLOW_MS = 200  # for a token; ncnn takes longer with 4-bit weights, and would need minutes for the long prompt


class Times(NamedTuple):
    prefill_ms: float
    decode_ms: float  # the median
    read_rate: float  # of memory, in bytes a millisecond


def decoder(quantisation: str) -> str:
    """Inputs: tokens, mask, cosines, sines, then the caches. Outputs: the caches, then the result."""
    graph = GraphWriter()
    x, mask, cos, sin = (graph.add("Input") for _ in range(4))
    past = graph.add_many("Input", outputs=2 * LAYERS)
    masks, cosines, sines = graph.split(mask, LAYERS), graph.split(cos, 2 * LAYERS), graph.split(sin, 2 * LAYERS)
    norm = f"RMSNorm 0={WIDTH} 1=0.000001"

    def linear(inputs: int, outputs: int) -> str:
        return f"Gemm 3=1 5=1 6=1 8={outputs} 9={inputs} 10=-1 {quantisation}"

    def heads(source: str, count: int, rotated: bool = True) -> str:
        split = graph.chain(source, linear(WIDTH, count * HEAD_WIDTH), f"Reshape 0={HEAD_WIDTH} 1={count} 2=-1")
        if not rotated:
            return graph.add("Permute 0=2", split)
        split = graph.chain(split, f"RMSNorm 0={HEAD_WIDTH} 1=0.000001", "Permute 0=2")
        return graph.add("RotaryEmbed", split, cosines.pop(), sines.pop())

    for layer in range(LAYERS):
        skip, x = graph.split(x)
        q, k, v = graph.split(graph.add(norm, x), 3)
        inputs = heads(q, HEADS), heads(k, KEY_HEADS), heads(v, KEY_HEADS, rotated=False)
        x = graph.add_many("SDPA 5=1 7=1", *inputs, masks.pop(), *past[2 * layer : 2 * layer + 2], outputs=3)[0]
        x = graph.chain(x, "Permute 0=2", f"Reshape 0={HEADS * HEAD_WIDTH} 1=-1", linear(HEADS * HEAD_WIDTH, WIDTH))
        skip, x = graph.split(graph.add("BinaryOp 0=0", skip, x))
        gate, up = graph.split(graph.add(norm, x))
        gate, up = graph.chain(gate, linear(WIDTH, HIDDEN), "Swish"), graph.add(linear(WIDTH, HIDDEN), up)
        x = graph.add("BinaryOp 0=0", skip, graph.add(linear(HIDDEN, WIDTH), graph.add("BinaryOp 0=2", gate, up)))
    graph.add(norm, x)
    return graph.text()


def read_rate(pairs: Array) -> float:
    """The most bytes that threads read in a millisecond, with one pair of rows each.

    A dot product reads two streams at once, which is quicker than the one of a sum or a maximum.
    """
    with ThreadPoolExecutor(len(pairs)) as pool:
        best = min(milliseconds(lambda: list(pool.map(np.dot, pairs[:, 0], pairs[:, 1]))) for _ in range(6))
    return pairs.nbytes / best


def generate(kind: type[NetEngine], job: Job, prompts: Sequence[int]) -> tuple[list[Times], Array]:
    """The times for each prompt, and the result of a short one. A slow peer does only a little of the first."""
    engine, random = kind(job), np.random.default_rng(0)
    outputs: list[Any] = []

    def step(mats: list[Any]) -> None:
        with engine.net.create_extractor() as extractor:
            for index, mat in zip(engine.input_indexes, mats + outputs[:-1], strict=False):
                extractor.input(index, mat)
            outputs[:] = [extractor.extract(index, type=1)[1] for index in engine.output_indexes[:-1]]
            outputs.append(extractor.extract(engine.output_indexes[-1])[1])

    def timed(past: int, count: int) -> float:
        positions = np.arange(past, past + count)[:, None]
        angles = positions * 1e6 ** -np.linspace(0, 1, HEAD_WIDTH // 2, endpoint=False)
        mask = np.where(np.arange(past + count) > positions, -1e30, 0)
        arrays = [
            each.astype(np.float32)
            for each in (random.uniform(-1, 1, (count, WIDTH)), mask, np.cos(angles), np.sin(angles))
        ]
        return milliseconds(partial(step, [kind.import_module().Mat(array).clone() for array in arrays]))

    def respond(prompt: int, decoded: int) -> Times:
        outputs.clear()
        prefill = timed(0, prompt)
        # A virtual machine's rate changes with where its cores are placed, so it is taken before and after.
        before = read_rate(pairs)
        decode = statistics.median(timed(prompt + i, 1) for i in range(decoded))
        return Times(prefill, decode, max(before, read_rate(pairs)))

    timed(0, 4)
    slow = min(timed(4, 1), timed(5, 1)) > SLOW_MS
    result = np.array(outputs[-1])
    pairs = np.ones((job.threads, 2, PROBE_BYTES // 8 // job.threads), np.float32)
    if slow and kind is not Dunnock:
        return [respond(prompt, 3) for prompt in prompts[:1]], result
    return [respond(prompt, DECODED) for prompt in prompts], result


def row(name: str, prompt: int, weight_bytes: int, ours: Sequence[Times], theirs: Sequence[Times]) -> list[str]:
    cells = [f"{name}, {prompt} tokens"]
    for figure in "prefill_ms", "decode_ms":
        our, their = (min((getattr(turn, figure) for turn in turns), default=0) for turns in (ours, theirs))
        cells += [f"{our:.1f}", f"{their:.1f}", f"{their / our:.2f}x"] if theirs else [f"{our:.1f}", "too slow", ""]
    best = min(ours, key=lambda turn: turn.decode_ms)
    cache_bytes = LAYERS * 2 * KEY_HEADS * (prompt + DECODED // 2) * HEAD_WIDTH * 4
    share = (weight_bytes + cache_bytes) / best.decode_ms / best.read_rate
    return [*cells, f"{share:.0%} of {best.read_rate / 1e6:.0f} GB/s"]


def report(folder: Path, threads: int, precision: str, rounds: int, benchdunnock: Path) -> str:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # so that read_rate uses only its own threads
    body = []
    for name, quantisation in WEIGHTS.items():
        (folder / name).mkdir()
        job = export(Job(Case(name, decoder(quantisation)), folder / name / name, threads, precision, 0), benchdunnock)
        os.sync()  # or writing the file out would take a core from the first turns
        expected = isolated(generate, StrictNcnn, job, [])[1]
        ours: list[list[Times]] = []
        theirs: list[list[Times]] = []
        for _ in range(rounds):
            times, result = isolated(generate, Dunnock, job, PROMPTS)
            check([result], [expected], TOLERANCES[precision])
            ours.append(times)
            if all(len(turn) == len(PROMPTS) for turn in theirs):  # a slow peer gets one turn
                theirs.append(isolated(generate, Ncnn, job, PROMPTS)[0])
        for index, prompt in enumerate(PROMPTS):
            turns = ([times[index] for times in engine if index < len(times)] for engine in (ours, theirs))
            body.append(row(name, prompt, os.path.getsize(job.file("bin")), *turns))
    header = ["case", "prefill ms", "ncnn ms", "ratio", "decode ms", "ncnn ms", "ratio", "memory bandwidth"]
    return table("Qwen3 0.6B's decoder", header, body)
