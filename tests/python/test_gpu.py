"""Runs on a CUDA device, or on the emulator when its folder is on LD_LIBRARY_PATH."""

import gc

import numpy as np
import pytest

import dunnock
from models import graph

needs_cuda = pytest.mark.skipif(not dunnock.list_devices("cuda"), reason="there is no CUDA device")


class Foreign:
    """Another library's tensor, as far as DLPack can tell."""

    def __init__(self, tensor):
        self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__


def extractor(backend="cuda"):
    net = dunnock.Net()
    net.opt.backend = backend
    net.load_param_mem(graph("AbsVal abs 1 1 x y"))
    net.load_model_mem(b"")
    return net.create_extractor()


def on_device(array, **options):
    ex = extractor()
    ex.input("x", dunnock.Mat(array, **options))
    return ex.extract_on_device("x")


def test_the_cpu_has_no_device_tensors():
    assert dunnock.list_devices("cpu") == []
    with pytest.raises(dunnock.Error, match="GPU back end"):
        extractor("cpu").extract_on_device("y")
    with pytest.raises(dunnock.Error, match="CUDA tensor"):
        dunnock.DeviceMat(np.zeros(3, np.float32))


@needs_cuda
def test_devices_are_listed_and_chosen():
    assert dunnock.best_backend() == "cuda"
    assert all(device.name and device.memory_bytes > 0 for device in dunnock.list_devices("cuda"))
    net = dunnock.Net()
    net.opt.backend, net.opt.device_index = "cuda", 99
    net.load_param_mem(graph())
    with pytest.raises(dunnock.Error, match="device_index is 99"):
        net.load_model_mem(b"")


@needs_cuda
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int32, np.int8])
def test_dlpack_keeps_shape_type_and_memory(dtype):
    array = np.arange(-12, 12).astype(dtype).reshape(2, 3, 4)
    tensor = on_device(array)
    assert (tensor.shape, tensor.__dlpack_device__()) == ((2, 3, 4), (2, 0))
    ex = extractor()
    ex.input("x", Foreign(tensor))
    del tensor
    gc.collect()
    np.testing.assert_array_equal(np.array(ex.extract("x", 1)[1]), array, strict=True)


@needs_cuda
def test_a_batch_runs_from_the_device():
    array = np.arange(-12, 12, dtype=np.float32).reshape(2, 3, 4)
    ex = extractor()
    ex.input("x", dunnock.DeviceMat(Foreign(on_device(array, batch_index=0)), batched=True))
    assert ex.extract_on_device("y").shape == (2, 3, 4)
    result = ex.extract("y")[1]
    assert result.n == 2
    np.testing.assert_array_equal(np.array(result), abs(array))


@needs_cuda
def test_pytorch_tensors_go_in_and_out():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    x = torch.randn(3, 50, 70, device="cuda")
    ex = extractor()
    ex.input("x", x * 2)
    assert torch.equal(torch.from_dlpack(ex.extract_on_device("y")), (x * 2).abs())
