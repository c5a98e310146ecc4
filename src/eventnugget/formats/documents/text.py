"""Files that are one unlabelled document: plain text, HTML, and the XML of TAC's sources."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading

TEXT_EXTENSIONS = (".cmp.txt", ".txt", ".text", ".md")
MARKUP_EXTENSIONS = (".mpdf.xml", ".xml", ".html", ".htm", ".xhtml", ".sgm")


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    with reading.report.skippable():
        yield whole_file(file, reading)


def whole_file(file: InputFile, reading: Reading) -> Document:
    text, options = file.text(), reading.options
    # UTF-16 with no byte-order mark is valid UTF-8, and would pass as a text with no events.
    if len(text) >= 16 and max(text[0::2].count("\0"), text[1::2].count("\0")) > 0.4 * len(text) and text.strip("\0"):
        raise InputError(f"{file}: every other byte is NUL; if it is UTF-16, give --encoding utf-16-le or utf-16-be")
    has_markup = options.markup or file.format in ("html", "xml")
    return Document(file.id, text, markup=options.markup_mode if has_markup else None, origin=str(file))


def beginning(file: InputFile) -> str:
    """The first bytes of a file, one character each, to recognise it by. A file that cannot be opened has none."""
    with suppress(InputError):
        return next(replace(file, encoding="latin-1").chunks(), "")
    return ""
