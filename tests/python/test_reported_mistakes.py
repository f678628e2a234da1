"""The kinds of numbers, files and mistakes that have tripped up ncnn's users, from end to end."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dunnock import Error, Mat
from models import SCALE, f32, graph, run, sample, tagged

EXTREMES = np.concatenate([sign * np.geomspace(1e-3, 3e4, 37) for sign in (-1, 1)]).astype(np.float32)
STEM = "Convolution first 1 1 x y 0=2 1=3 3=2 6=54"


def logistic(x):
    return np.exp(-np.logaddexp(0, -x))


@pytest.mark.parametrize(
    ("layer", "params", "formula"),
    [
        ("TanH", "", np.tanh),
        ("Sigmoid", "", logistic),
        ("Swish", "", lambda x: x * logistic(x)),
        ("Swish", "0=0.3", lambda x: x * logistic(0.3 * x)),
        ("Softplus", "", lambda x: np.logaddexp(x, 0)),
        ("Mish", "", lambda x: np.tanh(np.logaddexp(x, 0)) * x),
        *[(name, "", lambda x: x / (abs(x) + 1)) for name in ("Softsign", "F.softsign", "nn.Softsign")],
        ("ELU", "0=1.5 1=2", lambda x: 2 * (x.clip(min=0) + 1.5 * np.expm1(x.clip(max=0)))),
        ("BinaryOp", "0=6 1=1 2=2", np.square),
        ("BinaryOp", "0=6 1=1 2=3.0", lambda x: x**3),
        ("BinaryOp", "0=1 1=1 2=-4", lambda x: x + 4),
        ("BinaryOp", "0=2 1=1 2=0.7777777777777777777", lambda x: x * 7 / 9),
        ("Clip", "0=-INF 1=6", lambda x: x.clip(max=6)),
    ],
)
def test_functions_hold_far_from_zero(load, layer, params, formula):
    got = run(load(f"{layer} f 1 1 x y {params}"), EXTREMES)
    assert_allclose(got, formula(EXTREMES.astype(np.float64)), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(("rank", "axis"), [(rank, axis) for rank in range(1, 5) for axis in range(-rank, rank)])
def test_glu_halves_any_axis(load, rank, axis):
    x = sample(*(2, 6, 4, 10)[:rank])
    first, second = np.split(x, 2, axis)
    assert_allclose(run(load(f"GLU g 1 1 x y 0={axis}"), x), first * logistic(second), atol=1e-5)


def test_a_norm_does_not_lose_a_flat_image_to_cancellation(load):
    got = run(load("InstanceNorm n 1 1 x y 0=2 1=0.001 2=0"), np.full((2, 61, 47), 987.6))
    assert_allclose(got, 0, atol=1e-2)


def test_a_grey_image_may_lack_its_channel_axis(load):
    net = load("Convolution c 1 1 x y 0=5 1=3 3=2 4=1 6=45", weights=tagged(sample(45)))
    assert_allclose(run(net, sample(9, 14)), run(net, sample(1, 9, 14)), atol=1e-6)


def test_a_fused_bound_may_be_typed_as_an_integer(load):
    assert run(load(f"{SCALE} 9=3 -23310=2,-1,4", weights=tagged([5])), f32(1)) == 4


def test_the_padding_after_fp16_weights_is_skipped(load):
    weights = bytes.fromhex("476b3001") + np.float16(0.5).tobytes() + b"\xff\xff" + f32(3).tobytes()
    assert run(load(f"{SCALE} 1=1", weights=weights), f32(4)) == 5


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\t").replace("\n", "\t\n\n").strip(),
        lambda text: text.replace("inner", "/backbone/stage" * 50),
        lambda text: text.replace(" 99", " 1"),
    ],
)
def test_an_edited_file_gives_the_same_result(net, tmp_path, edit):
    path = tmp_path / "edited.param"
    path.write_bytes(edit(graph("AbsVal a 1 1 x inner", 'Reshape r 1 1 inner y 6="*(0h,0w)"')).encode())
    net.load_param(path)
    assert_array_equal(run(net, sample(3, 2)), abs(sample(6)))


def test_a_blob_may_feed_two_layers_and_any_blob_may_be_fed_or_read(load):
    extractor = load("AbsVal a 1 1 x h", "UnaryOp n 1 1 h y 0=1", "UnaryOp s 1 1 h z 0=4").create_extractor()
    for blob, value, want in (("x", -2, [-2, 4, 2]), ("x", 3, [-3, 9, 3]), ("h", -5, [5, 25, -5])):
        x = f32(value)
        extractor.input(blob, Mat(x))
        assert [extractor.extract(name)[1][0] for name in "yzh"] == want
        assert x == value


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda load: load("Alpha a 1 1 x h", "Beta b 1 1 h y"), ["Alpha", "Beta"]),
        (lambda load: load(STEM, weights=tagged(sample(53))), ["first", "truncated"]),
        (lambda load: run(load(STEM, weights=tagged(sample(54))), sample(11, 11, 3)), ["first", "[11,11,3]"]),
        (lambda load: run(load("ReLU last 1 1 x out"), f32(1), "last"), ["'last'", "'out'"]),
        (lambda load: run(load("Input in2 0 1 mask", "BinaryOp b 2 1 x mask y"), f32(1)), ["'mask'", "not fed"]),
    ],
)
def test_a_mistake_is_explained(load, mistake, words):
    with pytest.raises(Error) as raised:
        mistake(load)
    assert [word for word in words if word not in str(raised.value)] == []
