"""The ratios of run time as an SVG bar chart."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from .race import Row
from .report import mean_ratio

# Middle tones on no background, which read on light and dark pages alike.
INK = "#7d8590"
COLOURS = {"ncnn": "#2f81f7", "onnxruntime": "#db6d28", "openvino": "#2ea043"}


def draw(path: Path, setup: str, rows: list[Row], peers: list[str]) -> None:
    figure = Figure(figsize=(8, 1.6 + len(rows) * (0.12 + 0.12 * len(peers))), layout="constrained")
    axes = figure.subplots()
    thickness = 0.8 / len(peers)
    for slot, peer in enumerate(peers):
        ratios = {place: ratio for place, row in enumerate(rows) if (ratio := row.ratio(peer))}
        if ratios:
            places = [place - 0.4 + (slot + 0.5) * thickness for place in ratios]
            label = f"against {peer}: mean {mean_ratio(rows, peer):.2f}x"
            bars = axes.barh(places, list(ratios.values()), thickness, color=COLOURS[peer], label=label)
            axes.bar_label(bars, fmt="%.2f", padding=2, fontsize=7, color=INK)
    axes.axvline(1, color=INK, linewidth=1, linestyle="--")
    axes.set_yticks(range(len(rows)), [row.name for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlabel("Dunnock's speed, as a multiple of the peer's", color=INK)
    axes.set_title(setup, fontsize=9, color=INK)
    axes.tick_params(colors=INK, length=0)
    axes.set_frame_on(False)
    figure.legend(loc="outside lower center", ncols=len(peers), frameon=False, labelcolor=INK, fontsize=9)
    # Text stays text, which keeps the file small.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "dunnock"}):
        figure.savefig(path, format="svg", transparent=True, metadata={"Date": None})
