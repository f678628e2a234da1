"""dunnock.load, and the Model that it gives."""

import copy
import gc
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dunnock
from models import graph, sample, tagged

WEIGHTS = sample(3, 2)
MIX = graph("Convolution conv 1 1 x y 0=3 1=1 6=6")
PIXELS = np.arange(24).reshape(2, 3, 4)
# As pnnx may list them: out of order.
PAIR = """7767517
4 4
Input b 0 1 in1
Input a 0 1 in0
BinaryOp ratio 2 1 in0 in1 out10 0=3
BinaryOp difference 2 1 in0 in1 out2 0=1
"""


def mixed(x):
    return np.einsum("oc,...chw->...ohw", WEIGHTS, np.asarray(x, np.float32))


@pytest.fixture
def save(tmp_path):
    def save(text=MIX, weights=None, name="m"):
        (tmp_path / f"{name}.param").write_text(text)
        (tmp_path / f"{name}.bin").write_bytes(tagged(WEIGHTS) if weights is None else weights)
        return tmp_path / f"{name}.param"

    return save


@pytest.fixture
def model(save):
    return dunnock.load(save(), num_threads=1)


class Shift(dunnock.Layer):
    one_blob_only = True

    def forward(self, bottom, top, opt):
        top.clone_from(np.asarray(bottom) + 1)


def test_files_are_found_by_name_or_folder(save, tmp_path):
    param = save(name="café.ncnn")
    (tmp_path / "café.pnnx.param").write_text("another format")
    (tmp_path / "doubled").write_bytes(tagged(2 * WEIGHTS))
    for source in (param, str(param), tmp_path):
        assert_allclose(dunnock.load(source, backend="auto")(PIXELS), mixed(PIXELS), atol=1e-4)
    assert_allclose(dunnock.load(param, tmp_path / "doubled")(PIXELS), 2 * mixed(PIXELS), atol=1e-4)


def test_a_failed_load_names_the_cause(save, tmp_path):
    with pytest.raises(dunnock.Error, match=r"holds 0 \.param files"):
        dunnock.load(tmp_path)
    with pytest.raises(dunnock.Error, match=r"missing\.param"):
        dunnock.load(tmp_path / "missing.param")
    with pytest.raises(dunnock.Error, match="not 'gpu'"):
        dunnock.load(save(), backend="gpu")
    (tmp_path / "m.bin").unlink()
    with pytest.raises(dunnock.Error, match=r"m\.bin"):
        dunnock.load(tmp_path / "m.param")


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "f2", ">f2", "f8", "g", "?", "u1", "i1", ">u2", "i4", ">i8", "u8"])
def test_any_type_of_number(model, dtype):
    x = PIXELS.astype(dtype)
    assert_allclose(model(x), mixed(x), atol=1e-4)


def test_bfloat16(model):
    x = PIXELS.astype(pytest.importorskip("ml_dtypes").bfloat16)
    assert_allclose(model(x), mixed(x), atol=1e-4)


LAYOUTS = {
    "fortran": np.asfortranarray,
    "reversed": lambda x: x[::-1, :, ::-1],
    "stepped": lambda x: x[:, ::2],
    "broadcast": lambda x: np.broadcast_to(x[:1], x.shape),
    "unaligned": lambda x: np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape),
    "list": np.ndarray.tolist,
    "mat": dunnock.Mat,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(model, layout):
    x = LAYOUTS[layout](sample(2, 3, 4))
    assert_allclose(model(x), mixed(x), atol=1e-5)


@pytest.mark.parametrize("dtype", ["i8", "i4", "u2", "u1", "i1", "f4"])
def test_token_ids_of_any_type(save, dtype):
    embed = dunnock.load(save(graph("Split s 1 1 x a", "Reshape r 1 1 a b 0=-1", "Embed e 1 1 b y 0=2 1=3 3=6")))
    assert_array_equal(embed(np.array([2, 0, 1], dtype)), WEIGHTS[[2, 0, 1]])
    for wrong in (1.5, 2**40, float("nan")):
        with pytest.raises(dunnock.Error, match=f"int32, which cannot hold {wrong}"):
            embed([1, wrong])


def test_no_row_of_tokens_is_dropped(save):
    embed, ids = dunnock.load(save(graph("Split s 1 1 x a", "Embed e 1 1 a y 0=2 1=3 3=6"))), np.array([[2, 0], [1, 1]])
    assert_array_equal(embed(ids, batched=True), WEIGHTS[ids])
    assert_array_equal(embed(ids[:1]), WEIGHTS[ids[0]])
    with pytest.raises(dunnock.Error, match="batched=True"):
        embed(ids)


