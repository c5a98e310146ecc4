"""One input file as decoded text, within the size limit."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import IO, cast

import regex

from eventnugget.errors import InputError

RECORD_LIMIT = 50_000_000
"""One line, cell or whole-file document may have this many characters."""
STANDARD_INPUT = Path("-")

_CHUNK = 1 << 16
_UNDECODED = regex.compile("[\udc80-\udcff]")


@dataclass
class InputFile:
    path: Path
    id: str = ""
    """The id is the path below the input folder, without its extension."""
    format: str = "text"
    encoding: str = "utf-8"
    content: bytes | None = field(default=None, repr=False)
    """The bytes are held only for standard input and pipes, which can be read only once."""
    share_read: float = 0.0

    def __str__(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else str(self.path)

    @cached_property
    def size(self) -> int:
        return self.path.stat().st_size if self.content is None else len(self.content)

    def is_utf8(self) -> bool:
        """Tell whether the file is valid UTF-8, whatever encoding was named for the inputs as a whole."""
        with suppress(InputError):
            return not any("\0" in line for _, line in replace(self, encoding="utf-8").lines())  # UTF-16 has NULs
        return False

    def at(self, line: int) -> str:
        return f"{self}, line {line}"

    def text(self) -> str:
        """Read the whole file, with its line endings untouched."""
        with self._open(newline="") as (stream, _):
            self.share_read = 1.0
            return self.checked(stream.read(RECORD_LIMIT + 1), 1)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Give numbered lines without their LF. Nothing else ends a line, as JSON and TBF may hold the others."""
        number = 1
        with self._open(newline="\n") as (stream, raw):
            while block := stream.read(_CHUNK) + stream.readline(RECORD_LIMIT):
                self.share_read = raw.tell() / max(self.size, 1)
                lines = self.checked(block, number).removesuffix("\n").split("\n")
                yield from enumerate(lines, number)
                number += len(lines)

    def unchecked_lines(self, newline: str = "\n") -> Iterator[tuple[int, str]]:
        """Give numbered lines with their endings. The caller calls `checked`, and so can go on after a bad line."""
        with self._open(newline) as (stream, raw):
            for number, line in enumerate(iter(lambda: stream.readline(RECORD_LIMIT + 1), ""), 1):
                self.share_read = raw.tell() / max(self.size, 1)
                yield number, line
                while len(line) > RECORD_LIMIT and not line.endswith("\n"):
                    line = stream.readline(RECORD_LIMIT + 1)

    def chunks(self) -> Iterator[str]:
        """Give unchecked pieces of text, for a format whose records are not lines."""
        with self._open(newline="") as (stream, raw):
            for chunk in iter(lambda: stream.read(_CHUNK), ""):
                self.share_read = raw.tell() / max(self.size, 1)
                yield chunk

    def checked(self, text: str, line: int) -> str:
        """Pass on text that starts at this line, unless it is too long or had bytes that the encoding lacks."""
        if len(text) > RECORD_LIMIT:
            raise InputError(f"{self.at(line)}: a record of over {RECORD_LIMIT:,} characters; split it")
        if not text.isascii() and (bad := _UNDECODED.search(text, concurrent=False)):
            raise self._undecodable(self.at(line + text.count("\n", 0, bad.start())))
        return text

    def open_binary(self) -> IO[bytes]:
        return self.path.open("rb") if self.content is None else io.BytesIO(self.content)

    @contextmanager
    def _open(self, newline: str) -> Iterator[tuple[IO[str], IO[bytes]]]:
        try:
            encoding = "utf-8-sig" if codecs.lookup(self.encoding).name == "utf-8" else self.encoding
            with self.open_binary() as raw:
                binary = gzip.GzipFile(fileobj=raw) if self.path.suffix.lower() == ".gz" else raw
                # Bad bytes are let through as marks, so that `checked` can name their line.
                yield io.TextIOWrapper(cast(IO[bytes], binary), encoding, "surrogateescape", newline), raw
        except UnicodeError as error:
            raise self._undecodable(str(self)) from error
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{self}: not a whole gzip file ({error}); copy it again") from error
        except OSError as error:
            raise InputError(f"{self}: {error.strerror}; check the path and its permissions") from error
        except LookupError as error:
            raise InputError(f"{self.encoding!r} is not a text encoding; try utf-8, cp1252 or utf-16") from error

    def _undecodable(self, where: str) -> InputError:
        return InputError(
            f"{where}: not valid {self.encoding}; name its encoding with --encoding (cp1252, utf-16, gb18030, big5)"
        )


def held_content(path: Path) -> bytes | None:
    """Read all of an input that can be read only once. An ordinary file is left for later."""
    if path == STANDARD_INPUT:
        try:
            return sys.stdin.buffer.read()
        except (AttributeError, OSError, ValueError) as error:  # Python sets a closed stream to None
            raise InputError("standard input is closed; pipe a text in, or name a file") from error
    return None if path.is_file() else path.read_bytes()


def list_file(path: Path, encoding: str) -> InputFile:
    """Open a list of ids or types. It is seldom saved as the documents were, so their encoding is a last resort."""
    file = InputFile(path, content=held_content(path))
    return file if encoding == "utf-8" or file.is_utf8() else replace(file, encoding=encoding)
