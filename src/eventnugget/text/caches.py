"""Remembering what was worked out for each word, within a bound on memory."""

from itertools import islice
from typing import TypeVar

Value = TypeVar("Value")


def within_limit(cache: dict[str, Value], limit: int) -> dict[str, Value]:
    """Give the cache itself or, once it is full, its older half, since common words are among the first to turn up.

    The half is a new dict, so a thread that is still reading the old one misses nothing.
    """
    return cache if len(cache) <= limit else dict(islice(cache.copy().items(), limit // 2))
