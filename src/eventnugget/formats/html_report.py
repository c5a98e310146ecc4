"""Results as one page to read in a browser."""

from collections.abc import Iterable, Iterator

from eventnugget.document import Document
from eventnugget.formats.writing import Writing


def lines(documents: Iterable[Document], writing: Writing) -> Iterator[str]:
    from eventnugget.display import html  # Jinja is slow to import, and no other format needs it

    return html.page(map(html.Panel.of, documents), scratch=writing.scratch, title="Events")
