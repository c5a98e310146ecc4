"""Outputs that appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from eventnugget.system.streams import is_stream, open_stream


@contextmanager
def replacing(target: Path, scratch: Path | None = None) -> Iterator[Path]:
    """Yield a path to build a file or folder at; it becomes `target` only if the block succeeds."""
    if is_stream(target):
        # Renaming would destroy a device or a pipe, so the finished draft is copied into it.
        with open_stream(target) as stream, tempfile.TemporaryDirectory(dir=scratch) as folder:
            yield Path(folder, "new")
            with Path(folder, "new").open("rb") as written:
                shutil.copyfileobj(written, stream)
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
