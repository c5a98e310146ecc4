"""Giving memory back to the system."""

import ctypes
import sys


def release_free_memory() -> None:
    """Have glibc give up the freed parts of its heaps, which Python's small objects cannot reuse."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
