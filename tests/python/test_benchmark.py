"""benchdunnock's command line, its built-in graphs and its seeded weights."""

import json
import re
import subprocess
from pathlib import Path

import ncnn
import numpy as np
import pytest

import dunnock

BENCHMARK = Path(dunnock.__file__).parents[2] / "benchmark/benchdunnock"
DIGITS = Path(__file__).parents[2] / "examples/digits/digits"

pytestmark = pytest.mark.skipif(not BENCHMARK.exists(), reason="needs the module and the benchmark of one CMake build")


def bench(*arguments, status=0):
    result = subprocess.run([BENCHMARK, *map(str, arguments)], capture_output=True, text=True, cwd="/")
    assert result.returncode == status, result.stderr
    return result


def write_chain(path, layers):
    """Write a graph from (type, parameters) pairs. The blobs are numbered, from input 0."""
    lines = [f"{kind} layer{i} 1 1 {i} {i + 1} {params}" for i, (kind, params) in enumerate(layers)]
    path.write_text("\n".join(["7767517", f"{len(lines) + 1} {len(lines) + 1}", "Input in 0 1 0", *lines, ""]))
    return path


def infer(module, stem, shape, blobs):
    net = module.Net()
    net.opt.num_threads, net.opt.lightmode = 1, False
    if module is ncnn:
        net.opt.use_fp16_storage = net.opt.use_fp16_packed = net.opt.use_fp16_arithmetic = False
    assert net.load_param(f"{stem}.param") == 0
    assert net.load_model(f"{stem}.bin") == 0
    data = np.random.default_rng(0).random(shape, np.float32)
    with net.create_extractor() as extractor:
        extractor.input(net.input_names()[0], module.Mat(data).clone())
        return [np.array(extractor.extract(blob)[1]) for blob in blobs]


def level(values):
    return float(np.sqrt(np.mean(np.square(values))))


def test_benchncnns_arguments_give_its_lines():
    result = bench(3, 1, 0, -1, 0, f"param={DIGITS}.param", "shape=[16,16,1]")
    *header, line = result.stderr.splitlines()
    assert header == ["loop_count = 3", "num_threads = 1", "powersave = 0", "gpu_device = -1", "cooling_down = 0"]
    least, most, mean = map(float, re.findall(r"= +(\d+\.\d\d)", line))
    assert line == f"{DIGITS}.param  min = {least:7.2f}  max = {most:7.2f}  avg = {mean:7.2f}"
    assert least <= mean <= most
    assert result.stdout == ""


def test_names_narrow_the_run():
    lines = bench("squeezenet", "mobilenet", "--shape", "64,64,3", "--loops", 1).stderr.splitlines()
    assert [line[:22] for line in lines[5:]] == ["          squeezenet  ", "           mobilenet  "]


def test_the_profile_accounts_for_every_multiplication():
    arguments = ["--param", f"{DIGITS}.param", "--weights", f"{DIGITS}.bin", "--batch", 3, "--threads", 1]
    result = bench(*arguments, "--profile", "--json")
    report = json.loads(result.stdout)
    assert (report["backend"], report["precision"], report["threads"], report["batch"]) == ("cpu", "fp32", 1, 3)
    steps = report["models"][0]["steps"]
    macs = 16 * 16 * 9 * 16 + 8 * 8 * 9 * 16 * 32 + 512 * 64 + 64 * 10
    assert sum(step["macs"] for step in steps) == 3 * macs
    assert re.search(rf"^ *{len(steps)}  total .* 100\.0%", result.stderr, re.MULTILINE)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["resnet19"], 1, "'resnet19'; see --list"),
        (["--param", "/missing.param"], 1, "missing.param"),
        (["--weights", "a.bin"], 2, "requires --param"),
        (["--backend", "tpu"], 2, "reference,cpu"),
        ([0], 2, "--loops"),
        ([4, "--loops", 4], 2, "twice"),
        ([1, 1, 0, 3, "--device", 1], 2, "given twice"),
        ([1, 1, 0, -1, 0, 7], 2, "five numbers"),
        (["parm=a.param"], 2, "param= and shape="),
        *[([f"shape={shape}"], 2, "positive extents") for shape in ["[]", "[0,1]", "[1,2,3,4,5]", "[8x8]", "[1],2"]],
        (["shape=[99999,99999,3]"], 2, "too large"),
        (["mobilenet", "shape=[8,8,3],[4]"], 1, "one shape for each input ('input'), but found 2"),
        (["mobilenet", "shape=[8,8,4]"], 1, "Convolution_1"),
    ],
)
def test_a_mistake_is_explained(arguments, status, cause):
    assert cause in bench(*arguments, status=status).stderr


def test_a_graph_without_sizes_needs_a_shape(tmp_path):
    assert "--shape" in bench("--param", write_chain(tmp_path / "a.param", [("ReLU", "")]), status=1).stderr


def test_what_cannot_be_timed_fairly_is_reported(tmp_path):
    param = write_chain(tmp_path / "a.param", [("Exp", "2=1000.0")])
    text = bench(1, 1, 2, f"param={param}", "shape=[4]").stderr
    assert "powersave = 2" in text
    assert "NaN or infinity" in text


