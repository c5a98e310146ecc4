"""Outputs that can only be added to: standard output, pipes, devices, and names such as `/dev/stdout`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from eventnugget.errors import InputError

STANDARD_OUTPUT = Path("-")
_MOST_LINKS = 40


def is_stream(path: Path) -> bool:
    """Whether writing to this path must add to what is there, where a file would be replaced."""
    return (
        path == STANDARD_OUTPUT
        or _descriptor(path) is not None
        or (path.exists() and not (path.is_file() or path.is_dir()))
    )


def is_standard_output(path: Path) -> bool:
    """Whether the shell has sent standard output to this file."""
    with suppress(OSError):
        return os.path.samestat(os.fstat(1), path.stat())
    return False


def check_is_open(path: Path) -> None:
    """Refuse a closed standard output, whose number may since have gone to another file."""
    if sys.stdout is None and (path == STANDARD_OUTPUT or _descriptor(path) == 1):
        raise InputError("standard output is closed; open it, or name a file with -o")


@contextmanager
def open_stream(path: Path) -> Iterator[BinaryIO]:
    check_is_open(path)
    if sys.stdout is not None:
        sys.stdout.flush()  # what the caller has printed comes first
    if path == STANDARD_OUTPUT:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        # Opening /dev/stdout by its name would start a redirected file afresh.
        descriptor = _descriptor(path)
        with path.open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb") as stream:
            yield stream


def _descriptor(path: Path) -> int | None:
    """The number of this process's open file that a path names, through any links."""
    folders = {Path(folder).resolve() for folder in ("/dev/fd", "/proc/self/fd", "/proc/thread-self/fd")}
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and path.parent.resolve() in folders:
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None
