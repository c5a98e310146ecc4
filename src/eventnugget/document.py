"""The data that flows through everything else."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

Span = tuple[int, int]


class Realis(StrEnum):
    ACTUAL = "Actual"
    GENERIC = "Generic"
    OTHER = "Other"


class Markup(StrEnum):
    """What to hide from a detector in a text that holds HTML or XML."""

    TAGS = "tags"
    TAGS_AND_QUOTES = "tags+quotes"


@dataclass(frozen=True, slots=True)
class Nugget:
    """One event mention. Offsets are code points, end excluded, and `text` is `document.text[start:end]`."""

    start: int
    end: int
    text: str
    type: str
    realis: Realis | None = None
    score: float | None = None
    fragments: tuple[Span, ...] = ()
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)

    @property
    def spans(self) -> tuple[Span, ...]:
        """The stretches of text that the trigger covers: several if it is discontinuous."""
        return self.fragments or ((self.start, self.end),)


@dataclass(frozen=True, slots=True)
class Document:
    """A raw text. `nuggets` is None if it is unlabelled, and empty if it has no events."""

    id: str
    text: str
    nuggets: tuple[Nugget, ...] | None = None
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)
    markup: Markup | None = None
    foreign_language: str | None = None
    """Set by a detector when the text is not in its language: few nuggets then mean nothing."""
    origin: str = field(default="", compare=False, repr=False)
    """The file and line that it was read from, for messages."""

    @property
    def where(self) -> str:
        return self.origin or f"document {self.id!r}"

    def _repr_html_(self) -> str:
        from eventnugget.display.html import fragment  # Jupyter looks for this method here and nowhere else

        return fragment(self)
