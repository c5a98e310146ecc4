"""CoNLL columns: each line has a token first and its tag last."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

import regex

from eventnugget.document import Document, Nugget, Realis, Span, labelled
from eventnugget.errors import InputError
from eventnugget.formats.claims import Claim, verified
from eventnugget.formats.corpora.losses import counting_losses
from eventnugget.formats.corpora.tbf import one_column
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading
from eventnugget.formats.report import Report
from eventnugget.formats.writing import Writing
from eventnugget.text import segmentation
from eventnugget.text.view import view_of

_NEW_DOCUMENT = regex.compile(r"# ?newdoc(?: id = ?(.*))?|-DOCSTART-(?:\s.*)?")
_METADATA = regex.compile(r"# +[\w.-]+( [\w.-]+)? ?=")
_HEADER = regex.compile(r"(?i)#? *(id\s+)?(token|word|form)s?\s(.*\s)?(tag|label|type|bio)s?")
_TAG = regex.compile(r"(?|([BIESLU])(?:[-_](.+))?|([bieslu])-(.+))")
_STRICT_TAG = regex.compile(r"[BIESLU]-.+")
_BARE_TYPE = regex.compile(r"[^\s=]+")
_OUTSIDE = {"O", "o", "0", "_", "-", "None", "NONE"}
_UNTYPED = "EVENT"
_REALIS = {value.lower() for value in Realis}


@dataclass
class _Draft:
    """A document being rebuilt: tokens joined by spaces, and sentences by line breaks."""

    id: str | None
    where: str
    parts: list[str] = field(default_factory=list)
    length: int = 0
    claims: list[Claim] = field(default_factory=list)
    gap: str = ""
    open_type: str | None = None

    def add(self, token: str, position: str, type_name: str | None, realis: str | None, where: str) -> None:
        start = self.length + len(self.gap)
        self.parts += [self.gap, token]
        self.length, self.gap = start + len(token), " "
        # One rule reads BIO1 and BIO2: an inside tag starts a trigger unless it can continue one.
        if type_name and type_name == self.open_type and position in "IEL":
            self.claims[-1] = replace(self.claims[-1], spans=[(self.claims[-1].spans[0][0], self.length)])
        elif type_name:
            self.claims.append(Claim(where, [(start, self.length)], None, type_name, realis))
        self.open_type = type_name if position in "BI" else None

    def end_sentence(self) -> None:
        self.gap, self.open_type = "\n" if self.parts else "", None


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    drafts = [draft for draft in _drafts(file) if draft.parts or draft.id is not None]
    for number, draft in enumerate(drafts, 1):
        text = "".join(draft.parts)
        nuggets = verified(text, draft.claims, reading.report) if reading.options.labels else None
        yield Document(draft.id or f"{file.id}-{number}", text, nuggets, origin=draft.where)


def lines(documents: Iterable[Document], writing: Writing, *, bio1: bool = False) -> Iterator[str]:
    for document in counting_losses(labelled(documents), writing.report, holds=()):
        yield f"# newdoc id = {one_column(document.id)}\n"
        text, nuggets = document.text, document.nuggets or ()
        if document.markup:  # tags are no tokens
            view = view_of(document)
            text, nuggets = view.shown, tuple(nugget.moved(view.shown, view.from_raw) for nugget in nuggets)
        kept = _flattened(nuggets, writing.report)
        starts = [nugget.start for nugget in kept]
        written: set[Nugget] = set()
        for sentence in _sentences(text, kept):
            previous = None
            for start, end in sentence:
                position = bisect_right(starts, start) - 1
                nugget = kept[position] if position >= 0 and start < kept[position].end else None
                tag, realis = _tag(nugget, previous, bio1), (nugget and nugget.realis) or "_"
                yield f"{text[start:end]}\t{realis}\t{tag}\n"
                written.update([nugget] if nugget else [])
                previous = nugget
            yield "\n"
        writing.report.count("Nuggets lost because they cover no token", len(kept) - len(written))
        writing.report.count("Documents reduced to their tokens, so that offsets change")


class _Layout:
    """How one file writes its rows, going by the lines that cannot be comments."""

    def __init__(self, lines: Iterable[str]) -> None:
        lines = [line for line in lines if line and not line.startswith(("#", "-DOCSTART-"))]
        rows = [columns for columns in map(_columns, lines) if len(columns) > 1]
        self._is_tabbed = bool(lines) and all("\t" in line for line in lines)
        self._widths = {len(row) for row in rows}
        self._tags = {row[-1] for row in rows}
        self._prefixed_types = {
            tag[2] for tag in map(_TAG.fullmatch, self._tags) if tag and tag[2] and tag[1].isupper()
        }
        # A last column in which no token is outside a trigger holds something else, such as parts of speech.
        self._has_bare_types = not self._prefixed_types and (bool(self._tags & _OUTSIDE) or len(self._tags) == 1)
        # Some files number their tokens in a column before them.
        self.token_column = int(
            all(len(row) > 2 and row[0].isdecimal() for row in rows if self.tag(row))
            and any(row[1].lower() not in ("_", *_REALIS) for row in rows)
        )

    def tag(self, row: list[str]) -> tuple[str, str | None] | None:
        """Split a row's tag into its position, such as B or I, and its type. The result is None if it has no tag."""
        column = row[-1]
        if column in ("O", "o") or (self._has_bare_types and column in _OUTSIDE):
            return "O", None
        if match := _TAG.fullmatch(column):
            return match[1].upper(), match[2] or _UNTYPED
        is_whole = len(row) == max(self._widths, default=len(row))  # in a shorter row the tag may be missing
        if column in self._prefixed_types or (self._has_bare_types and is_whole and _BARE_TYPE.fullmatch(column)):
            return "I", _UNTYPED if column == "1" else column
        return None

    def is_comment(self, line: str) -> bool:
        """A line that starts with # is a token, such as a hashtag, only if it looks like the file's other rows."""
        if not line.startswith("#"):
            return False
        columns = _columns(line)
        if len(columns) < 2 or self.token_column or _METADATA.match(line) or (self._is_tabbed and "\t" not in line):
            return True
        if "\t" in line and columns[0] != "#" and " " not in columns[0]:
            return bool(_HEADER.fullmatch(line))
        has_tag = columns[-1] in self._tags or columns[-1] == "O" or _STRICT_TAG.fullmatch(columns[-1])
        return not (has_tag and (not self._widths or len(columns) in self._widths))


