"""Files whose whole content is one document, with offsets into the file: plain text, and the source of XML or HTML."""

import codecs
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import regex
import webencodings

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading

TEXT_EXTENSIONS = (".cmp.txt", ".txt", ".text", ".md")
XML_EXTENSIONS = (".mpdf.xml", ".xml", ".sgm")
HTML_EXTENSIONS = (".html", ".htm", ".xhtml")
MARKUP_EXTENSIONS = XML_EXTENSIONS + HTML_EXTENSIONS

_DECLARED_ENCODING = regex.compile(r"""(?i)<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?\s*([\w:.-]+)""")


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    with reading.report.skippable():
        yield whole_file(file, reading)


def whole_file(file: InputFile, reading: Reading) -> Document:
    options, is_markup = reading.options, file.format in ("html", "xml", "feed")
    text = _decoded_markup(file) if is_markup else file.text()
    # UTF-16 with no byte-order mark is valid UTF-8, and would pass as a text with no events.
    if len(text) >= 16 and max(text[0::2].count("\0"), text[1::2].count("\0")) > 0.4 * len(text) and text.strip("\0"):
        raise InputError(f"{file}: every other byte is NUL; if it is UTF-16, give --encoding utf-16-le or utf-16-be")
    return Document(
        file.id, text, markup=options.markup_mode if is_markup or options.markup else None, origin=str(file)
    )


def beginning(file: InputFile) -> str:
    """The first bytes of a file, one character each, to recognise it by. A file that cannot be opened has none."""
    with suppress(InputError):
        return next(replace(file, encoding="latin-1").chunks(), "")
    return ""


def _decoded_markup(file: InputFile) -> str:
    """The file's own declaration comes second, because a page that is saved again as UTF-8 keeps its old one."""
    try:
        return file.text()
    except InputError:
        if encoding := _declared_encoding(beginning(file)):
            return replace(file, encoding=encoding).text()
        raise


def _declared_encoding(head: str) -> str | None:
    if head[:2].encode("latin-1") in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf-16"
    # Browsers take some names for wider encodings: iso-8859-1 for windows-1252, and gb2312 for GBK.
    encoding = (declared := _DECLARED_ENCODING.search(head)) and webencodings.lookup(declared[1])
    return encoding.codec_info.name if encoding else None
