"""Dunnock under Ultralytics and Ray, and the manual's snippets that need such packages."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pyarrow.parquet
import pytest
from PIL import Image

from snippets import ROOT, pages_with, run_python
from test_pnnx import CATS

PREDICT = """
import sys, numpy as np
engine, folder, photo, result = sys.argv[1:]
if engine == "dunnock":
    import dunnock
    dunnock.install_as_ncnn()
import ncnn, ultralytics
assert ncnn.__name__ == engine

class Float32Net(ncnn.Net):  # by default ncnn drops to 16 bits on processors that have them
    def __init__(self):
        super().__init__()
        self.opt.use_fp16_storage = self.opt.use_fp16_arithmetic = self.opt.use_bf16_storage = False
ncnn.Net = Float32Net

model = ultralytics.YOLO(folder, task="detect")
model(photo)
model.predictor.model.register_forward_hook(lambda module, inputs, output: np.save(result, output))
model(photo)
"""


def test_ultralytics_gives_the_same_through_either_engine(converted, photo, tmp_path):
    for engine in ("ncnn", "dunnock"):
        arguments = engine, converted("yolo11n") / "yolo11n_ncnn_model", photo, engine
        subprocess.run([sys.executable, "-c", PREDICT, *arguments], cwd=tmp_path, check=True)
    theirs, ours = np.load(tmp_path / "ncnn.npy"), np.load(tmp_path / "dunnock.npy")
    assert ours.shape == theirs.shape == (1, 84, 8400)
    assert np.ptp(theirs[0, 2, :6400]) > 1, "the boxes of one stride should depend on the picture"
    print(f"yolo11n: the largest difference, for a value's size, is {abs(ours / theirs - 1).max():.1e}")
    np.testing.assert_allclose(ours, theirs, rtol=1e-3)


def test_the_ray_example_runs_on_a_local_cluster(converted, photo, tmp_path):
    (tmp_path / "photos").mkdir()
    for number in range(20):
        picture = Image.open(photo).convert("RGB") if number % 2 else Image.new("L", (50, 40 + number))
        picture.save(tmp_path / f"photos/{number}.png")
    # Without this file in the home folder Ray asks the clouds' metadata services where it is, even with statistics off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    on_loopback = {"RAY_ADDRESS": "local", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    environment = {**os.environ, **on_loopback, "HOME": str(tmp_path), "RAY_USAGE_STATS_ENABLED": "0"}
    example = [ROOT / "examples/ray_batches.py", converted("resnet18"), tmp_path / "photos", tmp_path / "results"]
    subprocess.run([sys.executable, *example], env=environment, check=True, timeout=600)
    rows = pyarrow.parquet.read_table(tmp_path / "results").to_pylist()
    found = sorted((os.path.basename(row["path"]), row["label"] in CATS) for row in rows)
    assert found == sorted((f"{number}.png", number % 2 == 1) for number in range(20))


@pytest.mark.parametrize("page", pages_with("python", "conversion"), ids=lambda page: page.name)
def test_a_pages_python_runs(page, converted, photo, tmp_path):
    shutil.copy(converted("yolo11n") / "best.pt", tmp_path)
    Image.open(photo).convert("RGB").save(tmp_path / "photo.jpg")
    run_python(page, tmp_path, "conversion")