def test_a_cast_gets_the_type_that_it_was_given(save):
    widen = dunnock.load(save(graph("Cast c 1 1 x y 0=2 1=1"), b""))
    assert_array_equal(widen(np.array([1.5, -2], np.float16)), [1.5, -2])


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (PIXELS * 1j, "input 'x'.*complex"),
        ("photo.png", "input 'x'.*real numbers"),
        (None, "input 'x'.*object"),
        ([[1], [1, 2]], "input 'x'.*inhomogeneous"),
        (np.zeros((1,) * 6), "input 'x'.*6 axes"),
        (np.zeros((2, 0, 4)), "empty"),
        (np.zeros((3, 4, 2)), "conv"),
        (PIXELS[None], "batched=True"),
    ],
)
def test_an_unusable_input_is_explained(model, value, cause):
    with pytest.raises(dunnock.Error, match=cause):
        model(value)


@pytest.mark.parametrize("count", [1, 3])
def test_a_batch_keeps_its_axis(model, count):
    x = sample(count, 2, 3, 4)
    assert model(x, batched=True).shape == (count, 3, 3, 4)
    assert_allclose(model(x, batched=True), mixed(x), atol=1e-5)


def test_inputs_and_outputs_follow_pytorchs_order(save):
    pair = dunnock.load(save(PAIR, b""))
    assert repr(pair) == "<dunnock.Model (in0, in1) -> (out2, out10)>"
    for results in (pair([6.0], [2.0]), pair([6.0], in1=[2.0]), pair(in1=[2.0], in0=[6.0])):
        assert_array_equal(results, [[4], [3]])
    assert pair.run({"in0": [6.0], "in1": [2.0]}) == {"out2": 4, "out10": 3}
    assert pair.run({"in0": [6.0], "in1": [2.0]}, "out10") == {"out10": 3}
    for inputs, named in [([1], {}), ([1, 2, 3], {}), ([1], {"in0": 1}), ([1], {"in2": 1}), ([1, 2], {"in1": 1})]:
        with pytest.raises(TypeError, match=r"takes the inputs \['in0', 'in1'\]"):
            pair(*inputs, **named)


@pytest.mark.parametrize("layer", ["Noop n 1 1 x y", "Reshape r 1 1 x y 0=-1", "ReLU r 1 1 x y"])
def test_a_result_is_the_engines_memory_and_the_callers_to_keep(save, layer):
    model, x = dunnock.load(save(graph(layer), b"")), np.ones((2, 64), np.float32)
    result = model(x)
    assert not result.flags.owndata
    assert not np.shares_memory(result, x)
    model(x + 1)[:] = 7
    del model, x
    gc.collect()
    assert (result == 1).all()


def test_threads_share_a_model(model):
    inputs = [sample(2, size, 5) for size in range(1, 33)]
    with ThreadPoolExecutor(4) as pool:
        for x, y in zip(inputs, pool.map(model, inputs), strict=True):
            assert_allclose(y, mixed(x), atol=1e-5)


def test_a_pickle_runs_in_a_process_that_lacks_the_files(model, tmp_path):
    for file in tmp_path.iterdir():
        file.unlink()
    program = "import pickle, sys; m, x = pickle.load(sys.stdin.buffer); pickle.dump((m(x), m), sys.stdout.buffer)"
    reply = subprocess.check_output([sys.executable, "-c", program], input=pickle.dumps((model, PIXELS)))
    result, returned = pickle.loads(reply)
    for same in (result, returned(PIXELS), copy.copy(model)(PIXELS), copy.deepcopy(model)(PIXELS)):
        assert_array_equal(same, model(PIXELS))


def test_a_pickle_keeps_options_and_custom_layers(save):
    param = save(graph("Shift s 1 1 x y"), b"")
    model = dunnock.load(param, backend="reference", precision="bf16", num_threads=5, layers={"Shift": Shift})
    model = pickle.loads(pickle.dumps(model))
    assert (model.net.opt.backend, model.net.opt.precision, model.net.opt.num_threads) == ("reference", "bf16", 5)
    assert_array_equal(model([1.0, 2.0]), [2, 3])


def test_a_pickle_never_holds_other_weights(model, tmp_path):
    (tmp_path / "m.bin").write_bytes(tagged(2 * WEIGHTS))
    os.utime(tmp_path / "m.bin", (1, 1))  # the clock may not have ticked
    with pytest.raises(dunnock.Error, match=r"m\.bin has been overwritten"):
        pickle.dumps(model)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere multiprocessing does not fork")
def test_a_forked_pool_runs_a_model_whose_threads_have_started(save):
    program = """
import multiprocessing, sys, dunnock, numpy as np
model, x = dunnock.load(sys.argv[1], num_threads=2), np.ones((2, 512, 512))
expected = model(x)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert np.array_equal(pool.apply_async(model, [x]).get(20), expected)
assert np.array_equal(model(x), expected)
"""
    subprocess.run([sys.executable, "-c", program, save()], check=True)
