"""Turning what a program hands over, such as strings and records, into documents."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from eventnugget.document import Document
from eventnugget.formats.reading import Reading, ReadOptions
from eventnugget.formats.records import to_document
from eventnugget.formats.report import Report

Item = str | dict[str, Any] | Document


def as_documents(
    items: Iterable[Item],
    *,
    text: str | Iterable[str] | None = None,
    id_field: str | None = None,
    markup: bool = False,
    skip_quotes: bool = False,
) -> Iterator[Document]:
    """Parse records as the lines of a JSON Lines file are parsed. An item with no id gets its number, from 1."""
    text_fields = (text,) if isinstance(text, str) else tuple(text or ())
    options = ReadOptions(
        text_fields=text_fields, id_field=id_field, markup=markup, skip_quotes=skip_quotes, labels=False
    )
    reading = Reading([], options, Report())
    for number, item in enumerate(items, 1):
        if isinstance(item, dict):
            yield to_document(item, f"document {number}", str(number), reading)
        elif isinstance(item, str | Document):
            document = Document(str(number), item) if isinstance(item, str) else item
            yield replace(document, markup=options.markup_mode) if options.markup else document
        else:
            raise TypeError(f"item {number} is a {type(item).__name__}; give strings, dicts or Documents")
