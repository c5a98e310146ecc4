"""Files that hold running text and no labels."""

from collections.abc import Callable, Iterator
from importlib import import_module

from eventnugget.document import Document
from eventnugget.formats.documents import feed, text, web_page
from eventnugget.formats.format import Format
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading


def _on_first_use(module: str) -> Callable[[InputFile, Reading], Iterator[Document]]:
    """Stand in for the reader of a module that is slow to import."""
    return lambda file, reading: import_module(f"{__name__}.{module}").read(file, reading)


FORMATS = (
    Format("text", text.TEXT_EXTENSIONS, text.read),
    Format("xml", text.XML_EXTENSIONS, text.read),
    Format("html", text.HTML_EXTENSIONS, web_page.read),
    Format("feed", (".rss", ".atom"), feed.read),
    Format("docx", (".docx",), _on_first_use("docx")),
    Format("pdf", (".pdf",), _on_first_use("pdf")),
)
