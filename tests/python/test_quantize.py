"""`dunnock quantize`, on small models with seeded weights."""

import json
from pathlib import Path

import ncnn
import numpy as np
import pytest

import dunnock
from editing import command, needs_command
from models import graph, tagged

DIGITS = Path(__file__).parents[2] / "examples" / "digits"
pytestmark = needs_command


def weights(*shape):
    """Values that keep a layer's output near the size of its input."""
    return (np.random.default_rng(shape).normal(size=shape) / np.sqrt(np.prod(shape[1:]))).astype(np.float32)


def raw(values):
    return np.asarray(values, "<f4").tobytes()


def convolution(name, source, result, inputs, outputs, extra="", filters=None):
    filters = weights(outputs, inputs, 3, 3) if filters is None else filters
    kind = "ConvolutionDepthWise" if "7=" in extra else "Convolution"
    line = f"{kind} {name} 1 1 {source} {result} 0={outputs} 1=3 4=1 5=1 6={filters.size} {extra}"
    return line, tagged(filters) + raw(weights(outputs, 9)[:, 0])


# Its names are awkward for a table, and the BatchNorm changes the first layer's weights as it folds.
NETWORK = [
    convolution("entrée", "x", "a", 3, 16),
    ("BatchNorm norm 1 1 a b 0=16", raw([np.linspace(-2, 2, 16), np.zeros(16), np.ones(16), np.full(16, 0.1)])),
    ("ReLU relu 1 1 b c", b""),
    ("Split split 1 2 c d e", b""),
    convolution("depth_param_0", "d", "f", 1, 16, "7=16"),
    convolution("grouped", "e", "g", 4, 16, "7=4"),
    ("BinaryOp add 2 1 f g h", b""),
    ("Pooling pool 1 1 h i 0=1 4=1", b""),
    ("InnerProduct fc 1 1 i y 0=8 2=128", tagged(weights(8, 16))),
]
IMAGE = (3, 12, 12)


def recurrent(kind, gates, bias_rows, hidden=16, extra=""):
    arrays = [weights(2 * gates * hidden, 40), weights(2 * bias_rows, hidden), weights(2 * gates * hidden, 16)]
    arrays += [weights(2 * 16, hidden)] if hidden != 16 else []
    return f"{kind} l 1 1 x y 0=16 1={arrays[0].size} 2=2 {extra}", b"".join(map(tagged, arrays))


ATTENTION = (
    "MultiHeadAttention l 1 1 x y 0=48 1=2 2=1920 3=40 4=40",
    b"".join(tagged(weights(*shape)) + raw(weights(shape[0], 9)[:, 0]) for shape in [(48, 40)] * 3 + [(40, 48)]),
)
GEMM = "Gemm l 1 1 x y 5=1 6=1 8=24 9=40 10=4", tagged(weights(24, 40).T) + tagged(weights(1, 24))
TRANSPOSED_GEMM = "Gemm l 1 1 x y 3=1 5=1 8=24 9=40", tagged(weights(24, 40))
EMBED = "Embed l 1 1 x y 0=8 1=50 3=400", tagged(weights(50, 8))
ROWS = (5, 40)


def result(engine, param, x, blob="y"):
    net = engine.Net()
    net.opt.num_threads, net.opt.use_fp16_storage = 1, False
    assert net.load_param(str(param)) == 0
    assert net.load_model(str(param.with_suffix(".bin"))) == 0
    with net.create_extractor() as extractor:
        extractor.input("x", engine.Mat(x).clone())
        status, y = extractor.extract(blob)
        assert status == 0
        return np.array(y)


def error(found, wanted):
    return np.linalg.norm(np.subtract(found, wanted)) / np.linalg.norm(wanted)


