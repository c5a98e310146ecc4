"""How a process of our own gets its memory. The library leaves that to the program that imports it."""

import ctypes
import sys

from eventnugget.system.cores import available_cores

_M_ARENA_MAX = -8


def share_heaps() -> None:
    """Have glibc keep a heap for every two cores. It would give each thread its own, with about 10 MB unused."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, max(available_cores() // 2, 1))
