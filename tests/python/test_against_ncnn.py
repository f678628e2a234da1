"""Layers whose rules are intricate give what the ncnn wheel gives."""

import importlib
import importlib.util
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

pytestmark = [
    pytest.mark.skipif(importlib.util.find_spec("ncnn") is None, reason="needs the ncnn package"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]

random = np.random.default_rng(3)


def noise(*shape, low=-2.0, high=2.0):
    return random.uniform(low, high, shape).astype(np.float32)


def floats(*values):
    return np.array(values, np.float32)


def coarse(array):
    """Few distinct values, so that scores tie exactly or not nearly."""
    return np.round(array * 2) / 2


def probabilities(priors, classes):
    weights = np.exp(coarse(noise(priors, classes)))
    return weights / weights.sum(axis=1, keepdims=True)


def corners(count):
    near = noise(count, 2, low=0, high=0.7)
    return np.hstack([near, near + noise(count, 2, low=0.05, high=0.3)])


def yolo_grid(anchors, classes, height, width):
    """Boxes vary freely; objectness and classes take a few values, so that many scores tie."""
    grid = noise(anchors, 5 + classes, height, width)
    grid[:, 4] = np.round(grid[:, 4])
    grid[:, 5:] = np.eye(classes)[random.integers(classes, size=(anchors, height, width))].transpose(0, 3, 1, 2)
    return grid.reshape(-1, height, width)


SIZES = "-23300=2,30.0,45.0 -23302=3,1.0,2.0,3.0 13=0.5"
SSD_PRIORS = np.stack([corners(300).ravel(), np.tile(floats(0.1, 0.1, 0.2, 0.2), 300)])
ANCHORS = "-23304=8,10.0,14.0,23.0,27.0,37.0,58.0,81.0,82.0"
PROPOSALS = [coarse(noise(18, 7, 9)), noise(36, 7, 9) / 4, floats(112, 144, 1.5)]
FEATURES = noise(12, 11, 13)

# A layer's type and parameters, its inputs, and its number of outputs.
CASES = [
    (f"PriorBox {SIZES} -23301=2,60.0,90.0 9=-233 10=-233", [noise(2, 5, 7), noise(3, 100, 150)], 1),
    (f"PriorBox {SIZES} 7=0 8=1 9=300 10=200 11=16.0 12=20.0", [noise(2, 5, 7)], 1),
    (f"PriorBox {SIZES} 9=-233 10=-233 14=1 15=1", [noise(2, 5, 7), noise(3, 101, 150)], 1),
    ("PriorBox -23300=2,0.2,0.4 -23302=3,1.0,2.0,0.5 8=1 9=-233 10=-233 13=0.5", [noise(2, 5, 7)], 1),
    ("DetectionOutput 0=5 1=0.45 2=40 3=70 4=0.25", [noise(1200), probabilities(300, 5).ravel(), SSD_PRIORS], 1),
    ("DetectionOutput 0=5 4=0.999", [noise(1200), probabilities(300, 5), SSD_PRIORS], 1),
    ("DetectionOutput 0=-233 1=0.3 4=0.3 7=0.3", [noise(1200), probabilities(300, 4).T.copy(), corners(300)], 1),
    ("YoloDetectionOutput 0=2 1=2 2=0.2 -23304=4,1.1,1.2,3.4,4.4", [yolo_grid(2, 2, 7, 9), yolo_grid(2, 2, 3, 5)], 1),
    (
        f"Yolov3DetectionOutput 0=4 1=2 2=0.2 {ANCHORS} -23305=4,1073741824,1077936128,0,1065353216 -23306=2,33.6,16.8",
        [yolo_grid(2, 4, 9, 11), yolo_grid(2, 4, 18, 22)],
        1,
    ),
    (f"Yolov3DetectionOutput 0=3 1=1 2=0.99 {ANCHORS} -23305=1,2.0 -23306=1,32.0", [yolo_grid(1, 3, 4, 4)], 1),
    ("Proposal", PROPOSALS, 2),
    ("Proposal 0=12 1=5 2=200 3=20 4=0.5 5=20", PROPOSALS, 2),
    ("PSROIPooling 0=3 1=2 2=0.25 3=2", [FEATURES, floats(3.5, 6.2, 40.7, 60)], 1),
    ("ROIPooling 0=4 1=3 2=0.5", [FEATURES, floats(-6, 2.5, 17, 29)], 1),
    ("ROIAlign 0=4 1=3 2=0.5", [FEATURES, floats(-6, 2.5, 19, 17)], 1),
    ("ROIAlign 0=4 1=3 2=0.5 4=1 5=1", [FEATURES, floats(-6, 2.5, 19, 17)], 1),
    ("Crop 0=-233", [FEATURES, np.array([2, 1, 3, 5, 6, 7], np.int32).view(np.float32)], 1),
    ("Crop 0=1 1=2 2=3", [FEATURES, noise(4, 5, 6)], 1),
    ("Crop 0=1 1=2", [FEATURES, noise(5, 6)], 1),
    ("Crop 0=1 13=1 3=2 4=-233 14=9 5=3 7=1", [noise(4, 5, 6, 7)], 1),
    ("Concat 0=2", [noise(1, 2, 3), noise(2, 4)], 1),
    ("Slice -23302=2,3,-4 1=-1", [FEATURES], 3),
    ("Interp 0=1 1=1.7 2=0.6", [FEATURES], 1),
    ("Interp 0=3 3=17 4=6 6=1", [FEATURES], 1),
    ("LRN 1=4", [FEATURES], 1),
    ("LRN 0=1 1=4", [FEATURES], 1),
    ("MVN 0=1", [noise(5, 6)], 1),
    ("Spectrogram 0=12 1=1 3=9 4=2 7=2", [noise(50)], 1),
    ("InverseSpectrogram 0=12 1=2 3=9 4=2 7=2", [noise(12, 6, 2)], 1),
]


def run(engine, backend, line, inputs, outputs, weights):
    module = importlib.import_module(engine)
    kind, _, params = line.partition(" ")
    ins, outs = [f"in{i}" for i in range(len(inputs))], [f"out{i}" for i in range(outputs)]
    lines = [f"Input {name} 0 1 {name}" for name in ins]
    lines.append(f"{kind} op {len(ins)} {outputs} {' '.join(ins + outs)} {params}")
    net = module.Net()
    net.opt.num_threads = 1
    if backend:
        net.opt.backend = backend
    else:
        net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
        net.opt.use_packing_layout = False
    assert net.load_param_mem("\n".join(["7767517", f"{len(lines)} {len(ins + outs)}", *lines, ""])) == 0
    assert net.load_model(str(weights)) == 0
    with net.create_extractor() as extractor:
        mats = [module.Mat(array).clone() for array in inputs]
        for name, mat in zip(ins, mats, strict=True):
            assert extractor.input(name, mat) == 0
        results = [extractor.extract(name)[1] for name in outs]
        return [floats() if mat.empty() else np.array(mat) for mat in results]


def expect_ncnns_results(line, inputs, outputs, weights, tolerance=1e-4):
    # ncnn has a process of its own, since it brings its own OpenMP and may crash.
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        wanted = child.submit(run, "ncnn", None, line, inputs, outputs, weights).result()
    for backend in ("reference", "cpu"):
        for got, want in zip(run("dunnock", backend, line, inputs, outputs, weights), wanted, strict=True):
            np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance, strict=True)


