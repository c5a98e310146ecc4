"""Running batches of shards on an executor, a few ahead, with the results in order."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from itertools import chain, islice
from typing import Any

from eventnugget.detectors.model_set import ModelSet
from eventnugget.errors import InputError
from eventnugget.pipeline.journal import Journal
from eventnugget.pipeline.options import Search
from eventnugget.pipeline.shards import Found, Shard, find
from eventnugget.system.cores import available_cores

_BATCHES_AHEAD_PER_WORKER = 3
_SINGLE_SHARDS = 16
_SHARDS_IN_A_BATCH = 2
"""More would be hardly faster, and each worker would hold more memory."""

_Batch = list[tuple[Shard, Found | None]]
"""Shards that one worker gets together, each with its results if an earlier run has recorded them."""


class Workers(ABC):
    """A place where a model runs: threads or forks on this machine, or a Dask cluster."""

    @abstractmethod
    def started(self) -> AbstractContextManager[None]:
        """Start the workers. Leaving the block drops the work that is still waiting."""

    @abstractmethod
    def submit(self, search: Search, shard: Shard) -> Future[Any]: ...

    def result(self, future: Future[Any], shard: Shard) -> Found:
        found: Found = future.result()
        return found

    @abstractmethod
    def capacity(self) -> int:
        """Say how many batches can run at once."""

    def run(self, search: Search, shards: Iterator[Shard], journal: Journal | None) -> Iterator[Found]:
        """Yield each shard's results in order. With a journal, old work is taken from it and new work is added."""
        pending: deque[tuple[_Batch, Future[Any] | None]] = deque()
        with self.started():
            for own in _batches(shards):
                batch = [(shard, journal.recall(shard) if journal else None) for shard in own]
                passages = _still_to_do(batch)
                pending.append((batch, self.submit(search, passages) if passages else None))
                while len(pending) > _BATCHES_AHEAD_PER_WORKER * self.capacity():
                    yield from self._finished(*pending.popleft(), journal)
            last = [found for each in pending for found in self._finished(*each, journal)]
        yield from last  # with the workers gone, their memory is free for finishing a huge document

    def _finished(self, batch: _Batch, future: Future[Any] | None, journal: Journal | None) -> Iterator[Found]:
        new = iter(self.result(future, _still_to_do(batch)) if future else ())
        for shard, found in batch:
            if found is None:
                found = list(islice(new, len(shard)))
                if journal:
                    journal.record(shard, found)
            yield found


def _batches(shards: Iterator[Shard]) -> Iterator[list[Shard]]:
    """Larger batches cost less a word. The first are single shards, so that a small job still uses every core."""
    yield from ([shard] for shard in islice(shards, _SINGLE_SHARDS))
    while batch := list(islice(shards, _SHARDS_IN_A_BATCH)):
        yield batch


def _still_to_do(batch: _Batch) -> Shard:
    return [passage for shard, found in batch if found is None for passage in shard]


def worker_count(chosen: int | None) -> int:
    if chosen is not None and not 1 <= chosen <= 1024:
        raise InputError(f"the number of workers is {chosen}; give 1 to 1024")
    return chosen or available_cores()


class Threads(Workers):
    """Workers in this process. They share the models, whose matrix products run outside Python's lock."""

    def __init__(self, models: ModelSet, count: int | None = None) -> None:
        self._models, self._count = models, worker_count(count)

    @contextmanager
    def started(self) -> Iterator[None]:
        self._pool = ThreadPoolExecutor(self._count)
        try:
            yield
        finally:
            self._pool.shutdown(cancel_futures=True)

    def submit(self, search: Search, shard: Shard) -> Future[Found]:
        return self._pool.submit(find, self._models, search, shard)

    def capacity(self) -> int:
        return self._count

    def run(self, search: Search, shards: Iterator[Shard], journal: Journal | None) -> Iterator[Found]:
        first = list(islice(shards, 2))
        if len(first) == 1 and not journal:  # one small call is done before a thread would have started
            yield find(self._models, search, first[0])
        else:
            yield from super().run(search, chain(first, shards), journal)
