"""The `llm` suite: prefill and decode of a language model's decoder, with the architecture of Qwen3 0.6B."""

import os
import statistics
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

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


def generate(kind: type[NetEngine], job: Job, prompt: int, decoded: int) -> tuple[float, float, Array]:
    """The time of the prefill, the median time of the tokens after it, and the last result."""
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

    timed(0, 2)
    outputs.clear()
    prefill = timed(0, prompt)
    return prefill, statistics.median(timed(prompt + i, 1) for i in range(decoded)), np.array(outputs[-1])


def read_rate(threads: int) -> float:
    """The bytes that the threads can read from memory in a millisecond."""
    parts = [np.ones((4, (256 << 20) // 16), np.float32) for _ in range(threads)]
    with ThreadPoolExecutor(threads) as pool:
        best = min(milliseconds(lambda: list(pool.map(np.max, parts))) for _ in range(5))
    return sum(part.nbytes for part in parts) / best


def report(folder: Path, threads: int, precision: str, rounds: int, benchdunnock: Path) -> str:
    rate, body = isolated(read_rate, threads), []
    for name, quantisation in WEIGHTS.items():
        (folder / name).mkdir()
        job = export(Job(Case(name, decoder(quantisation)), folder / name / name, threads, precision, 0), benchdunnock)
        check(
            [isolated(generate, Dunnock, job, 4, 2)[2]],
            [isolated(generate, StrictNcnn, job, 4, 2)[2]],
            TOLERANCES[precision],
        )
        for prompt in PROMPTS:
            turns = [
                [isolated(generate, kind, job, prompt, DECODED)[:2] for kind in (Dunnock, Ncnn)] for _ in range(rounds)
            ]
            ours, theirs = np.min(turns, axis=0)
            cache_bytes = LAYERS * 2 * KEY_HEADS * (prompt + DECODED // 2) * HEAD_WIDTH * 4
            share = (os.path.getsize(job.file("bin")) + cache_bytes) / ours[1] / rate
            cells = [
                cell for a, b in zip(ours, theirs, strict=True) for cell in (f"{a:.1f}", f"{b:.1f}", f"{b / a:.2f}x")
            ]
            body.append([f"{name}, {prompt} tokens", *cells, f"{share:.0%}"])
    header = ["case", "prefill ms", "ncnn ms", "ratio", "decode ms", "ncnn ms", "ratio", f"of {rate / 1e6:.0f} GB/s"]
    return table("Qwen3 0.6B's decoder", header, body)
