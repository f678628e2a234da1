import gc
import io
import struct
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dunnock
from dunnock import Error, Mat
from models import SCALE, f32, graph, run, sample, tagged


def test_loads_from_paths_streams_and_memory(net, tmp_path):
    param, weights = tmp_path / "模型.param", tmp_path / "modèle.bin"
    param.write_text(graph(SCALE))
    weights.write_bytes(tagged([3]))
    for source in (lambda path: path, str, bytes, lambda path: io.BytesIO(path.read_bytes())):
        assert (net.load_param(source(param)), net.load_model(source(weights))) == (0, 0)
        assert run(net, f32(2)) == 6
    net.load_model_mem(memoryview(b"." + tagged([4]))[1:])
    assert run(net, f32(2)) == 8
    net.load_model(dunnock.DataReaderFromEmpty())
    assert run(net, f32(2)) == 0


def test_a_binary_graph_is_used_by_index(net):
    net.load_param_bin_mem(struct.pack("<14i", 7767517, 2, 2, 16, 0, 1, 0, -233, 0, 1, 1, 0, 1, -233))
    extractor, out = net.create_extractor(), Mat()
    extractor.input(net.input_indexes()[0], f32(-2))
    assert extractor.extract(np.int32(1), out) == 0
    assert out[0] == 2


def test_lists_its_parts_whatever_bytes_their_names_hold(net):
    net.load_param_mem(graph("ReLU act 1 1 x NAME").encode().replace(b"NAME", b"caf\xe9"))
    assert (net.input_names(), net.output_indexes()) == (["x"], [1])
    assert [(layer.type, layer.name, layer.tops) for layer in net.layers()] == [
        ("Input", "in", [0]),
        ("ReLU", "act", [1]),
    ]
    assert [(blob.producer, blob.consumer) for blob in net.blobs()] == [(0, 1), (1, -1)]
    assert run(net, f32(2), net.output_names()[0]) == 2
    with pytest.raises(Error, match=r"caf\\xe9"):
        run(net, f32(2), "other")


def test_options_are_checked_strings():
    opt = dunnock.Net().opt
    assert (opt.backend, opt.precision, opt.num_threads) == ("cpu", "fp32", dunnock.get_physical_big_cpu_count())
    with pytest.raises(Error, match=r"'cuda'.*'gpu'"):
        opt.backend = "gpu"
    opt.use_vulkan_compute, opt.use_packing_layout = True, False
    assert (opt.backend, opt.use_packing_layout) == ("vulkan", False)
    with pytest.raises(AttributeError):
        opt.num_thread = 2


def test_errors_raise_and_warnings_warn_and_neither_prints(net, capfd):
    with pytest.raises(Error, match=r"absent\.param") as raised:
        net.load_param("absent.param")
    assert raised.value.code == -1
    net.load_param_mem(graph(SCALE))
    with pytest.warns(UserWarning, match="4 bytes are left over"):
        net.load_model_mem(tagged([1, 2]))
    assert capfd.readouterr() == ("", "")


def test_a_failing_reader_is_the_cause(net):
    closed = io.BytesIO()
    closed.close()
    with pytest.raises(Error, match="closed file") as raised:
        net.load_param(closed)
    assert isinstance(raised.value.__cause__, ValueError)
    with pytest.raises(Error, match="binary mode"):
        net.load_param(io.StringIO(graph()))


def test_an_extractor_outlives_its_net_and_its_input(load):
    with load("AbsVal a 1 1 x y") as net:
        extractor = net.create_extractor()
    extractor.input("x", np.full(100_000, -1, np.float32))
    gc.collect()
    litter = np.zeros(100_000, np.float32)
    assert_array_equal(np.array(extractor.extract("y")[1]), litter + 1)


def test_forecast_profile_and_several_outputs(load):
    net = load("InnerProduct fc 1 1 x y 0=2 2=6", "ReLU act 1 1 x z", weights=tagged(sample(6)))
    extractor = net.create_extractor()
    assert extractor.forecast().shapes == [None, None, None]
    extractor.input("x", Mat(sample(5, 3), batch_index=0))
    assert extractor.forecast().shapes == [(5, 3), (5, 2), (5, 3)]
    assert extractor.forecast().bytes >= 100
    extractor.set_profile(True)
    assert [mat.numpy().shape for mat in extractor.extract_all(["y", "z"])] == [(5, 2), (5, 3)]
    assert {name for step in extractor.profile() for name in step.layers} >= {"fc", "act"}


def test_a_waiting_extractor_does_not_hold_the_gil(net, load):
    entered, proceed = threading.Event(), threading.Event()

    class Gate(dunnock.Layer):
        def forward_inplace(self, blobs, opt):
            entered.set()
            assert proceed.wait(30)

    net.register_custom_layer("Gate", Gate)
    extractor = load("Gate g 1 1 x y").create_extractor()
    extractor.input("x", f32(5))
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(extractor.extract, "y")
        assert entered.wait(30)
        second = pool.submit(extractor.extract, "y")
        proceed.set()
        assert first.result()[1][0] == second.result()[1][0] == 5


def test_threads_may_share_an_extractor_and_reload_its_net(net, load):
    shared = load(SCALE, weights=tagged([3])).create_extractor()

    def work(role):
        for _ in range(300):
            if role == 0:
                net.load_model_mem(tagged([3]))
            elif role == 1:
                assert run(net, f32(2)) == 6
            else:
                shared.input("x", f32(role))
                assert shared.extract("y")[1][0] in (6, 9)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
