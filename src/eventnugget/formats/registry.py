"""The table of formats, and finding one by its name, or by a file's extension or content."""

from pathlib import Path

from eventnugget.errors import InputError
from eventnugget.formats import corpora, documents, tables
from eventnugget.formats.documents.feed import is_feed
from eventnugget.formats.documents.text import beginning
from eventnugget.formats.format import Format
from eventnugget.formats.input_file import InputFile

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


def by_content(path: Path) -> Format | None:
    """Recognise what a name does not give away: Hive's Parquet files have no extension, and feeds have XML's."""
    head = beginning(InputFile(path))
    return READABLE["parquet"] if head.startswith("PAR1\x15") else READABLE["feed"] if is_feed(head) else None
