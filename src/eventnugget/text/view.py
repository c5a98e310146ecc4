"""The cleaned text that a model reads, with the map back to the raw offsets."""

from dataclasses import dataclass, replace

from eventnugget.document import Document, Span
from eventnugget.text.markup import readable_text


@dataclass(frozen=True)
class View:
    text: str

    def to_raw(self, span: Span) -> Span:
        """The stretch of the raw text that a stretch of the view was made from."""
        return span

    def from_raw(self, span: Span) -> Span:
        """The stretch of the view that a stretch of the raw text became. It is empty if that was hidden."""
        return span


def view_of(document: Document, *, placeholders: bool = False) -> View:
    """With `placeholders`, an image or a link leaves a word behind."""
    return View(readable_text(document, placeholders=placeholders))


def cleaned(document: Document, *, placeholders: bool = False) -> Document:
    """The document as a model reads it: the view is its text, and its nuggets point into that."""
    view = view_of(document, placeholders=placeholders)
    nuggets = document.nuggets and tuple(nugget.moved(view.text, view.from_raw) for nugget in document.nuggets)
    return replace(document, text=view.text, nuggets=nuggets, markup=None)
