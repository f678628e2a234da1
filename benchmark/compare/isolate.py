"""Runs a function in a fresh process, so that a crash is survived and no thread pool outlives its turn."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# The server has these imported but has run nothing, which makes a new process cheap.
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    ["dunnock", "ncnn", "numpy.random", "concurrent.futures.process", f"{__package__}.measure"]
)


class Failure(Exception):
    """Why an engine has no time for a case."""


def isolated(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    with ProcessPoolExecutor(1, CONTEXT) as pool:
        try:
            return pool.submit(function, *args, **kwargs).result()
        except BrokenProcessPool as error:
            raise Failure("crashed") from error
        except Exception as error:
            raise Failure(" ".join(str(error).split())) from error
