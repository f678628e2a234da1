"""Helpers that run the `dunnock` command."""

import json
import subprocess
from pathlib import Path

import pytest

import dunnock as module
from models import graph

COMMAND = Path(module.__file__).parents[2] / "bin/dunnock"
DIGITS = Path(__file__).parents[2] / "examples/digits/digits.param"

needs_command = pytest.mark.skipif(not COMMAND.exists(), reason="needs the module and the command of one CMake build")


def dunnock(*arguments, status=0):
    result = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8")
    assert result.returncode == status, result.stderr
    return result


def report(*arguments, status=0):
    return json.loads(dunnock(*arguments, "--json", status=status).stdout)


def write_model(stem, *lines, weights=b""):
    """Write layer lines, which follow an Input of the blob x, and return the .param's path."""
    Path(f"{stem}.param").write_text(graph(*lines))
    if weights:
        Path(f"{stem}.bin").write_bytes(weights)
    return f"{stem}.param"
