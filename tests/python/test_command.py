"""The `dunnock` command as a whole, and its subcommands info, devices, profile and compare."""

import itertools
import json
import os
import signal
import subprocess

import numpy as np
import pytest

from command import COMMAND, DIGITS, dunnock, needs_command, report, write_model
from models import f32, sample, tagged

pytestmark = needs_command


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def convolution(name="m", scale=1.0):
    lines = [
        "Convolution conv 1 1 x a 0=4 1=3 5=1 6=108",
        "ReLU relu 1 1 a b",
        f"BinaryOp mul 1 1 b c 0=2 1=1 2={scale}",
    ]
    return write_model(name, *lines, "Sigmoid last 1 1 c y", weights=tagged(sample(108)) + sample(4).tobytes())


@pytest.mark.parametrize("subcommand", ["run", "info", "devices", "profile", "compare"])
def test_help(subcommand):
    assert subcommand in dunnock("--help").stdout
    assert "--json" in dunnock(subcommand, "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "Subcommands"),
        (["walk"], 2, "walk"),
        (["info"], 2, "MODEL"),
        (["info", "absent.param"], 1, "absent.param"),
        (["info", "m.param", "--bin", "absent.bin"], 1, "absent.bin"),
        (["info", "m.param", "--shape", "3,0,8"], 2, "--shape"),
        (["info", "m.param", "--shape", "8,8,3"], 1, "channels last"),
        (["info", "m.param", "--shape", "3,8,8", "--shape", "4"], 2, "one shape for each input"),
        (["profile", "m.param"], 2, "--shape"),
        (["run", "m.param", "x.npy", "--mean", "a"], 2, "--mean"),
        (["run", "m.param", "x.npy", "--mean", "1"], 2, "for images"),
        (["run", "m.param", "x.npy", "x.npy"], 2, "too many"),
        (["run", "m.param", "z=x.npy"], 2, "inputs are 'x'"),
        (["run", "m.param", "m.bin"], 1, "expected a PNG"),
        (["run", "m.param", "x.npy", "-o", "y.gif"], 2, "must end in"),
        (["run", "m.param", "x.npy", "-o", "absent/y.npy"], 1, "cannot write"),
        (["run", "m.param", "x.npy", "-o", "y.npy", "-o", "a=./y.npy"], 2, "two outputs"),
    ],
)
def test_mistakes_are_named(arguments, status, message):
    convolution()
    np.save("x.npy", sample(3, 8, 8))
    result = dunnock(*arguments, status=status)
    assert message in result.stderr
    assert result.stdout == ""
    assert sorted(os.listdir()) == ["m.bin", "m.param", "x.npy"]


def test_finds_the_weights():
    expected = report("info", convolution())
    assert report("info", "m") == report("info", "m.bin") == expected
    os.rename("m.bin", "other.weights")
    assert "m.bin" in dunnock("info", "m.param", status=1).stderr
    assert report("info", "m.param", "--bin", "other.weights") == expected


def test_never_writes_over_an_input(tmp_path):
    convolution()
    np.save("x.npy", sample(3, 8, 8))
    os.symlink("x.npy", "soft.npy")
    os.link("m.bin", "hard.npy")
    os.symlink(".", "here")
    before = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    for output in ["x.npy", "./x.npy", tmp_path / "x.npy", "here/x.npy", "soft.npy", "hard.npy"]:
        assert "would replace" in dunnock("run", "m.param", "x=x.npy", "-o", output, status=2).stderr
    assert "would replace" in dunnock("profile", "m.param", "x.npy", "--trace", "m.param", status=2).stderr
    assert {path: path.read_bytes() for path in tmp_path.glob("*.*")} == before


def test_a_failed_run_keeps_the_old_output(tmp_path):
    np.save("x.npy", sample(5, 8, 8))
    (tmp_path / "y.npy").write_text("old")
    dunnock("run", convolution(), "x.npy", "-o", "y.npy", status=1)
    assert (tmp_path / "y.npy").read_text() == "old"
    assert sorted(os.listdir()) == ["m.bin", "m.param", "x.npy", "y.npy"]


def test_progress_shows_on_a_terminal_and_an_interruption_leaves_nothing():
    ours, theirs = os.openpty()
    arguments = ["profile", convolution(), "--shape", "3,256,256", "--loops", "1000000", "--trace", "t.json"]
    with subprocess.Popen([COMMAND, *arguments, "--threads", "1"], stderr=theirs) as process:
        os.close(theirs)
        shown = os.read(ours, 100)
        process.terminate()
    os.close(ours)
    assert b"profiling [" in shown
    assert process.returncode == -signal.SIGTERM
    assert sorted(os.listdir()) == ["m.bin", "m.param"]