def test_export_leaves_trained_weights_alone(tmp_path):
    (tmp_path / "digits.bin").write_text("precious")
    assert "exists already" in bench("--param", f"{DIGITS}.param", "--export", tmp_path, status=1).stderr
    assert (tmp_path / "digits.bin").read_text() == "precious"


# Millions of parameters, as published with each architecture.
SIZES = {
    "squeezenet": 1.24,
    "mobilenet": 4.2,
    "mobilenet_v2": 3.5,
    "mobilenet_v3": 5.5,
    "shufflenet_v2": 2.3,
    "efficientnet_b0": 5.3,
    "resnet18": 11.7,
    "super_resolution": 0.62,
}


@pytest.mark.parametrize("name", [*SIZES, "squeezenet_int8", "mobilenet_int8"])
def test_an_exported_graph_gives_the_same_result_in_ncnn(name, tmp_path):
    bench(name, "--export", tmp_path)
    text = (tmp_path / f"{name}.param").read_text()
    if name in SIZES:
        weights = sum(map(int, re.findall(r"^(?:Conv.* 6|Inner.* 2)=(\d+)", text, re.MULTILINE)))
        assert weights / 1e6 == pytest.approx(SIZES[name], rel=0.025)
    else:
        assert " 8=102" in text
    logits = text.split()[-2] if "Softmax" in text else "output"
    ours, theirs = (infer(module, tmp_path / name, (3, 96, 96), [logits])[0] for module in (dunnock, ncnn))
    assert 0.3 < level(theirs) < 3
    # In int8, a rounding tie moves a value by a whole step.
    assert level(ours - theirs) < (1e-4 if name in SIZES else 0.05) * level(theirs)


CONV, DEPTHWISE = "0=32 1=3 4=1 6=9216", "0=32 1=3 4=1 5=1 6=288 7=32"
GEMM, ATTENTION = "3=1 5=1 6=1 8=32 9=32 10=4", "0=32 1=4 2=1024"
MAPS, ROWS = (32, 12, 12), (12, 32)
BLOCKS = {
    "batch_norm": (MAPS, [("Convolution", CONV), ("BatchNorm", "0=32"), ("Scale", "0=32 1=1"), ("PReLU", "0=32")]),
    "amplified": (MAPS, [("Convolution", f"{CONV} 5=1"), ("Swish", ""), ("BinaryOp", "0=2 1=1 2=3.0")]),
    "int8": (MAPS, [("Convolution", f"{CONV} 5=1 8=102 9=1"), ("ConvolutionDepthWise", f"{DEPTHWISE} 8=1 9=1")]),
    "deconvolution": (MAPS, [("Deconvolution", "0=32 1=2 3=2 5=1 6=4096"), ("Pooling", "1=2 2=2")]),
    "group_norm": (MAPS, [("ConvolutionDepthWise", DEPTHWISE), ("GroupNorm", "0=4 1=32")]),
    "inner_product": (ROWS, [("InnerProduct", "0=32 1=1 2=1024 8=2 9=1")]),
    **{f"gemm_{term}": (ROWS, [("Gemm", f"{GEMM} 18={term}"), ("GELU", "")]) for term in (0, 2, 400, 610, 802)},
    **{f"attention_{term}": (ROWS, [("MultiHeadAttention", f"{ATTENTION} 18={term}")]) for term in (0, 2, 410)},
    "recurrent": (ROWS, [("LSTM", "0=32 1=2048 3=16"), ("GRU", "0=16 1=3072 2=2 8=2"), ("RNN", "0=32 1=1024")]),
}


@pytest.mark.parametrize("name", BLOCKS)
def test_seeded_weights_keep_a_deep_graph_near_one(name, tmp_path):
    shape, block = BLOCKS[name]
    bench("--param", write_chain(tmp_path / "deep.param", block * 40), "--export", tmp_path / "out")
    ends = [str(len(block) * repeats) for repeats in (1, 10, 20, 40)]
    for values in infer(dunnock, tmp_path / "out/deep", shape, ends):
        assert 0.2 < level(values) < 5


def test_seeded_constants_suit_a_spelled_out_hard_swish(tmp_path):
    block = """Convolution conv 1 1 {0} c{0} {conv}
        Split split 1 2 c{0} x{0} y{0}
        MemoryData three 0 1 three{0} 0=1
        MemoryData six 0 1 six{0} 0=1
        BinaryOp add 2 1 x{0} three{0} sum{0} 0=0
        Clip clip 1 1 sum{0} gate{0} 0=0.0 1=6.0
        BinaryOp multiply 2 1 y{0} gate{0} product{0} 0=2
        BinaryOp divide 2 1 product{0} six{0} {1} 0=3
    """
    body = "".join(block.format(i, i + 1, conv=f"{CONV} 5=1") for i in range(40))
    (tmp_path / "deep.param").write_text(f"7767517\n{8 * 40 + 1} {9 * 40 + 1}\nInput in 0 1 0\n{body}")
    bench("--param", tmp_path / "deep.param", "--export", tmp_path / "out")
    assert 0.2 < level(infer(dunnock, tmp_path / "out/deep", MAPS, ["40"])[0]) < 5


def test_seeded_weights_repeat(tmp_path):
    for folder in "ab":
        bench("squeezenet_int8", "--export", tmp_path / folder)
    assert (tmp_path / "a/squeezenet_int8.bin").read_bytes() == (tmp_path / "b/squeezenet_int8.bin").read_bytes()
