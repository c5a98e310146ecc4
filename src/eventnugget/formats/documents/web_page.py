"""Saved web pages: the article alone or, with `--markup`, the whole source."""

from collections.abc import Iterator

from eventnugget.document import Document
from eventnugget.formats.documents.text import whole_file
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    if not reading.wants(file.id):
        return
    with reading.report.skippable():
        source = whole_file(file, reading)
        if reading.options.markup:
            yield source
        else:
            from eventnugget.formats.documents.article import article_of  # its libraries are slow to import

            yield article_of(source)
