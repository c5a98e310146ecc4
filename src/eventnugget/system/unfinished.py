"""The folder beside an output that keeps the state of its job until the job is done."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from eventnugget.errors import InputError
from eventnugget.system import atomic

SCRATCH = "scratch"
"""The subfolder for drafts."""
CHECKPOINTS = "checkpoint-*.pt"
"""The state files of training."""
_LOCK = "lock"


@contextmanager
def job_folder(output: Path, *state_files: str) -> Iterator[Path]:
    """Create and lock the folder `OUTPUT.unfinished`, for files whose names match the patterns in `state_files`.

    The folder is removed afterwards, unless the job fails and one of those files holds work to go on from.
    """
    folder = output.with_name(output.name + atomic.UNFINISHED)
    folder.mkdir(parents=True, exist_ok=True)
    if not all(any(map(path.match, (_LOCK, SCRATCH, *state_files))) for path in folder.iterdir()):
        raise InputError(f"{folder}: holds files that are no part of this job; move it, or choose another output")
    lock = filelock.FileLock(folder / _LOCK)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout as error:
        raise InputError(f"{output}: another job is writing it; wait for that one, or stop it") from error
    is_finished = False
    try:
        shutil.rmtree(folder / SCRATCH, ignore_errors=True)  # the half-written output of a killed run
        (folder / SCRATCH).mkdir()
        yield folder
        is_finished = True
    finally:
        state = (path for pattern in state_files for path in folder.glob(pattern))
        holds_work = not is_finished and any(path.stat().st_size for path in state)
        lock.release()
        if not holds_work:
            shutil.rmtree(folder, ignore_errors=True)
