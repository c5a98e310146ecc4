"""Outputs that appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

UNFINISHED = ".unfinished"
"""Ends the name of the folder, beside an output, that holds the state of its job."""


def is_stream(path: Path) -> bool:
    return path.exists() and not (path.is_file() or path.is_dir())


@contextmanager
def replacing(target: Path, scratch: Path | None = None) -> Iterator[Path]:
    """Yield a path to build a file or folder at; it becomes `target` only if the block succeeds."""
    if is_stream(target):
        yield target  # a device or a pipe, which renaming would destroy
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".tmp", f".{target.name}.", scratch or target.parent) as folder:
        draft, previous = Path(folder, "new"), Path(folder, "old")
        yield draft
        if draft.is_file():
            with draft.open("rb+") as written:
                os.fsync(written.fileno())  # or a power cut could leave the new name on an empty file
        if target.exists():
            shutil.copymode(target, draft)
        if draft.is_dir() and target.is_dir():
            target.rename(previous)  # a folder cannot be renamed over another
        try:
            draft.replace(target)
        except BaseException:
            if previous.exists():
                previous.rename(target)
            raise
