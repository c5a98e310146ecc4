"""Progress on standard error: a bar on a terminal, and a line now and then in a log file."""

import logging
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

log = logging.getLogger(__name__)

Item = TypeVar("Item")

_SECONDS_BETWEEN_LINES = 60
_ITEMS_TO_ESTIMATE_FROM = 10


@contextmanager
def progress(description: str, *, show: bool) -> Iterator[Callable[[float], None]]:
    """Show the progress of a block, which is given a function to call with the share that is done."""
    if not show or sys.stderr is None:
        yield lambda share: None
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(description, total=1)
            yield lambda share: bar.update(task, completed=share)
    else:
        last_time, last_share = time.monotonic(), 0.0

        def update(share: float) -> None:
            nonlocal last_time, last_share
            if (now := time.monotonic()) - last_time > _SECONDS_BETWEEN_LINES and share > last_share:
                left = timedelta(seconds=round((now - last_time) * (1 - share) / (share - last_share)))
                print(f"{description}: {share:.0%}, {left} left", file=sys.stderr, flush=True)
                last_time, last_share = now, share

        yield update


def tracked(items: Iterable[Item], description: str, total: int, *, show: bool) -> Iterator[Item]:
    with progress(description, show=show) as update:
        for done, item in enumerate(items, 1):
            yield item
            update(done / total)


def with_estimate(items: Sequence[Item], description: str) -> Iterator[Item]:
    """Pass the items on, and log early how long the work on all will take. The slow first one is not timed."""
    yield from items[:1]
    started, timed = time.monotonic(), items[1 : 1 + _ITEMS_TO_ESTIMATE_FROM]
    yield from timed
    if timed:
        minutes = (time.monotonic() - started) / len(timed) * len(items) / 60
        log.info("%s will take about %d min", description, math.ceil(minutes))
    yield from items[1 + len(timed) :]
