"""The examples that take a model of the user's, on models whose right answers are plain."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from models import f32, graph, tagged


@pytest.fixture
def run(tmp_path):
    def run(example, layers, weights, *arguments):
        (tmp_path / "m.param").write_text(graph(*layers))
        (tmp_path / "m.bin").write_bytes(weights)
        command = [sys.executable, Path(__file__).parents[2] / "examples" / example, "m.param", "in.png", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "labels.txt").write_text("red\r\ngreen\r\nblué\r\n", encoding="utf-8-sig")
    return run


def test_classify_photo_names_the_strongest_channel(run, tmp_path):
    Image.new("RGB", (30, 20), (120, 0, 255)).save(tmp_path / "in.png")
    layers = ["Pooling p 1 1 x a 0=1 4=1", "InnerProduct i 1 1 a y 0=3 2=9"]
    result = run("classify_photo.py", layers, tagged(np.eye(3)), "labels.txt")
    assert result.stdout.split()[1::2] == ["blué", "red", "green"], result.stderr


def test_detect_draws_the_best_box_of_each_object(run, tmp_path):
    Image.new("L", (320, 160)).save(tmp_path / "in.png")  # doubled, and 160 from the top of the input
    candidates = f32(
        [204, 300, 200, 100, 0.6, 0, 0],
        [200, 300, 200, 100, 0.9, 0, 0],
        [200, 300, 220, 120, 0, 0.5, 0],
        [500, 400, 100, 100, 0.4, 0, 0],
        [500, 200, 50, 50, 0, 0, 0.1],
    )
    layers = ["MemoryData m 0 1 a 0=5 1=7", "Reduction r 1 1 x zero 2=0.0", "BinaryOp add 2 1 a zero y"]
    arguments = "detect.py", layers, candidates.T.tobytes(), "out.png", "--labels", "labels.txt"
    result = run(*arguments)
    expected = ["red: 90% [50, 45, 150, 95]", "green: 50% [45, 40, 155, 100]", "red: 40% [225, 95, 275, 145]"]
    assert result.stdout.splitlines() == expected, result.stderr
    assert np.asarray(Image.open(tmp_path / "out.png"))[95, [140, 200]].any(axis=1).tolist() == [True, False]
    assert "already exists" in run(*arguments).stderr


def test_upscale_restores_the_border_that_a_model_trims(run, tmp_path):
    pixels = np.random.default_rng(1).integers(0, 256, (9, 14, 4), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "in.png")
    layers = ["Crop c 1 1 x a 0=3 1=3 3=-233 4=-233 5=-233 6=3 7=3", "Interp i 1 1 a y 0=1 1=2.0 2=2.0"]
    assert "--border is wrong" in run("upscale.py", layers, b"", "out.png").stderr
    assert run("upscale.py", layers, b"", "out.png", "--border", "3").returncode == 0
    large = np.asarray(Image.open(tmp_path / "out.png"))
    assert large.shape == (18, 28, 4)
    assert (large[..., :3] == pixels[..., :3].repeat(2, 0).repeat(2, 1)).all()
