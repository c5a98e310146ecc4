"""Tables whose rows are labels: a table of examples, and a table from `detect` that someone has corrected.

Both are read through the ordinary reader of their format, with `type` in the place of the text column.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import regex

from eventnugget.document import PARTLY_LABELLED, Document, Nugget, Span
from eventnugget.errors import InputError
from eventnugget.formats.claims import Claim, verified
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading
from eventnugget.formats.records import MissingFieldError, as_text, find_field
from eventnugget.formats.registry import READABLE
from eventnugget.formats.report import Report
from eventnugget.formats.tables import FORMATS
from eventnugget.text.view import view_of

NONE = "none"
"""The type of a counter-example."""
TYPE_NAME, TYPE_DESCRIPTION = "type_name", "type_description"
"""The keys in `Document.extra` for the `type` and `description` of a row in a table of examples."""
REJECTED = "rejected_triggers"
"""The key in `Document.extra` for the spans whose type was blanked. Only a corrected table's documents have it."""
ROW_PLACE = "row_place"
"""The key in `Document.extra` for the id and `start` of a corrected row, which the rows of a double tag share."""

Sources = Callable[[Reading], Mapping[str, Document]]
"""Reads the documents that `--sources` names, by id."""

# Chinese keyboards give the wide brackets. A backslash makes a bracket ordinary text.
_OPENING, _CLOSING = "[\uff3b【", "]\uff3d】"
_BRACKET = re.compile(r"(\\?[\[\]\uff3b\uff3d【】])")
_FORMULA_GUARD = re.compile(r"^'(?=\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_WHOLE_NUMBER = re.compile(r"(\d{1,3}(?:[,. \xa0]\d{3})+|\d{1,15})(?:[.,]0{1,2})?")
_INSIDE_A_WORD = regex.compile(r"\p{Cased_Letter}{2}")


class _Row(NamedTuple):
    """One row, read as a document whose text is the cell `type`."""

    document: Document

    @property
    def type(self) -> str:
        return _FORMULA_GUARD.sub("", self.document.text).strip()

    @property
    def is_example(self) -> bool:
        is_only_a_name = len(self.document.extra) == self.has("description")
        return (self.has("example") or is_only_a_name) and not self.has("text")

    def has(self, *columns: str) -> bool:
        return all(find_field(self.document.extra, column) for column in columns)

    def cell(self, column: str) -> str:
        value = self.document.extra.get(find_field(self.document.extra, column) or column)
        return "" if value is None else _FORMULA_GUARD.sub("", as_text(value))

    def number(self, column: str) -> int | None:
        match = _WHOLE_NUMBER.fullmatch(self.cell(column).strip())
        return int(re.sub(r"\D", "", match[1])) if match else None

    def fault(self, problem: str) -> InputError:
        return InputError(f"{self.document.where}: {problem}")


def read_labels(file: InputFile, reading: Reading, sources: Sources) -> Iterator[Document] | None:
    """Read a table of examples or a corrected table. For any other file, return None."""
    options = reading.options
    if not (options.labels and READABLE[file.format] in FORMATS):
        return None
    rows, first = _rows(file, reading, reading.report), _first_row(file, reading)
    if first and first.has("trigger", "sentence") and (options.sources or not options.text_fields):
        if options.sources:
            return _corrected_documents(rows, reading.once(sources), reading.report)
        return _corrected_sentences(rows, reading.report)
    # Unlike a spreadsheet, a Parquet file may hold labelled documents.
    if (options.expects_examples and file.format != "parquet") or (
        first and not options.text_fields and first.is_example
    ):
        return _examples(rows, reading.report)
    return None


def _rows(file: InputFile, reading: Reading, report: Report) -> Iterator[_Row]:
    options = replace(reading.options, text_fields=("type",), id_field=None, ids=None, allows_short_rows=True)
    read = READABLE[file.format].read
    assert read is not None
    try:
        yield from map(_Row, read(file, Reading(reading.files, options, report)))
    except MissingFieldError as error:
        raise InputError(f"{file}: has no column 'type'; begin it with the header type,example") from error


def _first_row(file: InputFile, reading: Reading) -> _Row | None:
    """Give the first sound row, if the table has the column `type`. Faults are reported when it is read in earnest."""
    with suppress(InputError):
        return next(_rows(file, reading, Report(skip_bad=True)), None)
    return None


def _examples(rows: Iterable[_Row], report: Report) -> Iterator[Document]:
    for row in rows:
        with report.skippable():
            example, description = row.cell("example").strip(), row.cell("description").strip()
            if not (row.type or example or description):
                continue
            if not row.type:
                raise row.fault(f"the row has no type; name one in every row, or write {NONE} for a counter-example")
            if _BRACKET.search(row.type) and not example:
                raise row.fault("the column type has brackets; put the name there, and the sentence under example")
            if not example and (misnamed := [name for name in row.document.extra if _holds_example(row, name)]):
                raise row.fault(f"the column {misnamed[0]!r} seems to hold an example; put that under example")
            text, spans = _without_brackets(example, row) if example else ("", [])
            nuggets = tuple(Nugget(start, end, text[start:end], row.type) for start, end in spans)
            extra = {TYPE_NAME: row.type, PARTLY_LABELLED: True} | (
                {TYPE_DESCRIPTION: description} if description else {}
            )
            yield replace(row.document, text=text, nuggets=nuggets, extra=extra)


def _holds_example(row: _Row, column: str) -> bool:
    return column.lower() != "description" and bool(_BRACKET.search(row.cell(column)))


def _without_brackets(example: str, row: _Row) -> tuple[str, list[Span]]:
    """Return an example's plain text, and the spans that stood in brackets."""
    text, spans, opened = "", [], None
    for part in _BRACKET.split(example):
        if not part or part not in (*_OPENING, *_CLOSING):
            text += part[1:] if _BRACKET.fullmatch(part) else part
        elif part in _OPENING and opened is None:
            opened = len(text)
        elif part in _OPENING:
            break
        elif opened is None:
            raise row.fault("a bracket closes that was never opened; put [ before the trigger")
        elif not any(map(str.isalnum, inside := text[opened:])):
            raise row.fault(r"a pair of brackets holds no word; put the trigger in it, or write \[ and \] for text")
        else:
            spans.append((len(text) - len(inside.lstrip()), len(text.rstrip())))
            opened = None
    if opened is not None:
        raise row.fault("a bracket is not closed; put ] after the trigger")
    if not spans:
        raise row.fault("the example has no brackets; put them around its trigger, as in: Toyota [recalled] the cars")
    return text, spans


def _corrected_sentences(rows: Iterable[_Row], report: Report) -> Iterator[Document]:
    """Make a document of each row's sentence, which is all that `teach` needs."""
    for number, row in enumerate(rows, 1):
        with report.skippable():
            if not (row.type or row.cell("trigger").strip()):
                continue
            sentence, start, sentence_start = row.cell("sentence"), row.number("start"), row.number("sentence_start")
            hint = None if start is None or sentence_start is None else start - sentence_start
            span = _locate(row, sentence, (0, len(sentence)), hint)
            place = {ROW_PLACE: f"{row.document.id} {start}"}
            blank = Document(f"{row.document.id}/{number}", sentence, extra=place, origin=row.document.origin)
            yield _labelled(blank, [(row, span)], report, is_partial=True)


def _corrected_documents(rows: Iterable[_Row], sources: Mapping[str, Document], report: Report) -> Iterator[Document]:
    """Give each source document that the table names the nuggets of its rows, wherever those were sorted to."""
    by_id = defaultdict(list)
    for row in rows:
        by_id[_FORMULA_GUARD.sub("", row.document.id)].append(row)
    for name, own in by_id.items():
        with report.skippable():
            if name not in sources:
                raise own[0].fault(f"--sources has no document with the id {name!r}; give what `detect` was given")
            view, located = view_of(sources[name]), []
            for row in (row for row in own if row.type or row.cell("trigger").strip()):
                hint, first = (
                    offset and view.from_raw((offset, offset + 1))[0]
                    for offset in map(row.number, ("start", "sentence_start"))
                )
                within = (0, len(view.shown)) if first is None else (first, first + len(row.cell("sentence")))
                with report.skippable():
                    located.append((row, view.to_raw(_locate(row, view.shown, within, hint))))
            # A table with a row for each happening lists only one of its mentions.
            yield _labelled(sources[name], located, report, is_partial=own[0].has("mentions"))


def _locate(row: _Row, text: str, within: Span, hint: int | None) -> Span:
    """Find a row's trigger at the offset `hint` or, as cleaning and editing move it, nearest to that in `within`."""
    if not (words := row.cell("trigger").split()):
        raise row.fault("the row has a type but no trigger; copy the word from its sentence")
    pattern = regex.compile(r"\s+".join(map(regex.escape, words)), regex.IGNORECASE)
    if hint is not None and hint >= 0 and (match := pattern.match(text, hint)):
        return match.span()
    found = [match.span() for match in pattern.finditer(text, *within)]
    found = [span for span in found if not any(_INSIDE_A_WORD.match(text, end - 1) for end in span if end)] or found
    if not found:
        raise row.fault(f"the trigger {' '.join(words)[:80]!r} is not in its sentence; copy it from there")
    if hint is None and len(found) > 1:
        raise row.fault(f"the trigger {' '.join(words)[:80]!r} occurs more than once; fill in start and sentence_start")
    return min(found, key=lambda span: abs(span[0] - (hint or 0)))


def _labelled(document: Document, located: list[tuple[_Row, Span]], report: Report, *, is_partial: bool) -> Document:
    claims, rejected = [], []
    for row, span in sorted(located, key=lambda each: each[1]):
        if row.type.lower() in ("", NONE):
            rejected.append(list(span))
        else:
            event = row.cell("event").strip() or None
            claims.append(Claim(row.document.where, [span], None, row.type, row.cell("realis").strip(), event=event))
    extra = {**document.extra, REJECTED: rejected} | ({PARTLY_LABELLED: True} if is_partial else {})
    return replace(document, nuggets=verified(document.text, claims, report), extra=extra)
