"""The table of formats, and finding one by name or extension."""

from pathlib import Path

from eventnugget.errors import InputError
from eventnugget.formats import corpora, documents, tables
from eventnugget.formats.format import Format

# The first match wins, and the extensions of ERE end as plain XML's does.
_FORMATS = (*corpora.FORMATS, *tables.FORMATS, *documents.FORMATS)
READABLE = {format.name: format for format in _FORMATS if format.read}
WRITABLE = {format.name: format for format in _FORMATS if format.lines or format.write}


def by_name(name: str, among: dict[str, Format], option: str) -> Format:
    if name.lower() not in among:
        raise InputError(f"{option} {name} is not possible; choose from {', '.join(among)}")
    return among[name.lower()]


def by_extension(path: Path, among: dict[str, Format]) -> Format | None:
    return next((f for f in among.values() if not f.only_by_name and f.extension_of(path)), None)
