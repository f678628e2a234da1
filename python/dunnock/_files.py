"""Finds a model's files, and keeps hold of them."""

import mmap
import os
import weakref
from pathlib import Path

from dunnock._dunnock import Error


def find_graph(path: Path) -> Path:
    """The path itself, or the one graph in that folder."""
    if not path.is_dir():
        return path
    # pnnx leaves a graph of its own format beside ncnn's.
    graphs = sorted(path.glob("*.ncnn.param")) or sorted(path.glob("*.param"))
    if len(graphs) != 1:
        raise Error(f"{path} holds {len(graphs)} .param files; name the one to load")
    return graphs[0]


class KeptFile:
    """Pickles as the bytes of a file, even once that is moved or deleted, without holding them in memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self._version = self._current_version()

    def _current_version(self) -> tuple[int, int]:
        status = os.fstat(self._descriptor)
        return status.st_size, status.st_mtime_ns

    def __reduce__(self) -> tuple[type[bytes], tuple[bytes]]:
        if self._current_version() != self._version:
            raise Error(f"{self.path} has been overwritten since the model was loaded; load it again to pickle it")
        size = self._version[0]
        # Unlike a read, a map moves no file position, which threads and forked processes share.
        return bytes, (mmap.mmap(self._descriptor, size, access=mmap.ACCESS_READ)[:] if size else b"",)
