"""Files that hold running text and no labels."""

from eventnugget.formats.documents import text
from eventnugget.formats.format import Format

FORMATS = (
    Format("text", text.TEXT_EXTENSIONS, text.read),
    Format("xml", text.MARKUP_EXTENSIONS[:2], text.read),
    Format("html", text.MARKUP_EXTENSIONS[2:], text.read),
)
