"""CoNLL columns: a token a line, first the token and last its BIO tag."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

import regex

from eventnugget.document import Document, Nugget, Realis, Span, labelled
from eventnugget.errors import InputError
from eventnugget.formats.claims import Claim, verified
from eventnugget.formats.corpora.tbf import one_column
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading
from eventnugget.formats.writing import Writing
from eventnugget.text import segmentation
from eventnugget.text.markup import readable_text

_NEW_DOCUMENT = regex.compile(r"# ?newdoc(?: id = ?(.*))?|-DOCSTART-(?:\s.*)?")
_TAG = regex.compile(r"[Oo]|([BIESLUbieslu])-(.+)")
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
    for document in writing.bare(labelled(documents)):
        yield f"# newdoc id = {one_column(document.id)}\n"
        nuggets = _flattened(document, writing)
        starts = [nugget.start for nugget in nuggets]
        written: set[Nugget] = set()
        for sentence in _sentences(readable_text(document), nuggets):
            previous = None
            for start, end in sentence:
                position = bisect_right(starts, start) - 1
                nugget = nuggets[position] if position >= 0 and start < nuggets[position].end else None
                tag, realis = _tag(nugget, previous, bio1), (nugget and nugget.realis) or "_"
                yield f"{document.text[start:end]}\t{realis}\t{tag}\n"
                written.update([nugget] if nugget else [])
                previous = nugget
            yield "\n"
        writing.report.count("Nuggets lost because they cover no token", len(nuggets) - len(written))
        writing.report.count("Documents reduced to their tokens, so that offsets change")


def _drafts(file: InputFile) -> Iterator[_Draft]:
    lines = [(number, part.strip(" \t")) for number, raw in file.lines() for part in raw.rstrip("\r").split("\r")]
    tagged = (columns for _, line in lines if len(columns := _columns(line)) > 1 and _TAG.fullmatch(columns[-1]))
    # Some files number their tokens in a column before them.
    rows = [columns for columns in tagged if columns[0] not in ("#", "-DOCSTART-")]
    is_numbered = all(len(c) > 2 and c[0].isdecimal() for c in rows) and any(
        c[1].lower() not in ("_", *_REALIS) for c in rows
    )
    token_column = int(is_numbered)
    draft = _Draft(None, file.at(1))
    for number, line in lines:
        columns = _columns(line)
        if match := _NEW_DOCUMENT.fullmatch(line):
            yield draft
            draft = _Draft(match[1], file.at(number))
        elif not columns:
            draft.end_sentence()
        elif len(columns) > 1 and (tag := _TAG.fullmatch(columns[-1])):
            realis = next((value for value in columns[token_column + 1 : -1] if value.lower() in _REALIS), None)
            draft.add(columns[token_column], (tag[1] or "O").upper(), tag[2], realis, file.at(number))
        elif not line.startswith("#") or "\t" in line:
            raise InputError(f"{file.at(number)}: no tag in the last column; write O, B-Type or I-Type there")
    yield draft


def _columns(line: str) -> list[str]:
    return [column.strip(" ") for column in line.split("\t")] if "\t" in line else line.split()


def _flattened(document: Document, writing: Writing) -> list[Nugget]:
    """The nuggets that one column of tags can hold: in one piece and not overlapping."""
    kept: list[Nugget] = []
    contiguous = []
    for nugget in document.nuggets or ():
        start, end = max(nugget.spans, key=lambda span: span[1] - span[0])
        writing.report.count("Discontinuous nuggets cut to their longest part", bool(nugget.fragments))
        contiguous.append(replace(nugget, start=start, end=end))
    for nugget in sorted(contiguous, key=lambda n: (n.start, -n.end, -(n.score or 0))):
        if not kept or nugget.start >= kept[-1].end:
            kept.append(nugget)
        else:
            writing.report.count("Nuggets lost because a token takes one tag (double tags and overlaps)")
    return kept


def _sentences(text: str, nuggets: list[Nugget]) -> Iterator[list[Span]]:
    """Tokens are cut at the edges of triggers, and no sentence ends inside one."""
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
