"""The commonest words of English and Spanish, as `recipes/word_lists.py` counted them."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, count
from pathlib import Path
from typing import Any

WITHOUT_ACCENTS = str.maketrans("áéíóúüñ", "aeiouun")

_BUCKETS = 4096


class _Ranks(Mapping[str, int]):
    """A hash table whose buckets are lines of text. A dict would take 4.5 MB for each language, and this a sixth."""

    def __init__(self, entries: Iterable[tuple[str, int]]) -> None:
        """Of a word's entries, the first counts."""
        buckets = self._buckets = ["\n"] * _BUCKETS
        for word, rank in entries:
            buckets[hash(word) % _BUCKETS] += f"{word}\t{rank}\n"

    def __contains__(self, word: object) -> bool:
        return f"\n{word}\t" in self._buckets[hash(word) % _BUCKETS]

    def get(self, word: str, default: Any = None) -> Any:
        _, found, rest = self._buckets[hash(word) % _BUCKETS].partition(f"\n{word}\t")
        return int(rest[: rest.index("\n")]) if found else default

    def __getitem__(self, word: str) -> int:
        if rank := self.get(word):
            return int(rank)
        raise KeyError(word)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys("".join(self._buckets).split()[::2]))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return any(bucket != "\n" for bucket in self._buckets)


@cache
def word_ranks(language: str) -> Mapping[str, int]:
    """Give each word its rank, from 1 for the commonest. Only names have a capital, and a compound is one word."""
    words = (Path(__file__).parent / "word_lists" / f"{language}.txt").read_text("utf-8").split()
    entries = zip(words, count(1))
    if language != "es":
        return _Ranks(entries)
    # People often type it without accents.
    plain = ((word.translate(WITHOUT_ACCENTS), rank) for rank, word in enumerate(words, 1) if not word.isascii())
    return _Ranks(chain(entries, plain))
