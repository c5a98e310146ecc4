"""A text as runs of plain and marked text, and the labels and colours of its marks."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from eventnugget.document import Span
from eventnugget.ontology import TAC_TYPES, family

_FAMILIES = list(dict.fromkeys(map(family, TAC_TYPES)))
_FAMILY_HUES = dict(zip(_FAMILIES, (205, 8, 180, 262, 325, 70, 135, 32, 48), strict=True))
REALIS_SIGNS = {"Actual": "●", "Generic": "≡", "Other": "?"}
_VERDICT_SIGNS = {"correct": "✓", "other span": "≈"}


class Tag(NamedTuple):
    """One label on a stretch of text."""

    spans: tuple[Span, ...]
    type: str
    realis: str | None
    score: float | None = None
    verdict: str | None = None
    """In a comparison, the verdict is "correct" or the kind of mistake."""
    side: str | None = None
    """The side, gold or system, is given where each has a tag for the same mistake."""
    outcome: int | None = None
    """The two tags of one mistake have the same number, so that they are shown and counted together."""

    @property
    def start(self) -> int:
        return min(self.spans)[0]

    @property
    def end(self) -> int:
        return max(self.spans)[1]

    @property
    def badge(self) -> str:
        sign = _VERDICT_SIGNS.get(self.verdict or "", "✗")
        return sign if self.verdict == "correct" else f"{sign} {self.side or self.verdict}"

    def label(self, text: str, run: "Run") -> str:
        """Word the label. It quotes its trigger if that is not the whole of the marked run."""
        is_whole = self.spans == ((run.start, run.end),)
        parts = [] if is_whole else [f"“{' … '.join(text[start:end] for start, end in self.spans)}”"]
        parts += [self.type, REALIS_SIGNS.get(self.realis or "", ""), self.realis or ""]
        parts += [] if self.score is None else [f"{self.score:.2f}"]
        return " ".join(filter(None, parts))


@dataclass
class Run:
    """A stretch of text, which is marked if it has tags."""

    start: int
    end: int
    tags: list[Tag] = field(default_factory=list)


def runs(length: int, tags: Iterable[Tag]) -> Iterator[Run]:
    """Tile a text of this length. Tags that overlap share one run."""
    marked = Run(0, 0)
    for tag in sorted(tags, key=lambda tag: tag.start):
        if tag.start >= marked.end:
            yield marked
            yield Run(marked.end, tag.start)
            marked = Run(tag.start, tag.start)
        marked.end = max(marked.end, tag.end)
        marked.tags.append(tag)
    yield marked
    yield Run(marked.end, length)


@lru_cache(maxsize=4096)
def hue(type_name: str) -> int:
    """Choose a colour by the type's family: a fixed one for each TAC family, and a stable one for any other."""
    name = family(type_name)
    return _FAMILY_HUES.get(name) or zlib.crc32(name.encode(errors="replace")) % 360
