"""PDF files, through PDFium. This takes the words and their places, and `pdf_layout` makes running text of them."""

import ctypes
import math
import threading
from collections.abc import Iterator
from contextlib import closing

import pypdfium2
import regex
from pypdfium2 import raw

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats.documents.pdf_layout import Line, Page, lines_of, running_text
from eventnugget.formats.input_file import RECORD_LIMIT, InputFile
from eventnugget.formats.reading import Reading

PAGE_LIMIT = 20_000
CHARACTERS_ON_A_PAGE_LIMIT = 1_000_000

# PDFium must not be called from two threads at once, even for different files.
_PDFIUM = threading.Lock()
# It writes one of these marks in place of a hyphen and the line break after it.
_WORD = regex.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?")
_HYPHEN_MARK = regex.compile(r"[\x02\ufffe\xad]$")
_CONTROL = regex.compile(r"\p{Cc}")
_LONGEST_STAMP = 80


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    if not reading.wants(file.id):
        return
    with reading.report.skippable():
        pages, scanned = _pages(file)
        if not any(page.lines for number, page in enumerate(pages, 1) if number not in scanned):
            raise InputError(f"{file}: has no text, so it is probably scanned; run it through OCR, such as ocrmypdf")
        listed = ", ".join(map(str, scanned[:20])) + ", ..." * (len(scanned) > 20)
        reading.report.count(f"Scanned pages or pictures with no text to read in {file} (page {listed})", len(scanned))
        text, page_starts, removed = running_text(pages)
        reading.report.count("Running headers, footers and page numbers in PDFs, which are left out", removed)
        yield Document(file.id, text, extra={"page_starts": page_starts}, origin=str(file))


def _pages(file: InputFile) -> tuple[list[Page], list[int]]:
    """Return every page, and the numbers of those that are pictures."""
    pages, scanned, characters = [], [], 0
    try:
        with _PDFIUM, file.open_binary() as binary, closing(pypdfium2.PdfDocument(binary)) as pdf:
            if len(pdf) > PAGE_LIMIT:
                raise InputError(f"{file}: has over {PAGE_LIMIT:,} pages; split it")
            for index in range(len(pdf)):
                with closing(pdf[index]) as page, closing(page.get_textpage()) as text:
                    characters += text.count_chars()
                    if characters > RECORD_LIMIT or text.count_chars() > CHARACTERS_ON_A_PAGE_LIMIT:
                        raise InputError(
                            f"{file}: has over {RECORD_LIMIT:,} characters, "
                            f"or {CHARACTERS_ON_A_PAGE_LIMIT:,} on one page; split it"
                        )
                    pages.append(_laid_out(page, text))
                    if _is_picture(page, pages[-1]):
                        scanned.append(index + 1)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError(f"{file}: is locked with a password; save a copy that has none") from error
        raise InputError(f"{file}: is damaged, or not a PDF; save or copy it again") from error
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}; check the path and its permissions") from error
    return pages, scanned


def _laid_out(page: pypdfium2.PdfPage, text: pypdfium2.PdfTextPage) -> Page:
    """Measure along and across the direction of writing, so that a page that is turned reads like any other."""
    x, y, matrix = ctypes.c_double(), ctypes.c_double(), raw.FS_MATRIX()
    # One character at a time, because PDFium's own string does not keep to the indexes that give the places.
    characters = "".join(chr(min(raw.FPDFText_GetUnicode(text.raw, n), 0x10FFFF)) for n in range(text.count_chars()))

    def turned(x: float, y: float, angle: float) -> tuple[float, float]:
        return x * math.cos(angle) + y * math.sin(angle), x * math.sin(angle) - y * math.cos(angle)

    def place(index: int, angle: float) -> tuple[float, float]:
        raw.FPDFText_GetCharOrigin(text.raw, index, x, y)
        return turned(x.value, y.value, angle)

    words, angles = [], []
    for match in _WORD.finditer(characters):
        raw.FPDFText_GetMatrix(text.raw, match.start(), matrix)
        angles.append(math.atan2(matrix.b, matrix.a))
        size = round(abs(raw.FPDFText_GetFontSize(text.raw, match.start())) * math.hypot(matrix.c, matrix.d), 1) or 1.0
        (first, baseline), (last, _) = place(match.start(), angles[-1]), place(match.end() - 1, angles[-1])
        if word := _plain(match[0]):
            words.append(Line(word, min(first, last), max(first, last) + size / 2, baseline, size))
    left, bottom, right, top = page.get_bbox()
    angle = sorted(angles)[len(angles) // 2] if angles else 0.0
    edges = sorted(turned(x, y, angle)[1] for x, y in [(left, bottom), (right, top)])
    return Page(lines_of(words), *edges)


def _plain(word: str) -> str:
    if word.isascii() and word.isprintable():
        return word
    word = _CONTROL.sub("", _HYPHEN_MARK.sub("-", word))
    return word.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")  # joins the halves of a pair


def _is_picture(page: pypdfium2.PdfPage, layout: Page) -> bool:
    """Whether a page shows something but has no text, beyond the stamp or number that a scanner adds."""
    text = " ".join(line.text for line in layout.lines)
    if not any(map(str.isalnum, text)):
        return bool(raw.FPDFPage_CountObjects(page.raw))
    if len(text) > _LONGEST_STAMP or text.endswith((".", "。")):
        return False
    boxes = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > page.get_width() * page.get_height() / 2)
