"""`dunnock optimize` keeps a model's results, in Dunnock and in the ncnn wheel, and loses nothing."""

import numpy as np
import pytest

from command import report
from editing import assert_same_results, command, lines_of, needs_command, save
from foldable_graphs import RandomGraph
from models import f32, graph, sample, tagged

pytestmark = needs_command

X = sample(2, 3, 3)
CONV, CONV_WEIGHTS = "Convolution conv 1 1 x a 0=2 1=1 6=4", tagged([1, 2, -3, 0.1])
NORM, NORM_WEIGHTS = "BatchNorm norm 1 1 a b 0=2 1=0.001", f32(2, 3, 0.1, 0.2, 1, 4, -1, 1).tobytes()
FLOAT16, INT8 = b"\x47\x6b\x30\x01", b"\x38\x4b\x0d\x00"


class Optimised:
    def __init__(self, folder, text, weights, *flags):
        self.source, self.path = save(folder / "in.param", text, weights), folder / "out.param"
        self.report = report("optimize", self.source, "-o", self.path, *flags)
        self.lines, self.weights = lines_of(self.path), self.path.with_suffix(".bin").read_bytes()
        self.types = [line[0] for line in self.lines[1:]]

    def check(self, x=X, **options):
        assert_same_results(self.source, self.path, x, **options)
        return self


@pytest.fixture
def optimise(tmp_path):
    return lambda *lines, weights=b"", flags=(): Optimised(tmp_path, graph(*lines), weights, *flags)


def test_random_graphs_keep_their_results(tmp_path):
    rules = set()
    for seed in range(120):
        model = RandomGraph(seed, steps=24)
        result = Optimised(tmp_path, model.text(), model.weights).check(model.x)
        rules |= {rewrite["rule"] for rewrite in result.report["rewrites"]}
    assert len(rules) == 9


def test_a_chain_becomes_one_layer_with_the_last_name(optimise):
    result = optimise(CONV, NORM, "ReLU relu 1 1 b c 31=3", "Dropout drop 1 1 c y", weights=CONV_WEIGHTS + NORM_WEIGHTS)
    assert [" ".join(line) for line in result.check().lines[1:]] == [
        "Convolution conv 1 1 x y 0=2 1=1 6=4 5=1 9=1 31=3"
    ]
    assert result.report["before"] == {"layers": 5, "weight_bytes": 52}
    assert result.report["after"] == {"layers": 2, "weight_bytes": len(result.weights)}


def test_a_kept_blob_stays(optimise):
    result = optimise(CONV, NORM, "ReLU r 1 1 b y", weights=CONV_WEIGHTS + NORM_WEIGHTS, flags=["--keep", "b"])
    assert result.check(inner=["b"]).types == ["Convolution", "ReLU"]


def test_outputs_keep_their_order(optimise):
    lines = ["Split s 1 2 x p q", CONV.replace(" x ", " p "), "TanH t 1 1 q first", "ReLU r 1 1 a second"]
    optimise(*lines, weights=CONV_WEIGHTS).check()


@pytest.mark.parametrize(
    "line",
    [
        "Clip c 1 1 a y 0=0 1=6",  # to ncnn, the int 6 is a float near 0
        "ReLU r 1 1 a y 0=0.1234567890",  # and this is 0.87554
        "BinaryOp b 1 1 a y 0=2 1=1 2=3",
        "BinaryOp b 1 1 a y 0=2 1=1 2=2e38",  # the weights would overflow
        "ReLU r 1 1 a a",  # the name a means the first blob
    ],
)
def test_what_cannot_be_folded_faithfully_is_left(optimise, line):
    result = optimise(CONV, line, weights=CONV_WEIGHTS)
    assert (result.lines, result.weights) == (lines_of(result.source), CONV_WEIGHTS)


