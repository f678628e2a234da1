"""The results as Markdown."""

import platform
import re
import statistics
from importlib.metadata import version
from pathlib import Path

import dunnock

from .race import Row

TITLES = {"run_ms": "Run time", "start_ms": "Load plus first result", "memory_mb": "Peak memory"}


def describe_setup(peers: list[str], threads: int, precision: str) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    versions = [f"dunnock {dunnock.__version__}", *(f"{peer} {version(peer)}" for peer in peers)]
    return (
        f"{model[1] if model else platform.machine()}, CPU tier {dunnock.get_cpu_tier()}, "
        f"{threads} thread{'s' * (threads != 1)}, {precision}\n{', '.join(versions)}"
    )


def mean_ratio(rows: list[Row], peer: str, figure: str = "run_ms") -> float | None:
    ratios = [ratio for row in rows if (ratio := row.ratio(peer, figure))]
    return statistics.geometric_mean(ratios) if ratios else None


def figure_cell(row: Row, engine: str, figure: str) -> str:
    if engine not in row.figures:
        return "failed" if engine in row.failures else ""
    value = getattr(row.figures[engine], figure)
    return f"{value:.3g}" if value < 100 else f"{value:.0f}"


def ratio_cell(ratio: float | None) -> str:
    return f"{ratio:.2f}x" if ratio else ""


def table(title: str, header: list[str], body: list[list[str]]) -> str:
    rule = ["---" if name in ("case", "layer and inputs") else "--:" for name in header]
    return "\n".join([f"### {title}", "", *(f"| {' | '.join(cells)} |" for cells in [header, rule, *body])])


def figure_table(rows: list[Row], peers: list[str], figure: str) -> str:
    unit = "MB" if figure == "memory_mb" else "ms"
    header, means = ["case", f"dunnock {unit}"], ["**geometric mean**", ""]
    body = [[row.name, figure_cell(row, "dunnock", figure)] for row in rows]
    for peer in peers:
        header += [f"{peer} {unit}", "ratio"]
        means += ["", ratio_cell(mean_ratio(rows, peer, figure))]
        for row, cells in zip(rows, body, strict=True):
            cells += [figure_cell(row, peer, figure), ratio_cell(row.ratio(peer, figure))]
    if any(row.detail for row in rows):
        header.append("layer and inputs")
        means.append("")
        for row, cells in zip(rows, body, strict=True):
            cells.append(row.detail)
    return table(TITLES[figure], header, [*body, means])


def markdown(setup: str, rows: list[Row], peers: list[str], figures: list[str]) -> str:
    parts = [setup.replace("\n", "; ") + ". A ratio is the peer's figure over Dunnock's."]
    parts += [figure_table(rows, peers, figure) for figure in figures]
    new_shapes = [
        [row.name, engine, figure_cell(row, engine, "warm_ms"), ratio_cell(each.run_ms / each.warm_ms)]
        for row in rows
        for engine, each in row.figures.items()
        if each.warm_ms
    ]
    if new_shapes:
        parts.append(table("A new shape on every call", ["case", "engine", "warm ms", "new over warm"], new_shapes))
    if failures := [f"- {row.name}, {engine}: {why}" for row in rows for engine, why in row.failures.items()]:
        parts += ["### Failures", "\n".join(failures)]
    return "\n\n".join(parts)
