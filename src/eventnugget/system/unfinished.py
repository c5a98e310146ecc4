"""The folder beside an output that keeps the state of its job until the job is done."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from eventnugget.errors import InputError

SCRATCH = "scratch"
"""The name of the subfolder in which outputs are drafted."""
CHECKPOINTS = "checkpoint-*.pt"
"""The pattern of the files in which training keeps its state."""
_LOCK = "lock"
_UNFINISHED = ".unfinished"


def is_job_folder(folder: Path) -> bool:
    """Whether `job_folder` made this folder. A user's own may have such a name too."""
    return folder.name.endswith(_UNFINISHED) and (folder / SCRATCH).is_dir()


@contextmanager
def job_folder(output: Path, *state_files: str) -> Iterator[Path]:
    """Create and lock the folder `OUTPUT.unfinished`, for files whose names match the patterns in `state_files`.

    The folder is removed afterwards, unless the job fails and one of those files holds work to go on from.
    """
    import filelock  # slow to import, and a run that writes no file does not need it

    folder = output.with_name(output.name + _UNFINISHED)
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
