"""Checks on the memory of a whole process, so each runs in a fresh one."""

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import dunnock
from models import graph, run, sample, tagged

pytestmark = pytest.mark.parametrize("backend", ["reference", "cpu"])


def in_a_fresh_process(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def process_bytes():
    """The address space and the resident set."""
    return [int(pages) * resource.getpagesize() for pages in Path("/proc/self/statm").read_text().split()[:2]]


def network(backend):
    net = dunnock.Net()
    net.opt.backend, net.opt.num_threads = backend, 1
    lines = ["Convolution a 1 1 x h 0=4 1=3 4=1 6=36 9=1", "Pooling b 1 1 h g 1=3 3=1", "BinaryOp c 2 1 g h y"]
    net.load_param_mem(graph(*lines))
    net.load_model_mem(tagged(sample(36)))
    return net


def resident_bytes_over_many_shapes(backend):
    net, image = network(backend), sample(1, 100, 100)
    resident = []
    for turn, shape in enumerate(np.random.default_rng(0).permutation(100 * 100), 1):
        run(net, image[:, : shape // 100 + 1, : shape % 100 + 1])
        if turn % 2000 == 0:
            resident.append(process_bytes()[1])
    return resident


def test_memory_stays_flat_over_10000_different_shapes(backend):
    warm, *later = in_a_fresh_process(resident_bytes_over_many_shapes, backend)
    assert max(later) - warm < 1 << 20, (warm, later)


def refusals_until_memory_suffices(backend):
    image = sample(1, 1000, 1000)
    want = run(network(backend), image)
    net, limits, messages = network(backend), resource.getrlimit(resource.RLIMIT_AS), []
    for room in range(1 << 20, 1 << 28, 1 << 22):
        with net.create_extractor() as extractor:
            extractor.input("x", dunnock.Mat(image))
            resource.setrlimit(resource.RLIMIT_AS, (process_bytes()[0] + room, limits[1]))
            try:
                got = extractor.extract("y")[1]
                break
            except dunnock.Error as error:
                messages.append(str(error))
            finally:
                resource.setrlimit(resource.RLIMIT_AS, limits)
    np.testing.assert_array_equal(np.array(got), want)
    return messages


def test_running_out_of_memory_is_an_error_and_the_net_goes_on(backend):
    messages = in_a_fresh_process(refusals_until_memory_suffices, backend)
    assert messages
    assert all("out of memory" in message for message in messages), messages
