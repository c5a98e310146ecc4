"""Documents to a file, a folder or standard output."""

import gzip
import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, Literal

from eventnugget.display.glossary import Note
from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats import registry, tables
from eventnugget.formats.format import Format
from eventnugget.formats.registry import by_extension, by_name
from eventnugget.formats.report import Report
from eventnugget.formats.writing import Writing
from eventnugget.system import atomic
from eventnugget.system.streams import STANDARD_OUTPUT, check_is_open, is_stream, open_stream

log = logging.getLogger(__name__)


def _html_report(documents: Iterable[Document], writing: Writing) -> Iterator[str]:
    from eventnugget.display import html  # Jinja is slow to import, and no other output needs it

    return html.report(documents, writing)


WRITABLE = registry.WRITABLE | {"html": Format("html", registry.READABLE["html"].extensions, lines=_html_report)}
"""Everything that can be written: the formats, and the HTML report."""


def write(
    documents: Iterable[Document],
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    tokens: str | os.PathLike[str] | None = None,
    per: Literal["mention", "event"] = "mention",
    date_field: str | None = None,
) -> None:
    """Write documents whole or not at all, and log what the format cannot hold. The path "-" is standard output.

    In a table, `per` says whether a row is one mention or one event, and `date_field` names each document's date.
    """
    target = Path(path)
    chosen = output_format(target, format, per=per)
    write_as(chosen, documents, target, tokens=Path(tokens) if tokens else None, per=per, date_field=date_field)


def write_as(
    format: Format,
    documents: Iterable[Document],
    target: Path,
    *,
    tokens: Path | None = None,
    per: Literal["mention", "event"] = "mention",
    date_field: str | None = None,
    filtered: str | None = None,
    taught: Mapping[str, Note] | None = None,
    scratch: Path | None = None,
) -> None:
    """Write in a format that `output_format` has chosen. `scratch` is a folder on the output's disk for drafts."""
    if format not in (*tables.FORMATS, WRITABLE["html"]):
        warn_of_unused(date_field)
    writing = Writing(Report(), tokens, scratch, per, date_field, filtered, taught)
    if format.lines and is_stream(target):
        write_text(format.lines(documents, writing), target)
    else:
        with atomic.replacing(target, scratch) as draft:
            writing = replace(writing, scratch=draft.parent)
            if format.lines:
                with draft.open("wb") as file:
                    _write_lines(format.lines(documents, writing), file, packed=_is_packed(target))
            elif format.write:
                format.write(documents, draft, writing)
    writing.report.log()


def warn_of_unused(date_field: str | None) -> None:
    if date_field:
        log.warning("--date-field has no effect on this output; only tables and the HTML report give events a date")


def write_text(lines: Iterable[str], target: Path) -> None:
    """Write text as UTF-8: to a stream as it comes, and to a file whole or not at all."""
    if is_stream(target):
        with open_stream(target) as stream:
            _write_lines(lines, stream, packed=_is_packed(target))
    else:
        with atomic.replacing(target) as draft, draft.open("wb") as file:
            _write_lines(lines, file, packed=_is_packed(target))


def _write_lines(lines: Iterable[str], file: BinaryIO, *, packed: bool) -> None:
    # No name or time in the gzip header, so that equal results are equal files.
    with gzip.GzipFile("", "wb", 6, file, mtime=0) if packed else nullcontext(file) as output:
        output.writelines(map(_encoded, lines))


def _is_packed(target: Path) -> bool:
    return target.suffix.lower() == ".gz"


def _encoded(line: str) -> bytes:
    # A lone surrogate comes out as \udXXX, which in JSON is its own escape.
    return line.encode(errors="backslashreplace")


def output_format(target: Path, name: str | None, *, per: str = "mention") -> Format:
    """Choose the format to write, and refuse a target that writing would harm before any work is done."""
    check_is_open(target)
    if name:
        chosen = by_name(name, WRITABLE, "--to")
    elif is_stream(target):
        chosen = by_extension(target, WRITABLE) or WRITABLE["jsonl"]
    elif not target.suffix:
        chosen = WRITABLE["brat"]
    elif (found := by_extension(target, WRITABLE)) and found.name != "brat":
        chosen = found
    else:
        raise InputError(f"{target}: cannot write this kind of file; name a format with --to ({', '.join(WRITABLE)})")
    if per not in ("mention", "event"):
        raise InputError(f"--per {per} is not possible; choose mention or event")
    if per == "event" and chosen not in tables.FORMATS:
        kinds = ", ".join(table.name for table in tables.FORMATS)
        raise InputError(f"--per event is for tables, and the output is {chosen.name}; write one of {kinds}")
    if _is_packed(target) and not chosen.lines:
        raise InputError(f"{target}: {chosen.name} cannot be gzipped; leave out .gz")
    if target == STANDARD_OUTPUT and not chosen.lines:
        raise InputError(f"{chosen.name} cannot go to standard output; name an output with -o")
    # An existing brat folder may hold someone's corrections.
    if chosen.name == "brat" and target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target}: already exists, and brat is written as a new folder; choose another name")
    if chosen.name != "brat" and target.is_dir():
        raise InputError(f"{target}: is a folder; give a file name")
    return chosen


def refuse_overwriting(target: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse to write over an input, be it named or one of the files in a named folder."""
    if target == STANDARD_OUTPUT:
        return
    written = target.resolve()
    for path in (path for path in inputs if path and path.exists()):
        read = path.resolve()
        if read == written or written in read.parents or (target.is_file() and target.samefile(path)):
            raise InputError(f"{target}: would replace the input {path}; choose another output")
        if read in written.parents and target.exists():
            raise InputError(f"{target}: is among the inputs in {path}; choose an output outside that folder")
