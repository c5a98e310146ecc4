"""What a reader is given: one file, and the read that it is part of."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import regex

from eventnugget.document import Markup
from eventnugget.errors import InputError
from eventnugget.formats.report import Report

RECORD_LIMIT = 50_000_000
"""Characters in one line, cell or whole-file document."""
STANDARD_INPUT = Path("-")

_CHUNK = 1 << 16

Value = TypeVar("Value")
_FILE_EXTENSION = regex.compile(r"(?i)\.(txt|ann|json|xml|html?)$")
_UNDECODED = regex.compile("[\udc80-\udcff]")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    format: str | None = None
    encoding: str = "utf-8"
    ids: Path | None = None
    sources: Path | None = None
    tokens: Path | None = None
    markup: bool = False
    skip_quotes: bool = False
    id_field: str | None = None
    text_fields: tuple[str, ...] = ()
    labels: bool = True
    """False reads the texts alone, for a caller that replaces the nuggets anyway."""

    @property
    def locations(self) -> list[Path | None]:
        return [self.ids, self.sources, self.tokens]

    @property
    def texts(self) -> tuple[str, ...]:
        return self.text_fields or ("text",)

    @property
    def markup_mode(self) -> Markup:
        return Markup.TAGS_AND_QUOTES if self.skip_quotes else Markup.TAGS


@dataclass
class InputFile:
    path: Path
    id: str = ""
    """The path below the input folder, without its extension."""
    format: str = "text"
    encoding: str = "utf-8"
    content: bytes | None = field(default=None, repr=False)
    """Held for standard input and pipes, which can be read only once."""
    share_read: float = 0.0

    def __str__(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else str(self.path)

    @cached_property
    def size(self) -> int:
        return self.path.stat().st_size if self.content is None else len(self.content)

    def at(self, line: int) -> str:
        return f"{self}, line {line}"

    def text(self) -> str:
        """The whole file, line endings untouched."""
        with self._open(newline="") as (stream, _):
            self.share_read = 1.0
            return self.checked(stream.read(RECORD_LIMIT + 1), 1)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Numbered lines without their LF. Nothing else ends a line, as JSON and TBF may hold the others."""
        number = 1
        with self._open(newline="\n") as (stream, raw):
            while block := stream.read(_CHUNK) + stream.readline(RECORD_LIMIT):
                self.share_read = raw.tell() / max(self.size, 1)
                lines = self.checked(block, number).removesuffix("\n").split("\n")
                yield from enumerate(lines, number)
                number += len(lines)

    def unchecked_lines(self, newline: str = "\n") -> Iterator[tuple[int, str]]:
        """With their endings, for readers that can go on after a bad line and call `checked` themselves."""
        with self._open(newline) as (stream, raw):
            for number, line in enumerate(iter(lambda: stream.readline(RECORD_LIMIT + 1), ""), 1):
                self.share_read = raw.tell() / max(self.size, 1)
                yield number, line
                while len(line) > RECORD_LIMIT and not line.endswith("\n"):
                    line = stream.readline(RECORD_LIMIT + 1)

    def chunks(self) -> Iterator[str]:
        """Unchecked pieces of text, for a format whose records are not lines."""
        with self._open(newline="") as (stream, raw):
            for chunk in iter(lambda: stream.read(_CHUNK), ""):
                self.share_read = raw.tell() / max(self.size, 1)
                yield chunk

    def checked(self, text: str, line: int) -> str:
        if len(text) > RECORD_LIMIT:
            raise InputError(f"{self.at(line)}: a record of over {RECORD_LIMIT:,} characters; split it")
        if not text.isascii() and (bad := _UNDECODED.search(text)):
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
            raise InputError(
                f"{self.encoding!r} is not a text encoding; try utf-8, cp1252 or utf-16"
            ) from error

    def _undecodable(self, where: str) -> InputError:
        return InputError(
            f"{where}: not valid {self.encoding}; name its encoding with --encoding (cp1252, utf-16, ...)"
        )


def held_content(path: Path) -> bytes | None:
    if path == STANDARD_INPUT:
        return sys.stdin.buffer.read()
    return None if path.is_file() else path.read_bytes()


class Reading:
    """One pass over some inputs."""

    def __init__(self, files: Sequence[InputFile], options: ReadOptions, report: Report) -> None:
        self.files, self.options, self.report = files, options, report
        self._computed: dict[object, Any] = {}
        self._split = _read_split(options.ids, options.encoding) if options.ids else None
        self._met: set[str] = set()
        self._current: InputFile | None = None
        self._bytes_done = 0

    def each_file(self) -> Iterator[InputFile]:
        for file in self.files:
            self._current, file.share_read = file, 0.0
            yield file
            self._current, self._bytes_done = None, self._bytes_done + file.size

    @property
    def share_read(self) -> float:
        """Of the inputs' bytes."""
        partly = self._current.share_read * self._current.size if self._current else 0
        return (self._bytes_done + partly) / self._bytes

    @cached_property
    def _bytes(self) -> int:
        return max(sum(file.size for file in self.files), 1)

    def wants(self, document_id: str) -> bool:
        """Whether the document is in the split, if one was asked for."""
        if self._split is None:
            return True
        self._met.update(self._split.get(document_id, ()))
        return document_id in self._split

    def check_split_was_found(self) -> None:
        listed = {line for lines in (self._split or {}).values() for line in lines}
        if missing := sorted(listed - self._met):
            raise InputError(
                f"{self.options.ids}: {len(missing)} of its {len(listed)} ids are not in the input, "
                f"such as {missing[0]!r}; check the list and the input"
            )

    def once(self, compute: Callable[["Reading"], Value]) -> Value:
        """For facts about all the inputs that each file's reader needs."""
        if compute not in self._computed:
            self._computed[compute] = compute(self)
        return cast(Value, self._computed[compute])


def _read_split(path: Path, encoding: str) -> dict[str, list[str]]:
    """For each id, the lines that name it. Published splits often list file names."""
    split: dict[str, list[str]] = {}
    for line in filter(None, (line.strip() for _, line in InputFile(path, encoding=encoding).lines())):
        for name in {line, _FILE_EXTENSION.sub("", line)}:
            split.setdefault(name, []).append(line)
    if not split:
        raise InputError(f"{path}: lists no ids; write one document id a line")
    return split
