"""Documents as highlighted text."""

import zlib
from collections.abc import Iterable
from itertools import groupby

import regex
from rich.console import Console
from rich.text import Text

from eventnugget.document import Document, Nugget

# Control characters drive a terminal, and bidirectional overrides reorder what it shows.
_NOT_TEXT = regex.compile(r"[[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]--[\n\t]]", regex.VERSION1)
_COLOURS = ("red", "green", "yellow", "blue", "magenta", "cyan")


def printable(text: str) -> str:
    return _NOT_TEXT.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return printable(regex.sub(r"\s+", " ", text))


def show(documents: Iterable[Document], console: Console) -> None:
    for document in documents:
        count = len(document.nuggets or ())
        title = Text.assemble((one_line(document.id), "bold"), f": {count} event{'' if count == 1 else 's'}")
        if document.foreign_language:
            title.append(f" (in another language: {one_line(document.foreign_language)})", "bold red")
        console.print(title, highlighted(document), sep="\n", end="\n\n", soft_wrap=True)


def highlighted(document: Document) -> Text:
    """The text with each trigger in colour and followed by its labels, which also read without colour."""
    result, position = Text(), 0
    nuggets = sorted(document.nuggets or (), key=lambda nugget: (nugget.end, nugget.start))
    for (start, end), group in groupby(nuggets, key=lambda nugget: (nugget.start, nugget.end)):
        tags = list(group)
        colour = _COLOURS[zlib.crc32(tags[0].type.split(".")[0].encode(errors="replace")) % len(_COLOURS)]
        result.append(printable(document.text[position:start]))
        result.append(printable(document.text[max(start, position) : end]), f"bold underline {colour}")
        result.append(f" [{_labels(tags)}]", colour)
        position = end
    return result.append(printable(document.text[position:]).rstrip())


def _labels(tags: list[Nugget]) -> str:
    realis = dict.fromkeys(tag.realis for tag in tags if tag.realis)
    return one_line(", ".join([" + ".join(tag.type for tag in tags), *realis]))
