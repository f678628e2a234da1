"""`dunnock run`: images, arrays, labels and tiles."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from command import dunnock, needs_command, report, write_model
from models import sample, tagged

pytestmark = needs_command


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_model("same", "Noop same 1 1 x y")


def pixels(*shape):
    return np.random.default_rng(3).integers(0, 256, shape, np.uint8)


def output_of(*arguments, model="same.param"):
    dunnock("run", model, *arguments, "-o", "y.npy", "--threads", 1)
    return np.load("y.npy")


def read_image(path):
    with Image.open(path) as image:
        return np.array(image).astype(int)


def planes(image):
    return np.array(image).transpose(2, 0, 1)


@pytest.mark.parametrize(
    ("mode", "name"),
    [(mode, "x.png") for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]]
    + [(mode, "x.jpg") for mode in ["L", "RGB", "CMYK"]],
)
def test_images_read_as_in_pillow(mode, name):
    Image.fromarray(pixels(11, 14, 4)).convert("RGB" if mode == "P" else "RGBA").convert(mode).save(name)
    with Image.open(name) as image:
        expected = planes(image.convert("RGBA"))
    rounding = 1 if name == "x.jpg" else 0
    np.testing.assert_allclose(output_of(name), expected[:3], atol=rounding)
    np.testing.assert_allclose(output_of(name, "--pixel", "rgba"), expected, atol=rounding)


def test_sixteen_bits_are_scaled():
    values = np.random.default_rng(0).integers(0, 65536, (5, 7), np.uint16)
    Image.fromarray(values).save("x.png")
    np.testing.assert_array_equal(output_of("x.png", "--pixel", "gray")[0], np.round(values / 257))


@pytest.mark.parametrize("name", ["x.png", "x.jpg"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_undone(name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(pixels(9, 13, 3)).save(name, exif=exif)
    with Image.open(name) as image:
        np.testing.assert_allclose(output_of(name), planes(ImageOps.exif_transpose(image)), atol=1)


@pytest.mark.parametrize("name", ["x.png", "x.jpg", "x.npy"])
def test_a_file_cut_short_is_refused(name):
    np.save("x.npy", sample(4000)) if name == "x.npy" else Image.fromarray(pixels(64, 64, 3)).save(name)
    whole = Path(name).read_bytes()
    for size in [7, 20, len(whole) // 2]:
        Path(name).write_bytes(whole[:size])
        assert name in dunnock("run", "same.param", name, status=1).stderr


def test_preprocessing_and_its_inverse():
    image = pixels(6, 8, 3)
    Image.fromarray(image).save("x.png")
    flags = ["--pixel", "bgr", "--mean", "10,20,30", "--norm", "1/255,0.5,2"]
    expected = (image[..., ::-1] - [10, 20, 30]) * [1 / 255, 0.5, 2]
    np.testing.assert_allclose(output_of("x.png", *flags), planes(expected), rtol=1e-5, atol=1e-6)
    assert output_of("x.png", "--size", "5x3").shape == (3, 3, 5)
    dunnock("run", "same.param", "x.png", *flags, "-o", "y.png")
    np.testing.assert_array_equal(read_image("y.png"), image)
    dunnock("run", "same.param", "x.png", "--range", "255,0", "-o", "y.png")
    np.testing.assert_array_equal(read_image("y.png"), 255 - image)


def test_alpha_passes_a_model_that_has_none():
    Image.fromarray(pixels(6, 8, 4)).save("x.png")
    dunnock("run", "same.param", "x.png", "-o", "y.png")
    np.testing.assert_array_equal(read_image("y.png"), pixels(6, 8, 4))
    dunnock("run", "same.param", "x.png", "-o", "y.jpg")
    assert read_image("y.jpg").shape == (6, 8, 3)


def test_the_graph_gives_the_size_and_the_channels():
    Image.fromarray(pixels(6, 8, 3)).save("x.png")
    Path("sized.param").write_text("7767517\n2 2\nInput in 0 1 x 0=5 1=4 2=1\nNoop same 1 1 x y\n")
    assert output_of("x.png", model="sized.param").shape == (1, 4, 5)
    grey = write_model("grey", "Convolution c 1 1 x y 0=2 1=1 6=2", weights=tagged([1, 2]))
    assert output_of("x.png", model=grey).shape == (2, 6, 8)
    # Sizes that the first layer cannot take are ignored.
    Path(grey).write_text(Path(grey).read_text().replace("0 1 x", "0 1 x 0=1 1=12 2=12"))
    assert output_of("x.png", model=grey).shape == (2, 6, 8)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f4", "i1", "i2", "i4", ">i8", "u1", "u2", "u4", "u8", "?"])
def test_array_types_and_orders(dtype):
    array = (pixels(2, 3, 4).astype(int) - (128 if "i" in dtype or "f" in dtype else 0)).astype(dtype)
    for stored in [array[None], np.asfortranarray(array)]:
        np.save("x.npy", stored)
        np.testing.assert_array_equal(output_of("x.npy"), array.astype(np.float32), strict=True)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros(3, complex), "dtype"),
        (np.array(["a"]), "dtype"),
        (np.zeros(3, [("a", "f4")]), "named fields"),
        (np.zeros((0, 3)), "empty"),
        (np.zeros((2,) * 6), "too many axes"),
    ],
)
def test_other_arrays_are_refused(array, message):
    np.save("x.npy", array)
    assert message in dunnock("run", "same.param", "x.npy", status=1).stderr


def test_a_batch_of_arrays():
    np.save("x.npy", sample(3, 1, 4, 5))
    model = write_model("m", "Convolution c 1 1 x y 0=1 1=1 6=1", weights=tagged([2]))
    np.testing.assert_array_equal(output_of("x.npy", model=model), 2 * sample(3, 1, 4, 5))


def test_tokens_with_several_inputs_and_outputs():
    lines = ["Input other 0 1 mask", "Embed e 1 1 x y 0=2 1=5 3=10", "UnaryOp neg 1 1 mask z 0=1"]
    model = write_model("m", *lines, weights=tagged(sample(10)))
    np.save("ids.npy", [[4, 0, 2]])
    np.save("mask.npy", [[1, 1, 0]])
    dunnock("run", model, "mask=mask.npy", "ids.npy", "-o", "z=z.npy", "-o", "y.npy")
    np.testing.assert_array_equal(np.load("y.npy"), sample(5, 2)[[4, 0, 2]])
    np.testing.assert_array_equal(np.load("z.npy"), np.float32([-1, -1, 0]), strict=True)
    outputs = report("run", model, "ids.npy", "mask.npy")["outputs"]
    assert [(output["name"], output["shape"]) for output in outputs] == [("y", [3, 2]), ("z", [3])]
    assert "mask" in dunnock("run", model, "ids.npy", status=1).stderr


@pytest.mark.parametrize(
    "text",
    ["café\nb b\nñ\n", "café\r\nb b\r\nñ", "\ufeffcafé\nb b\nñ\n", "\ncafé \n\n\tb b\nñ\n\n", "café\rb b\rñ\r"],
)
def test_labels(text):
    np.save("x.npy", [2.0, 1.0, 3.0])
    Path("labels.txt").write_bytes(text.encode())
    top = report("run", "same.param", "x.npy", "--labels", "labels.txt", "--softmax")["outputs"][0]["top"]
    assert [(entry["index"], entry["label"]) for entry in top] == [(2, "ñ"), (0, "café"), (1, "b b")]
    assert [entry["score"] for entry in top] == pytest.approx(np.exp([3, 2, 1]) / np.exp([3, 2, 1]).sum())


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"a\nb\n", "2 labels"), ("a\nb\nc".encode("utf-16"), "UTF-8"), ("a\nb\né".encode("cp1252"), "UTF-8")],
)
def test_wrong_labels_are_refused(content, message):
    np.save("x.npy", [2.0, 1.0, 3.0])
    Path("labels.txt").write_bytes(content)
    assert message in dunnock("run", "same.param", "x.npy", "--labels", "labels.txt", status=1).stderr


UPSCALERS = {
    "padded": ["Convolution a 1 1 x a 0=3 1=3 4=1 6=81", "Convolution b 1 1 a b 0=3 1=3 4=1 6=81"],
    "cropping": ["Convolution a 1 1 x a 0=3 1=3 6=81", "Convolution b 1 1 a b 0=3 1=3 6=81"],
    "strided": [
        "Convolution a 1 1 x a 0=3 1=3 3=3 6=81",
        "Convolution c 1 1 a c 0=3 1=3 4=1 6=81",
        "Interp i 1 1 c b 0=1 1=3.0 2=3.0",
    ],
}


@pytest.mark.parametrize("kind", UPSCALERS)
@pytest.mark.parametrize(("size", "tile"), [((61, 47), 20), ((30, 100), 33), ((1, 50), 17)])
def test_tiles_match_a_whole_run(kind, size, tile):
    weights = 2 * tagged(np.abs(sample(81)) / 20)
    model = write_model("m", *UPSCALERS[kind], "Interp up 1 1 b y 0=1 1=2.0 2=2.0", weights=weights)
    Image.fromarray(pixels(*size, 3)).save("x.png")
    tiles = ["--tile", tile, "--overlap", 4]
    dunnock("run", model, "x.png", "-o", "whole.png", "--threads", 1)
    dunnock("run", model, "x.png", "-o", "tiled.png", "--threads", 1, *tiles)
    assert read_image("whole.png").shape == (2 * size[0], 2 * size[1], 3)
    np.testing.assert_allclose(read_image("tiled.png"), read_image("whole.png"), atol=1)
    if size[0] > 1:
        np.testing.assert_allclose(output_of("x.png", *tiles, model=model), output_of("x.png", model=model), atol=0.01)


def test_a_cropping_model_keeps_the_picture_in_place():
    centre = np.einsum("oi,yx->oiyx", np.eye(3), np.pad([[1]], 2))
    model = write_model("m", "Convolution a 1 1 x y 0=3 1=5 6=225", weights=tagged(centre))
    Image.fromarray(pixels(40, 50, 3)).save("x.png")
    dunnock("run", model, "x.png", "-o", "y.png", "--tile", 16, "--overlap", 0, "--threads", 1)
    np.testing.assert_array_equal(read_image("y.png"), pixels(40, 50, 3))


def test_models_that_tile_badly_are_pointed_out():
    Image.fromarray(pixels(60, 60, 3)).save("x.png")
    arguments = ["x.png", "-o", "y.png", "--tile", 40, "--threads", 1]
    pooled = write_model("pooled", "Pooling p 1 1 x y 4=1")
    assert "grows with it" in dunnock("run", pooled, *arguments, status=2).stderr
    gated = write_model("gated", "Split s 1 2 x a b", "Pooling mean 1 1 a m 0=1 4=1", "BinaryOp mul 2 1 b m y 0=2")
    assert "layer 'mean'" in dunnock("run", gated, *arguments).stderr
    assert "at least 33" in dunnock("run", "same.param", "x.png", "-o", "y.png", "--tile", 32, status=2).stderr