class Job:
    def __init__(self, folder, layers, samples):
        self.samples = samples
        self.source, self.target = folder / "float.param", folder / "small.param"
        self.table, self.folder = folder / "scales.table", folder / "samples"
        self.source.write_text(graph(*(line for line, _ in layers)), "utf-8")
        self.source.with_suffix(".bin").write_bytes(b"".join(arrays for _, arrays in layers))
        self.folder.mkdir()
        for index, sample in enumerate(samples):
            np.save(self.folder / f"{index}.npy", sample)

    def run(self, *flags):
        return json.loads(command("quantize", self.source, "-o", self.target, "--json", *flags).stdout)

    def calibrate(self, *flags):
        return self.run("--samples", self.folder, "--write-table", self.table, *flags)

    def refusal(self, *flags, status=1):
        self.target.unlink(missing_ok=True)
        message = command("quantize", self.source, "-o", self.target, *flags, status=status).stderr
        assert not self.target.exists()
        return message

    def written(self):
        return self.target.read_bytes(), self.target.with_suffix(".bin").read_bytes()

    def records(self):
        lines = map(str.split, self.table.read_text("utf-8").splitlines())
        return {key: np.array(scales, float) for key, *scales in lines}

    def results(self, engine, param):
        return np.array([result(engine, param, x) for x in self.samples])

    def error(self):
        return error(self.results(dunnock, self.target), self.results(dunnock, self.source))

    def gap_from_ncnn(self):
        return error(self.results(ncnn, self.target), self.results(dunnock, self.target))


@pytest.fixture
def job(tmp_path):
    def make(layers=NETWORK, shape=IMAGE, samples=None):
        if samples is None:
            samples = np.random.default_rng(1).normal(size=(4, *shape)).astype(np.float32)
        return Job(tmp_path, layers, samples)

    return make


def stored(report):
    return {layer["name"]: layer["stored"] for layer in report["layers"]}


@pytest.mark.parametrize("method", ["mse", "kl", "percentile", "minmax"])
def test_a_network_keeps_its_results_here_and_in_ncnn(job, method):
    work = job(shape=(3, 48, 48))
    report = work.calibrate("--method", method)
    assert set(stored(report).values()) == {"int8"}
    assert work.error() < 0.03
    assert report["outputs"] == [{"name": "y", "error": pytest.approx(work.error(), rel=1e-3)}]
    assert work.gap_from_ncnn() < 2e-3


def test_codes_are_handed_on_unless_the_blob_is_kept(job):
    work = job()
    work.calibrate()
    assert "8=102" in work.target.read_text("utf-8")
    work.calibrate("--keep", "c")
    assert error(*(result(dunnock, param, work.samples[0], "c") for param in (work.target, work.source))) < 0.03
    work.calibrate("--float", "grouped")
    assert "8=102" not in work.target.read_text("utf-8")
    assert work.error() < 0.03