def test_devices():
    devices = report("devices")
    assert devices["best"] in ("cpu", "cuda", "vulkan")
    assert f"tier {devices['cpu']['tier']}," in dunnock("devices").stdout


def test_info_counts():
    info = report("info", convolution(), "--shape", "[1,3,10,12]")
    assert info["inputs"] == [{"name": "x", "shape": [3, 10, 12], "type": "float32"}]
    assert info["outputs"] == [{"name": "y", "shape": [4, 8, 10], "type": "float32"}]
    assert (info["parameters"], info["weight_bytes"], info["macs"]) == (112, 452, 108 * 80)
    assert info["run_bytes"] >= 4 * 4 * 80
    assert [layer["parameters"] for layer in info["layers"]] == [0, 112, 0, 0, 0]
    assert report("info", "m.param")["macs"] is None
    assert "x [3,?,?]" in dunnock("info", "m.param", "--layers").stdout


def test_info_counts_block_weights():
    gemm = "Gemm g 1 1 x y 3=1 5=1 6=1 8=2 9=32 10=-1 18=400"
    info = report("info", write_model("m", gemm, weights=bytes(32) + f32(1, 1).tobytes()))
    assert info["parameters_by_type"] == {"int4": 64, "float32": 2}


def test_info_runs_nothing():
    assert report("info", convolution(), "--shape", "3,20002,20002")["macs"] == 108 * 20000**2


def test_profile_and_trace(tmp_path):
    profile = report("profile", convolution(), "--shape", "3,34,34", "--loops", 3, "--trace", "t.json")
    steps = profile["steps"]
    (fused,) = (step for step in steps if step["macs"])
    assert fused["layers"][:2] == ["conv", "relu"]
    assert fused["macs"] == 108 * 32 * 32
    assert fused["share_of_peak"] >= 0.999 * fused["macs"] / fused["median_ms"] / 1e6 / profile["peak_gmacs"]["float"]
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    assert [event["args"] for event in events] == steps
    assert [event["dur"] for event in events] == pytest.approx([1000 * step["median_ms"] for step in steps], abs=0.002)
    assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in itertools.pairwise(events))
    assert "of peak" in dunnock("profile", DIGITS, "--shape", "1,16,16", "--loops", 1).stdout


def test_profile_sets_int8_layers_against_the_int8_peak():
    model = write_model("m", "Convolution c 1 1 x y 0=1 1=1 6=2 8=1", weights=tagged([1, 1]) + f32(127, 20).tobytes())
    assert list(report("profile", model, "--shape", "2,8,8", "--loops", 1)["peak_gmacs"]) == ["int8"]


def test_compare_with_the_reference():
    result = report("compare", convolution(), "--shape", "3,9,9")
    assert result["matches"]
    assert [blob["layer"] for blob in result["blobs"]] == ["conv", "relu", "mul", "last"]
    assert [blob["blob"] for blob in result["outputs"]] == ["y"]
    assert "on reference" in dunnock("compare", "m.param", "--shape", "3,9,9").stdout


def test_compare_names_the_first_divergence():
    arguments = ["compare", convolution("a", 1.25), "--base", convolution("b"), "--shape", "3,9,9"]
    first = report(*arguments, status=3)["first_divergent"]
    assert (first["layer"], first["error"]) == ("mul", pytest.approx(0.25))
    assert "First to diverge: layer 'mul'" in dunnock(*arguments, status=3).stdout
    assert report(*arguments, "--tolerance", 0.3)["matches"]


def test_compare_names_the_first_non_finite_layer():
    model = write_model(
        "m", "AbsVal abs 1 1 x a", "UnaryOp neg 1 1 a b 0=1", "UnaryOp root 1 1 b c 0=5", "Noop n 1 1 c y"
    )
    first = report("compare", model, "--shape", 6, status=3)["first_non_finite"]
    assert (first["layer"], first["non_finite"], first["base_non_finite"]) == ("root", 6, 6)


def test_compare_allows_for_int8():
    weights = tagged([1.0, 0.33])
    base = write_model("float", "InnerProduct fc 1 1 x y 0=1 2=2", weights=weights)
    int8 = write_model("int8", "InnerProduct fc 1 1 x y 0=1 2=2 8=1", weights=weights + f32(127, 20).tobytes())
    np.save("x.npy", [0.52, 0.52])
    result = report("compare", int8, "x.npy", "--base", base)
    assert result["outputs"][0]["error"] == pytest.approx(1 - (127 + 42) * 10 / (127 * 20) / (1.33 * 0.52), rel=1e-3)
    assert result["tolerance"] == 0.1


def test_compare_takes_minus_infinity_for_a_mask():
    np.save("x.npy", [0, 1, 2])
    assert report("compare", write_model("m", "UnaryOp log 1 1 x a 0=8", "Softmax s 1 1 a y"), "x.npy")["matches"]