@pytest.mark.parametrize(("declared", "shape", "layers"), [("", (2, 2), 2), ("0=2 1=2", (2, 2), 2), ("0=2", (2,), 1)])
def test_a_norm_folds_into_an_inner_product_only_of_a_vector(tmp_path, declared, shape, layers):
    text = graph("InnerProduct fc 1 1 x a 0=2 2=4", NORM).replace("0 1 x", f"0 1 x {declared}")
    assert len(Optimised(tmp_path, text, CONV_WEIGHTS + NORM_WEIGHTS).check(sample(*shape)).types) == layers


@pytest.mark.parametrize("code", range(19))
@pytest.mark.parametrize("inputs", ["x k", "k x"])
def test_a_scalar_moves_into_each_operation(optimise, code, inputs):
    result = optimise("MemoryData k 0 1 k 0=1", f"BinaryOp op 2 1 {inputs} y 0={code}", weights=f32(1.7).tobytes())
    assert result.check(np.abs(X) + 0.1).types == ["BinaryOp"]


def test_a_shared_scalar_goes_with_its_last_reader(optimise):
    lines = ["MemoryData k 0 1 k 0=1", "Split s 1 2 k p q", "BinaryOp a 2 1 x p a 0=4", "BinaryOp b 2 1 q a y 0=1"]
    assert optimise(*lines, weights=f32(0.3).tobytes()).check().types == ["BinaryOp", "BinaryOp"]


@pytest.mark.parametrize("activation", ["ReLU", "Sigmoid", "Mish", "HardSwish", "Clip"])
def test_an_int8_layer_takes_an_activation_but_no_norm(optimise, activation):
    weights = INT8 + bytes([127, 3, 200, 90]) + f32(100, 50, 40).tobytes()
    assert optimise(CONV + " 8=2", f"{activation} f 1 1 a y", weights=weights).check().types == ["Convolution"]
    assert optimise(CONV + " 8=2", NORM, weights=weights + NORM_WEIGHTS).weights == weights + NORM_WEIGHTS


def test_every_parameter_keeps_its_spelling(optimise):
    result = optimise(
        "Einsum e 1 1 x a -23300=8,105,106,107,45,62,105,106,107 31=7",
        "SELU s 1 1 a b 0=1.50 1=2 20=unused,text",
        'Reshape r 1 1 b c 6="*(0w,0h),0c" 12=233 -23330=4,2,9,2,1',
        'Mine custom 1 1 c y 0=1 1=1.0 2=1e0 3=4, 4=1.0,2 -23305=2,1,2.0 6="a  b" 7="" -23308=0 31=128',
    )
    assert result.lines == lines_of(result.source)
    assert '6="a  b"' in result.path.read_text()


def test_windows_text_reads_as_clean_text(tmp_path):
    text = graph(CONV, 'Reshape é 1 1 a y 6="-1,0c"')
    clean = Optimised(tmp_path, text, CONV_WEIGHTS).path.read_bytes()
    assert Optimised(tmp_path, "\ufeff" + text.replace("\n", "\r\n\r\n"), CONV_WEIGHTS).path.read_bytes() == clean


@pytest.mark.filterwarnings("ignore:.*the header counts")
def test_layers_that_the_header_does_not_count_stay_uncounted(tmp_path):
    text = graph(CONV, "ReLU r 1 1 a b") + "Sigmoid s 1 1 b y\n"
    result = Optimised(tmp_path, text, CONV_WEIGHTS).check()
    assert (result.path.read_text().split()[1], result.types) == ("2", ["Convolution", "Sigmoid"])


def test_each_storage_is_kept(optimise):
    half = FLOAT16 + np.array([1, 2, 3, 0], "<f2").tobytes()
    result = optimise(
        "InnerProduct a 1 1 x a 0=3 2=3", "InnerProduct b 1 1 a y 0=1 2=3", weights=half + tagged([1] * 3)
    )
    assert result.weights == half + tagged([1] * 3)


def test_a_codebook_becomes_its_values(optimise):
    weights = b"\1\0\0\0" + np.arange(256, dtype="<f4").tobytes() + bytes([9, 0, 255, 4])
    assert optimise(CONV, weights=weights).check().weights == tagged([9, 0, 255, 4])


