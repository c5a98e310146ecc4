"""Splitting a stream of documents into even portions of work, and putting the results back together.

A shard is a list of passages. It may hold many short documents or part of a long one, so every core
stays busy and little is lost on a stop, whatever the input looks like.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from typing import Protocol

from eventnugget.document import Document, Nugget, Span
from eventnugget.errors import InputError
from eventnugget.system.cores import available_cores
from eventnugget.text.segmentation import passages

Shard = list[str]
Found = list[list[Nugget]]
"""The nuggets of each passage of a shard."""
Submit = Callable[[Shard], Callable[[], Found]]
"""Starts a shard, and returns the call that waits for its result."""
Run = Callable[[Iterator[Shard]], Iterator[Found]]
"""Gives the result of each shard, in order."""

# Journals are matched shard by shard, so changing these makes unfinished jobs start again.
_SHARD_CHARACTERS = 4000
_SHARD_PASSAGES = 100
_SHARDS_AHEAD_PER_THREAD = 4


class Workers(Protocol):
    def started(self) -> AbstractContextManager[Submit]: ...

    def threads(self) -> int: ...


class Threads:
    """Workers on this machine. They share one model, and the matrix products run outside the GIL."""

    def __init__(self, find: Callable[[Shard], Found], count: int | None) -> None:
        if count is not None and not 1 <= count <= 1024:
            raise InputError(f"the number of workers is {count}; give 1 to 1024")
        self._find, self._count = find, count or available_cores()

    @contextmanager
    def started(self) -> Iterator[Submit]:
        pool = ThreadPoolExecutor(self._count)
        try:
            yield lambda shard: pool.submit(self._find, shard).result
        finally:
            pool.shutdown(cancel_futures=True)

    def threads(self) -> int:
        return self._count


def in_order(workers: Workers, shards: Iterable[Shard]) -> Iterator[Found]:
    """Each shard's result, reading only a little ahead."""
    pending: deque[Callable[[], Found]] = deque()
    with workers.started() as submit:
        for shard in shards:
            pending.append(submit(shard))
            while len(pending) > _SHARDS_AHEAD_PER_THREAD * workers.threads():
                yield pending.popleft()()
        while pending:
            yield pending.popleft()()


def detect(
    documents: Iterable[Document],
    readable: Callable[[Document], str],
    run: Run,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Iterator[Document]:
    """The documents with their nuggets. `on_progress` gets the finished share of the text read so far."""
    under_way: deque[tuple[Document, Span]] = deque()
    characters_read = characters_done = 0

    def shards() -> Iterator[Shard]:
        nonlocal characters_read
        shard, length = [], 0
        for document in documents:
            text = readable(document)
            characters_read += len(text)
            for start, end in passages(text):
                under_way.append((document, (start, end)))
                shard.append(text[start:end])
                length += end - start
                if length >= _SHARD_CHARACTERS or len(shard) >= _SHARD_PASSAGES:
                    yield shard
                    shard, length = [], 0
        if shard:
            yield shard

    nuggets: list[Nugget] = []
    for found in run(shards()):
        for in_passage in found:
            document, (start, end) = under_way.popleft()
            nuggets += map(partial(_in_document, document.text, start), in_passage)
            characters_done += end - start
            if end == len(document.text):
                yield replace(document, nuggets=tuple(nuggets))
                nuggets = []
        on_progress(characters_done / max(characters_read, 1))


def _in_document(text: str, shift: int, nugget: Nugget) -> Nugget:
    start, end = nugget.start + shift, nugget.end + shift
    return Nugget(start, end, text[start:end], nugget.type, nugget.realis, nugget.score)
