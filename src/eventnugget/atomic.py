"""Outputs that appear whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to build a file or folder at; it becomes `target` only if the block succeeds."""
    if target.exists() and not (target.is_file() or target.is_dir()):
        yield target  # a device or a pipe, which renaming would destroy
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.", suffix=".tmp") as scratch:
        draft, previous = Path(scratch, "new"), Path(scratch, "old")
        yield draft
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