@pytest.mark.parametrize(("line", "inputs", "outputs"), CASES, ids=[case[0][:40] for case in CASES])
def test_layer_gives_what_ncnn_gives(line, inputs, outputs):
    expect_ncnns_results(line, inputs, outputs, os.devnull)


@pytest.mark.parametrize("factors", [0, 1])
@pytest.mark.parametrize("bits", [4, 6, 8])
@pytest.mark.parametrize("layer", ["Gemm", "MultiHeadAttention"])
def test_block_weights_give_what_ncnn_gives(tmp_path, layer, bits, factors):
    width, matrices = 37, 1 if layer == "Gemm" else 4
    code_bytes = width * -(-width * bits // 8)
    parts = []
    for _ in range(matrices):
        parts += [random.bytes(code_bytes), bytes(-code_bytes % 4)]
        parts += [noise(width, low=-0.1, high=0.1).tobytes()] * (layer != "Gemm")
    parts += [(noise(matrices * width * 2, low=4, high=8) * 2**bits).tobytes()]
    parts += [noise(matrices * width * factors, low=0.5, high=1).tobytes()]
    (tmp_path / "m.bin").write_bytes(b"".join(parts))
    sizes = f"3=1 5=1 6=1 8={width} 9={width} 10=-1" if layer == "Gemm" else f"0={width} 2={width * width}"
    # With 8-bit codes ncnn is itself about 1% from the exact product.
    tolerance = 1e-2 if bits == 8 else 1e-4
    expect_ncnns_results(f"{layer} {sizes} 18={bits}{factors}0", [noise(5, width)], 1, tmp_path / "m.bin", tolerance)
