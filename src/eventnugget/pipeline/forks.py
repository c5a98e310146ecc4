"""Workers in forks of this process, which is a worker too.

On a fast CPU, nearly half of a model's time is spent in Python, where threads would wait for each other. Forks do
not, and they share the memory of all that was loaded before they were made.

`ProcessPoolExecutor` can hang when a worker is killed or Ctrl+C comes twice. Here each fork has a pipe of its own, so
either side notices when the other is gone, however that came about.
"""

import gc
import os
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import TYPE_CHECKING

from eventnugget.detectors.model_set import Code, ModelSet
from eventnugget.detectors.stack import STACK
from eventnugget.detectors.transformer.settings import TransformerSettings
from eventnugget.pipeline.options import Search
from eventnugget.pipeline.shards import Found, Shard, find, languages_in
from eventnugget.pipeline.workers import Workers
from eventnugget.system.memory import release_free_memory

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_MOST_FORKS = 8
"""The process that reads and writes could not keep more of them busy."""
_BATCHES_FOR_A_FORK = 3
"""When so many are under way, this process runs the next batch itself."""


def can_fork(models: ModelSet) -> bool:
    """Neither macOS's own libraries nor PyTorch's threads survive a fork."""
    architectures = {member.manifest.architecture for member in models.members.values()}
    return sys.platform == "linux" and architectures <= {TransformerSettings.architecture, STACK}


class Forks(Workers):
    """Only the command uses these, as another program's threads and connections might not bear being forked."""

    def __init__(self, models: ModelSet, count: int) -> None:
        self._models, self._forks = models, min(count - 1, _MOST_FORKS)
        self._loaded: set[Code] = set()
        self._sent: list[Future[Found]] = []
        self._pool: _Pool | None = None

    @contextmanager
    def started(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._stop(cancel=True)

    def submit(self, search: Search, shard: Shard) -> Future[Found]:
        is_loaded = self._loaded.issuperset(languages_in(shard))
        self._sent = [future for future in self._sent if not future.done()]
        if is_loaded and len(self._sent) < _BATCHES_FOR_A_FORK * self._forks:
            self._pool = self._pool or _Pool(self._models, self._forks)
            self._sent.append(self._pool.submit(search, shard))
            return self._sent[-1]
        done_here: Future[Found] = Future()
        done_here.set_result(find(self._models, search, shard))
        if not is_loaded:  # new forks will share the model that was just loaded
            self._loaded.update(languages_in(shard))
            self._stop(cancel=False)
        return done_here

    def capacity(self) -> int:
        return self._forks + 1

    def _stop(self, *, cancel: bool) -> None:
        if self._pool:
            self._pool.stop(cancel=cancel)
            self._pool = None


class _Pool:
    """Some forks, and as many threads to wait for them. A thread whose fork is lost does the work itself."""

    def __init__(self, models: ModelSet, count: int) -> None:
        from multiprocessing.connection import Pipe  # slow to import, and a job of one batch does not need it

        self._models, self._threads = models, ThreadPoolExecutor(count)
        self._pipes: dict[int, Connection] = {}
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        release_free_memory()
        gc.freeze()  # a search for garbage would write to every shared page, and so copy it
        with _signals_held(), suppress(OSError):  # the system may allow no more processes
            for _ in range(count):
                ours, theirs = Pipe()
                if not (pid := os.fork()):
                    self._serve(theirs, others=[ours, *self._pipes.values()])
                theirs.close()
                self._pipes[pid] = ours
                self._idle.put(ours)

    def submit(self, search: Search, shard: Shard) -> Future[Found]:
        return self._threads.submit(self._ask, search, shard)

    def stop(self, *, cancel: bool) -> None:
        self._threads.shutdown(cancel_futures=cancel)
        while self._pipes:
            pid, pipe = self._pipes.popitem()
            pipe.close()
            with suppress(ChildProcessError):  # whoever started us may have turned waiting off
                os.waitpid(pid, 0)

    def _ask(self, search: Search, shard: Shard) -> Found:
        if self._pipes:
            pipe = self._idle.get()
            try:
                with suppress(EOFError, OSError):
                    pipe.send((search, shard))
                    found: Found = pipe.recv()
                    return found
            finally:
                self._idle.put(pipe)
        return find(self._models, search, shard)

    def _serve(self, pipe: "Connection", others: list["Connection"]) -> None:
        """Work until the parent's end closes. A failure ends the fork silently, and recurs in the parent."""
        try:
            for other in others:
                other.close()
            while True:
                pipe.send(find(self._models, *pipe.recv()))
        finally:
            os._exit(0)  # the parent's files and buffers are not ours to close


@contextmanager
def _signals_held() -> Iterator[None]:
    """Python loses an interrupt that comes during a fork. The forks never leave this block, and so ignore these."""
    held: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(number, lambda number, _: held.append(number)) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, handlers, strict=True):
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])
