"""Progress on standard error: a bar on a terminal, and a line now and then in a log file."""

import sys
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

Item = TypeVar("Item")

_SECONDS_BETWEEN_LINES = 60


def tracked(items: Iterable[Item], description: str, total: int, *, show: bool = True) -> Iterator[Item]:
    if not show:
        yield from items
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            yield from bar.track(items, total, description=description)
    else:
        started = last_line = time.monotonic()
        for done, item in enumerate(items, 1):
            yield item
            if (now := time.monotonic()) - last_line > _SECONDS_BETWEEN_LINES:
                left = timedelta(seconds=round((now - started) * (total - done) / done))
                print(f"{description}: {done:,} of {total:,}, {left} left", file=sys.stderr, flush=True)
                last_line = now
