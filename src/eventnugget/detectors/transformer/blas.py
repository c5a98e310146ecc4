"""Keeping NumPy's matrix products on the calling thread. OpenBLAS's own threads would only spin beside our workers."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy  # noqa: F401  # only a library that is loaded can be found
from threadpoolctl import ThreadpoolController

_OPENBLAS = ThreadpoolController().select(internal_api="openblas")
_ownership = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit holds for the whole process, so one caller at a time sets it, and gives the program its own back."""
    if not _ownership.acquire(blocking=False):
        yield
        return
    try:
        with _OPENBLAS.limit(limits=1):
            yield
    finally:
        _ownership.release()