def divergence(counts, cut):
    p = counts[:cut].astype(float)
    p[-1] += counts[cut:].sum()
    q = np.zeros(cut)
    for level in range(128):
        part = slice(level * cut // 128, (level + 1) * cut // 128)
        q[part] = (p[part] > 0) * counts[part].sum() / max(1, np.count_nonzero(p[part]))
    p, q = p / p.sum(), q / q.sum()
    return np.sum(p[p > 0] * np.log(p[p > 0] / np.maximum(q[p > 0], 1e-12)))


def test_each_method_finds_the_threshold_of_its_definition(job):
    # The samples grow, so the histogram has to widen.
    samples = (np.random.default_rng(2).laplace(size=(3, 3, 200, 200)) * [[[[0.1]]], [[[0.7]]], [[[1]]]]).astype("f")
    samples[:, 0] = 0
    work = job([convolution("l", "x", "y", 3, 1)], samples=samples)
    values = np.abs(samples[samples != 0])

    def threshold(*flags):
        work.calibrate("--method", *flags)
        return 127 / work.records()["l"][0]

    def squared_error(limit):
        return np.sum((np.minimum(np.round(values * 127 / limit), 127) * limit / 127 - values) ** 2)

    assert threshold("minmax") == pytest.approx(values.max())
    assert threshold("percentile", "--percentile", "99") == pytest.approx(np.percentile(values, 99), rel=2e-3)
    assert squared_error(threshold("mse")) < 1.01 * min(map(squared_error, np.linspace(2, values.max(), 60)))
    width = 2 ** np.ceil(np.log2(values.max())) / 4096
    counts = np.bincount((values / width).astype(int))
    best = min(divergence(counts, cut) for cut in range(128, len(counts), 50))
    assert divergence(counts, round(threshold("kl") / width)) <= best * 1.01


def test_no_input_overflows_winograd_in_ncnn(job):
    layer = convolution("l", "x", "y", 64, 32, filters=np.ones((32, 64, 3, 3)))
    work = job([layer], samples=np.ones((1, 64, 14, 14), np.float32))
    work.calibrate()
    assert work.records()["l_param_0"].min() > 31
    assert work.gap_from_ncnn() < 1e-5


def test_the_most_sensitive_layer_stays_in_float(job):
    # One huge channel leaves the others few codes, and the next layer needs only those.
    first, second = weights(8, 3, 3, 3), weights(8, 8, 3, 3)
    first[0] *= 100
    second[:, 0] = 0
    layers = [convolution("a", "x", "a", 3, 8, filters=first), convolution("b", "a", "b", 8, 8, filters=second)]
    work = job([*layers, convolution("c", "b", "y", 8, 8)])
    assert max(work.calibrate()["layers"], key=lambda layer: layer["error"])["name"] == "b"
    assert work.error() > 0.2
    assert stored(work.calibrate("--float-worst", "1")) == {"a": "int8", "b": "float", "c": "int8"}
    assert work.error() < 0.03
    assert stored(work.run("--table", work.table))["b"] == "float"


def test_a_table_describes_the_given_weights_however_it_is_saved(job):
    work = job()
    work.calibrate()
    calibrated = work.results(dunnock, work.target)
    assert work.records()["entrée_param_0"] == pytest.approx(127 / np.abs(weights(16, 3, 3, 3)).max((1, 2, 3)))
    work.run("--table", work.table)
    assert error(work.results(dunnock, work.target), calibrated) < 1e-3
    clean, lines = work.written(), work.table.read_text("utf-8").splitlines()
    for text in [
        "\ufeff" + "\r\n".join(lines),
        "\n\n" + " \n\n".join(reversed(lines)),
        "# scales\n" + "\n".join(lines).replace(" ", "\t"),
    ]:
        work.table.write_bytes(text.encode())
        work.run("--table", work.table)
        assert work.written() == clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("l_param_0 1 2\n\nother 1", "line 3, record 'other': the model has no layer 'other'"),
        ("l_param_0 1 2 3\nl 1", "it has 3 scales, but the layer takes 2"),
        ("l_param_0 1 2\nl", "it has 0 scales, but the layer takes 1"),
        ("l_param_0 1 2\nl 0.000000", "scale 1 is 0"),
        ("l_param_0 1 inf\nl 1", "scale 2 is inf"),
        ("l_param_0 1 2\nl 1,5", "'1,5' is not a number"),
        ("l_param_1 1 2", "has no such matrix"),
        ("l 1\nl 2", "an earlier line has the same key"),
        ("l 1", "lacks the record 'l_param_0'"),
        ("l_param_0 1 2", "the table leaves it out"),
        ("\n", "has no records"),
    ],
)
def test_a_bad_table_is_explained(job, text, cause):
    work = job([convolution("l", "x", "y", 3, 2)])
    work.table.write_text(text)
    assert cause in work.refusal("--table", work.table)


def test_a_filter_of_zeros_gives_its_bias(job):
    filters = weights(2, 3, 3, 3)
    filters[0] = 0
    work = job([convolution("l", "x", "y", 3, 2, filters=filters)])
    work.calibrate()
    assert work.error() < 0.03
    work.table.write_text("l_param_0 inf 100.0 \nl 30.0 \n")  # as ncnn2table writes it
    work.run("--table", work.table)
    assert work.error() < 0.03


@pytest.mark.parametrize("inputs", [1, 3, 4, 8, 16])
def test_groups_match_in_ncnn(job, inputs):
    sizes = [1, 3, 4, 8, 12, 16]
    split = "Split split 1 6 x " + " ".join(f"x{size}" for size in sizes), b""
    layers = [convolution(f"l{size}", f"x{size}", f"y{size}", inputs, 4 * size, "7=4") for size in sizes]
    work = job([split, *layers], (4 * inputs, 6, 6))
    assert stored(work.calibrate()) == {f"l{size}": "int8" if size % 8 else "float" for size in sizes}
    for size in sizes:
        assert error(*(result(engine, work.target, work.samples[0], f"y{size}") for engine in (ncnn, dunnock))) < 2e-3


def test_layers_that_int8_would_spoil_stay_in_float(job):
    dead = "Convolution dead 1 1 b c 0=4 1=1 6=16 9=1", tagged(np.zeros(16))
    layers = [convolution("padded", "x", "b", 3, 4, "18=0.5"), dead, convolution("starved", "c", "y", 4, 4)]
    report = job(layers).calibrate()
    assert stored(report) == {"padded": "float", "dead": "int8", "starved": "float"}


