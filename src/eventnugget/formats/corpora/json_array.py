"""A JSON array of records, read a record at a time so that memory does not grow with the file."""

import json
from collections.abc import Iterator
from itertools import count, islice
from typing import Any

import regex

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats.input_file import RECORD_LIMIT, InputFile
from eventnugget.formats.reading import Reading
from eventnugget.formats.records import to_document

_SPACE = regex.compile(r"\s*")
_DECODER = json.JSONDecoder()


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    for number, (line, source, record) in enumerate(_values(_Scanner(file)), 1):
        with reading.report.skippable():
            file.checked(source, line)
            yield to_document(record, f"{file.at(line)}, record {number}", f"{file.id}-{number}", reading)


def _values(scanner: "_Scanner") -> Iterator[tuple[int, str, Any]]:
    """The items of an array, or else the values that follow each other: `.json` often holds JSON Lines."""
    if not scanner.take("["):
        while scanner.peek():
            yield scanner.value()
        return
    for position in count():
        if scanner.take("]"):
            break
        if position and not scanner.take(","):
            raise scanner.error("a comma or ] is missing")
        yield scanner.value()
    if scanner.peek():
        raise scanner.error("there is more after the array's end")


class _Scanner:
    def __init__(self, file: InputFile) -> None:
        self._file, self._chunks = file, file.chunks()
        self._text, self._position, self._line = "", 0, 1

    def peek(self) -> str:
        """The next character that is not white space; empty at the end."""
        while True:
            space = _SPACE.match(self._text, self._position)
            self._advance(space.end() if space else self._position)
            if self._position < len(self._text) or not self._read_more(1):
                return self._text[self._position : self._position + 1]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._position += found
        return found

    def value(self) -> tuple[int, str, Any]:
        self.peek()
        for attempt in count():
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
                break
            except json.JSONDecodeError as error:
                # The value may only be cut off. Doubling the amount read keeps a long one linear.
                is_too_long = len(self._text) - self._position > RECORD_LIMIT
                may_be_cut = error.msg.startswith("Unterminated") or len(self._text) - error.pos < 16
                if is_too_long and may_be_cut:
                    self._file.checked(self._text[self._position :], self._line)
                if not (may_be_cut and self._read_more(2**attempt)):
                    self._advance(error.pos)
                    raise self.error(error.msg) from error
            except (RecursionError, ValueError) as error:
                raise self.error("too deeply nested, or too long a number") from error
        line, source = self._line, self._text[self._position : end]
        self._advance(end)
        return line, source, value

    def error(self, cause: str) -> InputError:
        self._file.checked(self._text[self._position : self._position + 4], self._line)
        return InputError(f"{self._file.at(self._line)}: not valid JSON ({cause}); mend it")

    def _advance(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self, chunks: int) -> bool:
        if more := "".join(islice(self._chunks, chunks)):
            self._text, self._position = self._text[self._position :] + more, 0
        return bool(more)
