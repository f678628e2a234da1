import os
import subprocess
import sys

import pytest

from models import graph

# In a process of its own, since other tests fork and Vulkan does not survive that.
SCRIPT = """
import sys, dunnock, numpy as np
if dunnock.get_gpu_count() == 0 and len(sys.argv) == 2:
    sys.exit(77)
net = dunnock.Net()
net.opt.use_vulkan_compute = True
net.set_vulkan_device(dunnock.get_default_gpu_index())
net.load_param_mem(sys.argv[1])
net.load_model_mem(b"")
ex = net.create_extractor()
ex.input("x", dunnock.Mat(np.array([-1, 2], np.float32)))
print(np.array(ex.extract("y")[1]).tolist())
dunnock.destroy_gpu_instance()
"""


def run(*arguments: str, **variables: str) -> subprocess.CompletedProcess:
    command = [sys.executable, "-c", SCRIPT, graph("ReLU act 1 1 x y"), *arguments]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False)


def test_ncnn_calls_run_on_vulkan_with_any_cache(tmp_path):
    for _ in range(2):
        done = run(DUNNOCK_CACHE_DIR=str(tmp_path))
        if done.returncode == 77:
            pytest.skip("there is no Vulkan device")
        assert (done.returncode, done.stdout) == (0, "[0.0, 2.0]\n"), done.stderr
        (cache,) = tmp_path.iterdir()
        assert cache.read_bytes().startswith(b"dunnock pipelines")
        cache.write_bytes(b"damaged")


def test_no_driver_is_an_error_that_says_so(tmp_path):
    done = run("anyway", VK_ICD_FILENAMES=str(tmp_path / "none.json"), VK_DRIVER_FILES=str(tmp_path / "none.json"))
    assert done.returncode == 1
    assert "dunnock.Error" in done.stderr
    assert "vulkan" in done.stderr.splitlines()[-1]
