"""The table of formats, and finding one by name or extension."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats import (
    brat,
    casie,
    conll,
    delimited,
    ere,
    html_report,
    json_array,
    jsonl,
    maven,
    parquet,
    tbf,
    text,
)
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading
from eventnugget.formats.sources import ERE_EXTENSIONS
from eventnugget.formats.writing import Writing


@dataclass(frozen=True)
class Format:
    name: str
    extensions: tuple[str, ...]
    read: Callable[[InputFile, Reading], Iterator[Document]] | None = None
    lines: Callable[[Iterable[Document], Writing], Iterator[str]] | None = None
    """A writer of text, which can also go to standard output."""
    write: Callable[[Iterable[Document], Path, Writing], None] | None = None
    """A writer that needs a path."""
    only_by_name: bool = False

    def extension_of(self, path: Path) -> str | None:
        """The end of the name that marks this format, with any `.gz`."""
        name = path.name.lower()
        endings = (extension + packing for extension in self.extensions for packing in ("", ".gz"))
        return next((ending for ending in endings if name.endswith(ending)), None)


_CONLL_EXTENSIONS = (".conll", ".bio", ".iob", ".iob2")

# The first match wins, so longer extensions come first.
_FORMATS = (
    Format("jsonl", (".jsonl", ".ndjson"), jsonl.read, jsonl.lines),
    Format("json", (".json",), json_array.read),
    Format("csv", (".csv",), delimited.read, delimited.lines),
    Format("tsv", (".tsv",), delimited.read, partial(delimited.lines, separator="\t")),
    Format("parquet", (".parquet",), parquet.read, write=parquet.write),
    Format("text", text.TEXT_EXTENSIONS, text.read),
    Format("ere", ERE_EXTENSIONS, ere.read),
    Format("xml", text.MARKUP_EXTENSIONS[:2], text.read),
    Format("html", text.MARKUP_EXTENSIONS[2:], text.read, html_report.lines),
    Format("tbf", (".tbf",), tbf.read, tbf.lines),
    Format("brat", (".ann",), brat.read, write=brat.write),
    Format("conll", _CONLL_EXTENSIONS, conll.read, conll.lines),
    Format("conll-bio1", _CONLL_EXTENSIONS, conll.read, partial(conll.lines, bio1=True), only_by_name=True),
    Format("casie", (".json",), casie.read, only_by_name=True),
    Format("maven", (".jsonl",), maven.read, only_by_name=True),
)
READABLE = {format.name: format for format in _FORMATS if format.read}
WRITABLE = {format.name: format for format in _FORMATS if format.lines or format.write}


def by_name(name: str, among: dict[str, Format], option: str) -> Format:
    if name.lower() not in among:
        raise InputError(f"{option} {name} is not possible; choose from {', '.join(among)}")
    return among[name.lower()]


def by_extension(path: Path, among: dict[str, Format]) -> Format | None:
    return next((f for f in among.values() if not f.only_by_name and f.extension_of(path)), None)