@pytest.mark.parametrize(
    "layer",
    [
        recurrent("RNN", 1, 1),
        recurrent("GRU", 3, 4),
        recurrent("LSTM", 4, 4),
        recurrent("LSTM", 4, 4, 24, "3=24"),
        ATTENTION,
        GEMM,
        TRANSPOSED_GEMM,
        ("Gemm l 1 1 x y 2=1 4=1 7=24 9=5", tagged(weights(24, 5).T)),
        EMBED,
    ],
    ids=lambda layer: layer[0].split()[0],
)
def test_weights_alone_become_int8(job, layer):
    work = job([layer], ROWS, np.arange(50, dtype=np.int32).reshape(2, 25) if layer is EMBED else None)
    assert stored(work.run("--write-table", work.table)) == {"l": "int8"}
    assert 0 < work.error() < 0.03
    assert work.gap_from_ncnn() < 2e-3
    if not layer[0].startswith("Gemm"):
        direct = work.written()
        assert work.run("--table", work.table, "--samples", work.folder)["layers"][0]["error"] == pytest.approx(
            work.error(), rel=1e-3
        )
        assert work.written() == direct


@pytest.mark.parametrize("layer", [GEMM, TRANSPOSED_GEMM, ATTENTION], ids=["gemm", "transposed", "attention"])
@pytest.mark.parametrize(("bits", "block"), [(4, 32), (6, 64), (8, 128)])
def test_block_weights(job, layer, bits, block):
    work = job([layer], ROWS)
    assert stored(work.run("--bits", bits, "--block", block)) == {"l": f"{bits}-bit"}
    # Rounding to steps of 2.5 deviations / 2^(bits - 1) leaves about 1.45 / 2^bits, in each of attention's 4 products.
    assert 0 < work.error() < (3.2 if layer is ATTENTION else 1.6) / 2**bits
    # At 8 bits ncnn rounds the inputs too.
    assert work.gap_from_ncnn() < (0.02 if bits == 8 else 1e-4)


def test_images_in_a_folder_with_strays(tmp_path):
    (tmp_path / "photos" / "seven").mkdir(parents=True)
    (tmp_path / "photos" / "seven" / "ONE.PNG").write_bytes((DIGITS / "sample.png").read_bytes())
    (tmp_path / "photos" / "._ONE.PNG").write_text("macOS")
    (tmp_path / "photos" / "notes.txt").write_text("notes")
    flags = ["-o", tmp_path / "int8.param", "--samples", tmp_path / "photos", "--norm", "1/255"]
    done = command("quantize", DIGITS / "digits.param", *flags)
    assert "notes.txt" in done.stderr
    assert "samples: 1\n" in done.stdout
    assert (tmp_path / "int8.bin").stat().st_size < (DIGITS / "digits.bin").stat().st_size


def test_mistakes_are_named_and_write_nothing(job, tmp_path):
    work = job()
    samples = ["--samples", work.folder]
    (tmp_path / "empty").mkdir()
    assert "has no .png" in work.refusal("--samples", tmp_path / "empty")
    assert "no folder or file" in work.refusal("--samples", tmp_path / "missing")
    assert "needs --samples or --table" in work.refusal()
    assert "only Gemm and MultiHeadAttention" in work.refusal("--bits", "4")
    assert "no layer 'relu'" in work.refusal(*samples, "--float", "relu")
    assert "none of the 4 layers" in work.refusal(*samples, "--float-worst", "4")
    assert "--method percentile" in work.refusal(*samples, "--percentile", "99", status=2)
    assert "float.bin" in work.refusal(*samples, "--write-table", tmp_path / "float.bin", status=2)
    work.calibrate()
    for suffix in (".param", ".bin"):
        work.source.with_suffix(suffix).with_stem("again").write_bytes(work.target.with_suffix(suffix).read_bytes())
    np.save(work.folder / "bad.npy", np.full(IMAGE, np.nan, np.float32))
    assert "bad.npy': the blob 'x' holds infinity or NaN" in work.refusal(*samples)
    work.source = work.source.with_stem("again")
    assert "already quantised" in work.refusal(*samples)
