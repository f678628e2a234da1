"""Helpers for the tests of the subcommands that rewrite a model."""

import importlib
import importlib.util

import numpy as np

import command as command_line
import dunnock

# These tests use the name `dunnock` for the module.
command, needs_command = command_line.dunnock, command_line.needs_command
ENGINES = [dunnock, *([importlib.import_module("ncnn")] if importlib.util.find_spec("ncnn") else [])]


def save(path, text, weights=b""):
    path.write_bytes(text.encode())
    path.with_suffix(".bin").write_bytes(weights)
    return path


def lines_of(path):
    """The words of each layer."""
    return [line.split() for line in path.read_text().splitlines()[2:]]


def open_net(engine, graph, weights):
    net = engine.Net()
    net.opt.num_threads = 1
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    assert (net.load_param_bin if graph.suffix == ".bin" else net.load_param)(str(graph)) == 0
    assert net.load_model(str(weights)) == 0
    return net


def extract(engine, net, inputs, blobs):
    results = []
    for blob in blobs:
        with net.create_extractor() as extractor:
            for name, array in inputs.items():
                assert extractor.input(name, engine.Mat(array).clone()) == 0
            status, mat = extractor.extract(blob)
            assert status == 0
            results.append(np.array(mat))
    return results


def assert_same_results(original, edited, x, inner=(), tolerance=1e-4):
    """In each engine, the two models have the same inputs and outputs, with the same values."""
    for engine in ENGINES:
        old, new = (open_net(engine, path, path.with_suffix(".bin")) for path in (original, edited))
        assert (new.input_names(), new.output_names()) == (old.input_names(), old.output_names())
        blobs = [*old.output_names(), *inner]
        for want, got in zip(*(extract(engine, net, {"x": x}, blobs) for net in (old, new)), strict=True):
            assert got.shape == want.shape
            np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * (1 + np.abs(want).max()))
