"""Documents to a file, a folder or standard output."""

import gzip
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats import registry, tables
from eventnugget.formats.registry import Format, by_extension, by_name
from eventnugget.formats.report import Report
from eventnugget.formats.writing import Writing
from eventnugget.system import atomic

STANDARD_OUTPUT = Path("-")


def _html_report(documents: Iterable[Document], writing: Writing) -> Iterator[str]:
    from eventnugget.display import html  # Jinja is slow to import, and no other output needs it

    return html.page(map(html.Panel.of, documents), scratch=writing.scratch, title="Events")


WRITABLE = registry.WRITABLE | {"html": Format("html", registry.READABLE["html"].extensions, lines=_html_report)}
"""Every output: the formats, and the report."""


def write(
    documents: Iterable[Document],
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    tokens: str | os.PathLike[str] | None = None,
    per: Literal["mention", "event"] = "mention",
    date_field: str | None = None,
) -> None:
    """Write whole or not at all, and log what the format cannot hold. "-" is standard output."""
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
    scratch: Path | None = None,
) -> None:
    report = Report()
    if target == STANDARD_OUTPUT and format.lines:
        write_text(format.lines(documents, Writing(report, tokens, None, per, date_field)), target)
    else:
        with atomic.replacing(target, scratch) as draft:
            writing = Writing(report, tokens, None if draft == target else draft.parent, per, date_field)
            if format.lines:
                _write_lines(format.lines(documents, writing), draft, packed=_is_packed(target))
            elif format.write:
                format.write(documents, draft, writing)
    report.log()


def write_text(lines: Iterable[str], target: Path) -> None:
    if target == STANDARD_OUTPUT:
        sys.stdout.buffer.writelines(map(_encoded, lines))
        sys.stdout.buffer.flush()
    else:
        with atomic.replacing(target) as draft:
            _write_lines(lines, draft, packed=_is_packed(target))


def _write_lines(lines: Iterable[str], path: Path, *, packed: bool) -> None:
    # No name or time in the gzip header, so that equal results are equal files.
    with path.open("wb") as file, gzip.GzipFile("", "wb", 6, file, mtime=0) if packed else file as output:
        output.writelines(map(_encoded, lines))


def _is_packed(target: Path) -> bool:
    return target.suffix.lower() == ".gz"


def _encoded(line: str) -> bytes:
    # A lone surrogate comes out as \udXXX, which in JSON is its own escape.
    return line.encode(errors="backslashreplace")


def output_format(target: Path, name: str | None, *, per: str = "mention") -> Format:
    """The format to write. Refuses a target that writing would harm, before any work is done."""
    if name:
        chosen = by_name(name, WRITABLE, "--to")
    elif target == STANDARD_OUTPUT or atomic.is_stream(target):
        chosen = WRITABLE["jsonl"]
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
    """No command writes over an input, be it named or one of the files in a named folder."""
    if target == STANDARD_OUTPUT:
        return
    written = target.resolve()
    for path in (path for path in inputs if path and path.exists()):
        read = path.resolve()
        if read == written or written in read.parents or (target.is_file() and target.samefile(path)):
            raise InputError(f"{target}: would replace the input {path}; choose another output")
        if read in written.parents and target.exists():
            raise InputError(f"{target}: is among the inputs in {path}; choose an output outside that folder")
