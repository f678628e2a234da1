"""The side-by-side benchmarks. Nothing here depends on how long anything takes."""

import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from benchmark.compare import images, layers, llm
from benchmark.compare.isolate import Failure, isolated
from benchmark.compare.measure import Figures
from benchmark.compare.race import Row, check
from benchmark.compare.report import markdown

from test_benchmark import pytestmark as pytestmark  # these too need the benchmark

ROOT = Path(__file__).parents[2]


def compare(folder, *arguments):
    """Runs one short round, and returns the Markdown and the cases of the JSON."""
    options = ["--threads", "1", "--rounds", "1", "--seconds", "0", "--json", folder / "figures.json"]
    command = [sys.executable, "-m", "benchmark.compare", *arguments, *options]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stdout + done.stderr
    cases = {case["name"]: case for case in json.loads((folder / "figures.json").read_text())["cases"]}
    assert not any(case["failures"] for case in cases.values()), done.stdout
    return done.stdout, cases


def test_every_layer_type_has_a_case_or_a_reason():
    documented = set(re.findall(r"^- \[(\w+)\]", (ROOT / "docs/layers.md").read_text(), re.MULTILINE))
    assert {case.name.split("-")[0] for case in layers.cases()} == documented - layers.LEFT_OUT.keys()
    assert layers.LEFT_OUT.keys() <= documented


def test_layers_agree_with_ncnn(tmp_path):
    text, cases = compare(tmp_path, "layers", "ReLU*", "Slice", "Embed")
    assert list(cases) == ["Embed", "ReLU", "ReLU-2", "ReLU-3", "Slice"]
    assert re.search(r"^\| ReLU-2 \| [\d.]+ \| [\d.]+ \| [\d.]+x \| `ReLU` 32x160x160 \|$", text, re.MULTILINE)


def test_each_way_of_calling_agrees_with_ncnn(tmp_path):
    text, cases = compare(tmp_path, "workloads", "text_lines", "perceptron_batch_8", "classifier_4_callers")
    assert all(list(case["figures"]) == ["dunnock", "ncnn"] for case in cases.values())
    assert "| text_lines | ncnn |" in text.split("A new shape on every call")[1]


def test_models_give_tables_and_a_chart(tmp_path):
    pytest.importorskip("matplotlib")
    chart = tmp_path / "chart.svg"
    text, cases = compare(tmp_path, "models", "squeezenet*", "--peer", "ncnn", "--chart", chart)
    assert re.findall("### (.*)", text) == ["Run time", "Load plus first result", "Peak memory"]
    figures = cases["squeezenet_int8"]["figures"]
    ratio = figures["ncnn"]["run_ms"] / figures["dunnock"]["run_ms"]
    assert {"squeezenet_int8", f"{ratio:.2f}"} <= set(ElementTree.parse(chart).getroot().itertext())


@pytest.mark.parametrize("peer", ["onnxruntime", "openvino"])
def test_onnx_peers_agree_with_ncnn(tmp_path, peer):
    if find_spec(peer) is None:
        pytest.skip(f"needs {peer}")
    _, cases = compare(tmp_path, "models", "mobilenet_v3", "shufflenet_v2", "--peer", peer)
    assert [list(case["figures"]) for case in cases.values()] == [["dunnock", peer]] * 2


@pytest.mark.parametrize("found", [[1.0, 2.01], [1.0, np.nan], [1.0, 2.0, 3.0]])
def test_a_wrong_result_is_caught(found):
    expected = [np.array([1.0, 2.0])]
    check([np.array([1.0, 2.0005])], expected, 1e-3)
    with pytest.raises(Failure, match="wrong result"):
        check([np.array(found)], expected, 1e-3)


def test_a_dead_process_is_a_failure():
    with pytest.raises(Failure, match="crashed"):
        isolated(os._exit, 1)


def test_a_failed_peer_is_listed_and_left_out_of_the_mean():
    def timed(name, ncnn_ms):
        return Row(name, figures={"dunnock": Figures(1, 1, 1), "ncnn": Figures(ncnn_ms, 1, 1)})

    crashed = Row("c", figures={"dunnock": Figures(1, 1, 1)}, failures={"ncnn": "crashed"})
    lines = markdown("", [timed("a", 2), timed("b", 8), crashed], ["ncnn"], ["run_ms"]).splitlines()
    assert {"| c | 1 | failed |  |", "| **geometric mean** |  |  | 4.00x |", "- c, ncnn: crashed"} <= set(lines)


def test_decode_is_set_against_the_bandwidth_of_its_own_turn():
    cache_bytes = 28 * 2 * 8 * 40 * 128 * 4
    ours = [llm.Times(30, 25, 90e6), llm.Times(40, 20, 50e6)]
    cells = llm.row("fp16", 32, 800_000_000 - cache_bytes, ours, [llm.Times(60, 30, 1)])
    assert cells == ["fp16, 32 tokens", "30.0", "60.0", "2.00x", "20.0", "30.0", "1.50x", "80% of 50 GB/s"]
    assert llm.row("fp16", 32, 1, ours, [])[1:4] == ["30.0", "too slow", ""]


def test_both_sides_of_each_image_case_give_the_same_values():
    for pair in [images.letterbox_pair(160, 120, 96, camera, 1) for camera in (False, True)] + [*images.pixel_pairs()]:
        check(images.values(pair.ours), images.values(pair.theirs), pair.tolerance)