def _drafts(file: InputFile) -> Iterator[_Draft]:
    lines = [(number, part.strip(" \t")) for number, raw in file.lines() for part in raw.rstrip("\r").split("\r")]
    if lines and _HEADER.fullmatch(lines[0][1]):
        del lines[0]
    layout = _Layout(line for _, line in lines)
    draft = _Draft(None, file.at(1))
    for number, line in lines:
        if match := _NEW_DOCUMENT.fullmatch(line):
            yield draft
            draft = _Draft(match[1], file.at(number))
        elif not (columns := _columns(line)):
            draft.end_sentence()
        elif not layout.is_comment(line):
            if len(columns) < 2 or not (tag := layout.tag(columns)):
                raise InputError(f"{file.at(number)}: no tag in the last column; write O, B-Type or I-Type there")
            token, *between, _ = columns[layout.token_column :]
            realis = next((value for value in between if value.lower() in _REALIS), None)
            draft.add(token, *tag, realis, file.at(number))
    yield draft


def _columns(line: str) -> list[str]:
    return [column.strip(" ") for column in line.split("\t")] if "\t" in line else line.split()


def _flattened(nuggets: Iterable[Nugget], report: Report) -> list[Nugget]:
    """Keep the nuggets that one column of tags can hold: those in one piece and not overlapping."""
    kept: list[Nugget] = []
    contiguous = []
    for nugget in nuggets:
        start, end = max(nugget.spans, key=lambda span: span[1] - span[0])
        report.count("Discontinuous nuggets cut to their longest part", bool(nugget.fragments))
        contiguous.append(replace(nugget, start=start, end=end))
    for nugget in sorted(contiguous, key=lambda n: (n.start, -n.end, -(n.score or 0))):
        if not kept or nugget.start >= kept[-1].end:
            kept.append(nugget)
        else:
            report.count("Nuggets lost because a token takes one tag (double tags and overlaps)")
    return kept


def _sentences(text: str, nuggets: list[Nugget]) -> Iterator[list[Span]]:
    """Split a text so that tokens are cut at the edges of triggers, and no sentence ends inside one."""
    edges = [offset for nugget in nuggets for offset in (nugget.start, nugget.end)]
    breaks = [
        start
        for start, _ in segmentation.sentences(text)
        if bisect_left(edges, start) % 2 == 0 or bisect_right(edges, start) > bisect_left(edges, start)
    ]
    sentence: list[Span] = []
    for start, end in segmentation.words(text):
        if sentence and bisect_right(breaks, start) > bisect_right(breaks, sentence[-1][0]):
            yield sentence
            sentence = []
        sentence += pairwise(sorted({start, *edges[bisect_right(edges, start) : bisect_left(edges, end)], end}))
    if sentence:
        yield sentence


def _tag(nugget: Nugget | None, previous: Nugget | None, bio1: bool) -> str:
    if nugget is None:
        return "O"
    begins = nugget is not previous and (not bio1 or (previous is not None and previous.type == nugget.type))
    return f"{'B' if begins else 'I'}-{'_'.join(nugget.type.split())}"
