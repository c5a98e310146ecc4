"""Workers in forks of this process, which is a worker too.

On a fast CPU, nearly half of a model's time is spent in Python, where threads would wait for each other. Forks do
not, and they share the memory of all that was loaded before they were made.
"""

import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager

from eventnugget.detectors.model_set import Code, ModelSet
from eventnugget.detectors.stack import STACK
from eventnugget.detectors.transformer.settings import TransformerSettings
from eventnugget.errors import EventNuggetError
from eventnugget.pipeline.options import Search
from eventnugget.pipeline.shards import Found, Shard, find, languages_in
from eventnugget.pipeline.workers import Workers
from eventnugget.system.memory import release_free_memory

_MOST_FORKS = 8
"""The process that reads and writes could not keep more of them busy."""
_BATCHES_FOR_A_FORK = 3
"""When so many are under way, this process runs the next batch itself."""

_inherited: ModelSet
"""Set only in a fork."""


def can_fork(models: ModelSet) -> bool:
    """macOS's own libraries and PyTorch's threads do not survive a fork. Python keeps a pool's locks in /dev/shm."""
    architectures = {member.manifest.architecture for member in models.members.values()}
    runs_in_onnx = architectures <= {TransformerSettings.architecture, STACK}
    return runs_in_onnx and sys.platform == "linux" and os.access("/dev/shm", os.W_OK)


class Forks(Workers):
    """Only the command uses these, as another program's threads and connections might not bear being forked."""

    def __init__(self, models: ModelSet, count: int) -> None:
        self._models, self._forks = models, min(count - 1, _MOST_FORKS)
        self._sent: list[Future[Found]] = []
        self._loaded: set[Code] = set()
        self._pool: Executor | None = None

    @contextmanager
    def started(self) -> Iterator[None]:
        try:
            yield
        except BrokenExecutor as error:
            raise EventNuggetError(
                "a worker was killed, perhaps for lack of memory; run the command again, with fewer --workers"
            ) from error
        finally:
            if self._pool:
                self._pool.shutdown(cancel_futures=True)

    def submit(self, search: Search, shard: Shard) -> Future[Found]:
        is_loaded = self._loaded.issuperset(languages_in(shard))
        self._sent = [future for future in self._sent if not future.done()]
        if is_loaded and len(self._sent) < _BATCHES_FOR_A_FORK * self._forks:
            self._pool = self._pool or self._new_pool()
            self._sent.append(self._pool.submit(_find, search, shard))
            return self._sent[-1]
        done_here: Future[Found] = Future()
        done_here.set_result(find(self._models, search, shard))
        self._loaded.update(languages_in(shard))
        if self._pool and not is_loaded:  # new forks will share the model that was just loaded
            self._pool.shutdown()
            self._pool = None
        return done_here

    def capacity(self) -> int:
        return self._forks + 1

    def _new_pool(self) -> Executor:
        import multiprocessing  # slow to import, and a job of one batch does not need it
        from concurrent.futures import ProcessPoolExecutor

        release_free_memory()
        gc.freeze()  # a search for garbage would write to every shared page, and so copy it
        return ProcessPoolExecutor(self._forks, multiprocessing.get_context("fork"), _start, (self._models,))


def _start(models: ModelSet) -> None:
    global _inherited
    _inherited = models
    os.setpgrp()  # Ctrl+C and the like then reach only the parent, which stops its forks in good order
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a pool that has lost one fork ends the others with this
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A parent that is killed cannot stop its forks, which would hold on to the job's lock."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _find(search: Search, shard: Shard) -> Found:
    return find(_inherited, search, shard)
