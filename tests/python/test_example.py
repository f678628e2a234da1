"""The C++ example and its Python twin, on the sample and on pictures as people make them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

import dunnock

EXAMPLES = Path(__file__).parents[2] / "examples"
BUILD = Path(dunnock.__file__).parents[2]
CPP, PYTHON = [BUILD / "examples/classify"], [sys.executable, EXAMPLES / "classify.py"]
LABELS = (EXAMPLES / "digits/labels.txt").read_text().split()

pytestmark = pytest.mark.skipif(not CPP[0].exists(), reason="needs the module and the example of one CMake build")


def run(program, *arguments):
    return subprocess.run([*program, *arguments], capture_output=True, text=True)


def ranking(program, *arguments):
    result = run(program, *arguments)
    assert result.returncode == 0, result.stderr
    return [(label, float(share.rstrip("%"))) for label, share in map(str.split, result.stdout.splitlines())]


def printed(digit):
    picture = Image.new("L", (300, 220), 235)
    ImageDraw.Draw(picture).text((30, 10), str(digit), fill=20, font=ImageFont.load_default(150))
    return picture


def on_transparent(picture, ink):
    return Image.merge("LA", [Image.new("L", picture.size, ink), picture.point(lambda gray: 255 * (gray < 128))])


FORMS = {
    "light_on_dark.png": ImageOps.invert,
    "tiny.png": lambda picture: picture.resize((24, 18), Image.Resampling.LANCZOS),
    "large.png": lambda picture: picture.resize((1500, 1100)),
    "blue_pen.jpg": lambda picture: ImageOps.colorize(picture, "navy", "ivory"),
    "black_on_transparent.png": lambda picture: on_transparent(picture, 0),
    "white_on_transparent.png": lambda picture: on_transparent(picture, 255),
    "sixteen_bits.png": lambda picture: Image.fromarray(np.asarray(picture, np.uint16) * 257),
}


@pytest.mark.parametrize("program", [CPP, PYTHON], ids=["cpp", "python"])
def test_the_sample_is_a_two(program):
    label, share = ranking(program)[0]
    assert label == "two"
    assert share > 90


@pytest.mark.parametrize("digit", range(10))
def test_a_typeface_that_training_never_saw(digit, tmp_path):
    printed(digit).save(tmp_path / "digit.png")
    assert ranking(CPP, tmp_path / "digit.png")[0][0] == LABELS[digit]


@pytest.mark.parametrize("name", FORMS)
def test_both_programs_read_any_form_of_a_picture_alike(name, tmp_path):
    FORMS[name](printed(3)).save(tmp_path / name)
    cpp, python = (ranking(program, tmp_path / name)[0] for program in (CPP, PYTHON))
    assert cpp[0] == python[0] == "three"
    assert cpp[1] == pytest.approx(python[1], abs=0.5)  # the JPEG decoders differ


@pytest.mark.parametrize("program", [CPP, PYTHON], ids=["cpp", "python"])
def test_a_useless_picture_is_explained(program, tmp_path):
    Image.new("L", (9, 9), 200).save(tmp_path / "empty.png")
    (tmp_path / "text.png").write_text("not a picture")
    for name, cause in [("empty.png", "blank"), ("text.png", "text.png"), ("missing.png", "missing.png")]:
        result = run(program, tmp_path / name)
        assert (result.returncode, result.stdout) == (1, "")
        assert cause in result.stderr
