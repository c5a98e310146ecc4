"""A text as runs of plain and marked text. Cutting it here keeps a browser's UTF-16 offsets out of it."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from eventnugget.document import Span
from eventnugget.ontology import TAC_TYPES

_FAMILIES = list(dict.fromkeys(name.split(".")[0] for name in TAC_TYPES))
_FAMILY_HUES = dict(zip(_FAMILIES, (205, 8, 180, 262, 325, 70, 135, 32, 48), strict=True))


class Tag(NamedTuple):
    spans: tuple[Span, ...]
    type: str
    realis: str | None
    score: float | None = None
    verdict: str | None = None
    """In a comparison: correct, or the kind of mistake."""
    side: str | None = None

    @property
    def start(self) -> int:
        return min(self.spans)[0]

    @property
    def end(self) -> int:
        return max(self.spans)[1]


@dataclass
class Run:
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
            marked = Run(tag.start, tag.end)
        marked.end = max(marked.end, tag.end)
        marked.tags.append(tag)
    yield marked
    yield Run(marked.end, length)


def hue(type_name: str) -> int:
    """A colour for each TAC family, and a stable one for any other type."""
    family = type_name.split(".")[0]
    return _FAMILY_HUES[family] if type_name in TAC_TYPES else zlib.crc32(type_name.encode(errors="replace")) % 360
