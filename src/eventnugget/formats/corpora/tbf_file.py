"""The lines of a TBF file, as they stand. The scorer works on these, with no text."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import regex

from eventnugget.document import Span
from eventnugget.errors import InputError
from eventnugget.formats.claims import span_fault
from eventnugget.formats.corpora.tokens import TokenTables
from eventnugget.formats.input_file import InputFile

BEGIN, END = "#BeginOfDocument", "#EndOfDocument"
MENTION_ID, SPAN, TEXT, TYPE, REALIS, CONFIDENCE = range(2, 8)

_ASCII_SPACE = " \t\n\r\v\f"
_OFFSETS = regex.compile(r"[0-9]{1,12},[0-9]{1,12}(;[0-9]{1,12},[0-9]{1,12})*")
_TOKEN_HINT = "if these are token ids, give the token tables with --tokens"


Line = tuple[int, list[str]]
"""A line of a file is its number and its columns."""


@dataclass
class Block:
    """The lines of one document. `number` is that of its first line."""

    id: str
    number: int
    mentions: list[Line] = field(default_factory=list)
    relations: list[Line] = field(default_factory=list)


class TbfFile:
    """A parsed TBF file. One on which the official scorer would silently miscount mentions is refused."""

    def __init__(self, file: InputFile, tables: TokenTables | None) -> None:
        self.file = file
        self.blocks = list(self._parse())
        self.in_tokens = tables is not None and not self._is_in_characters(tables)
        if tables is None:
            self._refuse_numeric_token_ids()

    def character_spans(self, number: int, column: str) -> tuple[Span, ...]:
        try:
            spans = _parse_spans(column)
        except ValueError as error:
            raise self._error(number, f"the span {column[:40]!r} is not begin,end; {_TOKEN_HINT}") from error
        if (len(spans) > 1 or spans[0][0] >= spans[0][1]) and (fault := span_fault(spans)):
            raise self._error(number, f"the span {column[:40]} {fault}; correct its offsets")
        return spans

    def _parse(self) -> Iterator[Block]:
        block, seen = None, set()
        for number, raw in self.file.lines():
            line = raw.strip(_ASCII_SPACE)
            if not line:
                continue
            if line[0] not in "#\ufeff":
                if block is None:
                    raise self._error(number, f"a line outside any document; put it after a {BEGIN} line")
                columns = line.split("\t")
                if line[0] == "@":
                    block.relations.append(self._relation(number, columns))
                elif len(columns) > REALIS:
                    block.mentions.append((number, columns))
                else:
                    raise self._error(number, f"{len(columns)} columns; a mention needs 7, separated by tabs")
            elif (marker := line.removeprefix("\ufeff")).startswith(BEGIN):
                if block:
                    raise self._error(number, f"document {block.id!r} is still open; add {END} before this line")
                block = Block(marker.removeprefix(BEGIN).strip(_ASCII_SPACE), number)
                if "\r" in block.id:
                    raise self._error(number, "lines end in CR alone; save the file with LF or CRLF")
                if block.id in seen:
                    raise self._error(number, f"document {block.id!r} comes twice; merge its two blocks")
                seen.add(block.id)
            elif marker.startswith(END):
                if block is None:
                    raise self._error(number, f"{END} with no open document; remove it, or add {BEGIN}")
                yield block
                block = None
            elif marker and marker[0] != "#":
                raise self._error(number, "a byte-order mark inside the file; remove it")
        if block:
            raise self._error(block.number, f"document {block.id!r} is never closed; add {END}")

    def _relation(self, number: int, columns: list[str]) -> Line:
        if len(columns) != 3 or ("," not in columns[2] and columns[0] != "@Coreference"):
            raise self._error(number, "a bad relation; write @Name, an id and mention ids, separated by tabs")
        return number, columns

    def _is_in_characters(self, tables: TokenTables) -> bool:
        """With token tables a file is in tokens, unless its spans are offsets and most show it."""
        votes = mentions = 0
        for block in filter(lambda block: block.mentions, self.blocks):
            if not all(_OFFSETS.fullmatch(columns[SPAN]) for _, columns in block.mentions):
                return False
            table = tables.get(block.id)
            for _, columns in block.mentions:
                (start, end), *more = _parse_spans(columns[SPAN])
                is_unknown = table is not None and str(start) not in table and str(end) not in table
                votes += bool(more) or is_unknown or end - start == len(columns[TEXT]) > 1
                mentions += 1
        return 2 * votes > mentions

    def _refuse_numeric_token_ids(self) -> None:
        """Ids such as 4,5 parse as offsets, but then every span is far too short for its text."""
        lines = [line for block in self.blocks for line in block.mentions]
        if lines and all(
            len(columns[TEXT].split()) > 1
            and 2 * sum(end - start for start, end in self.character_spans(number, columns[SPAN])) < len(columns[TEXT])
            for number, columns in lines
        ):
            raise self._error(lines[0][0], f"every span is too short for its text; {_TOKEN_HINT}")

    def _error(self, number: int, problem: str) -> InputError:
        return InputError(f"{self.file.at(number)}: {problem}")


def _parse_spans(column: str) -> tuple[Span, ...]:
    if ";" in column:
        return tuple(span for fragment in column.split(";") for span in _parse_spans(fragment))
    start, end, *_ = column.split(",")
    return ((int(start), int(end)),)
