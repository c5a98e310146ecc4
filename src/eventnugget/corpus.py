"""Conditions that a stream of documents must meet for a job."""

from collections.abc import Iterable, Iterator

from eventnugget.document import Document
from eventnugget.errors import InputError


def labelled(documents: Iterable[Document]) -> Iterator[Document]:
    for document in documents:
        if document.nuggets is None:
            raise InputError(
                f'{document.where}: the document is unlabelled; label it, or write "nuggets": [] if it has no events'
            )
        yield document


def unique(documents: Iterable[Document]) -> Iterator[Document]:
    seen: dict[str, str] = {}
    for document in documents:
        if document.id in seen:
            first = f" (first at {seen[document.id]})" if seen[document.id] else ""
            raise InputError(
                f"{document.where}: the id {document.id!r} is used twice{first}; give each document its own"
            )
        seen[document.id] = document.origin
        yield document