@pytest.mark.parametrize("tag", [b"", INT8])
def test_block_codes_are_written_with_no_tag(optimise, tag):
    codes = bytes(range(32)) + f32(2, 4).tobytes()
    assert optimise("Gemm g 1 1 x y 3=1 5=1 8=2 9=32 18=400", weights=tag + codes).weights == codes


def test_fp16_rounds_to_nearest(optimise):
    values = np.concatenate([sample(997) * 10.0 ** (np.arange(997) % 12 - 8), [65519, -65504, 2**-25, 1 + 2**-11]])
    values = values.astype(np.float32)
    result = optimise("InnerProduct fc 1 1 x y 0=1 1=1 2=1001", weights=tagged([*values, 0.1]), flags=["--fp16"])
    assert result.weights == FLOAT16 + values.astype("<f2").tobytes() + bytes(2) + f32(0.1).tobytes()


@pytest.mark.parametrize(
    ("values", "mask", "reason"),
    [([1, -65520, 0, 0], 0, "overflow"), ([1e-6, 0, 0, -1e-9], 0, "underflow"), ([1, 2, 3, 4], 2, "feature mask")],
)
def test_fp16_leaves_what_it_cannot_hold(optimise, values, mask, reason):
    result = optimise(f"{CONV} 31={mask}", weights=tagged(values), flags=["--fp16"])
    assert result.weights == tagged(values)
    assert reason in result.report["left_in_fp32"][0]["reason"]


def test_custom_layers_pass_when_the_layout_is_known(optimise):
    first = optimise("Mine m 1 1 x p", CONV.replace(" x ", " p "), "ReLU r 1 1 a y", weights=CONV_WEIGHTS)
    assert (first.types, first.weights) == (["Mine", "Convolution"], CONV_WEIGHTS)
    last = optimise(CONV, "ReLU r 1 1 a b", "Mine m 1 1 b y", weights=CONV_WEIGHTS + b"its own!")
    assert (last.types, last.weights) == (["Convolution", "Mine"], CONV_WEIGHTS + b"its own!")


@pytest.mark.parametrize(
    ("lines", "weights", "flags", "cause"),
    [
        (["Mine m 1 1 x p", CONV], bytes(8) + CONV_WEIGHTS, [], "custom layer 'm' of type 'Mine'"),
        (["Mine m 1 1 x p", CONV], f32(1, 2).tobytes() + CONV_WEIGHTS, [], "custom layer 'm' of type 'Mine'"),
        ([CONV], CONV_WEIGHTS[:-4], [], "truncated"),
        ([CONV], b"version https://git-lfs.github.com/spec/v1", [], "Git LFS"),
        (["Convolution c 1 1 x y 0=0"], b"", [], "in.param:4: layer 'c'"),
        ([CONV], CONV_WEIGHTS, ["--keep", "missing"], "no blob named 'missing'"),
    ],
)
def test_a_failure_names_its_cause_and_writes_nothing(tmp_path, lines, weights, flags, cause):
    source = save(tmp_path / "in.param", graph(*lines), weights)
    assert cause in command("optimize", source, "-o", tmp_path / "out.param", *flags, status=1).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.bin", "in.param"]


@pytest.mark.parametrize("output", ["in.param", "in.bin", "out"])
def test_a_bad_output_is_refused(tmp_path, output):
    source = save(tmp_path / "in.param", graph(CONV), CONV_WEIGHTS)
    command("optimize", source, "-o", tmp_path / output, status=2)
    assert (source.read_text(), len(list(tmp_path.iterdir()))) == (graph(CONV), 2)


def test_only_a_model_without_weights_needs_no_bin(tmp_path):
    source, output = tmp_path / "in.param", tmp_path / "out.param"
    source.write_text(graph(CONV))
    assert "in.bin" in command("optimize", source, "-o", output, status=1).stderr
    source.write_text(graph("Noop n 1 1 x a", "ReLU r 1 1 a y"))
    assert "layers: 3 -> 2" in command("optimize", source, "-o", output).stdout
