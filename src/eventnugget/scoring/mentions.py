"""The little that the metric needs to know about a nugget."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

from eventnugget.document import Document, Span, labelled, unique


class Mention(NamedTuple):
    spans: tuple[Span, ...]
    """Characters or, in token mode, a number for each token id."""
    type: str
    realis: str | None
    trigger: str = ""
    score: float | None = None
    characters: tuple[Span, ...] | None = None
    """In token mode, where the mention is in the text, if that is known."""


@dataclass(frozen=True)
class Side:
    """The gold or the system mentions of a corpus, by document id, in file order."""

    mentions: dict[str, list[Mention]]
    texts: dict[str, str] = field(default_factory=dict)
    """Empty for a format that holds no text."""
    mode: Literal["character", "token"] = "character"

    @classmethod
    def from_documents(cls, documents: Iterable[Document]) -> Self:
        mentions, texts = {}, {}
        for document in unique(labelled(documents)):
            mentions[document.id] = [
                Mention(n.spans, n.type, n.realis, n.text, n.score) for n in document.nuggets or ()
            ]
            texts[document.id] = document.text
        return cls(mentions, texts)
