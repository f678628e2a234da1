from collections.abc import Callable
from pathlib import Path

import pytest

import dunnock
from models import graph


@pytest.fixture(autouse=True)
def private_cache(monkeypatch: pytest.MonkeyPatch, tmp_path_factory: pytest.TempPathFactory) -> None:
    """Keeps compiled shaders out of the user's home."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(autouse=True)
def same_module_in_children(monkeypatch: pytest.MonkeyPatch) -> None:
    """A relative PYTHONPATH would fail in a program that a test runs in another folder."""
    monkeypatch.setenv("PYTHONPATH", str(Path(dunnock.__file__).parents[1]))


@pytest.fixture(params=["reference", "cpu"])
def net(request: pytest.FixtureRequest) -> dunnock.Net:
    net = dunnock.Net()
    net.opt.backend, net.opt.num_threads = request.param, 1
    return net


@pytest.fixture
def load(net: dunnock.Net) -> Callable[..., dunnock.Net]:
    """Loads layer lines, which follow an Input of the blob x, into the `net` fixture."""

    def load(*lines: str, weights: bytes = b"") -> dunnock.Net:
        assert net.load_param_mem(graph(*lines)) == 0
        assert net.load_model_mem(weights) == 0
        return net

    return load
