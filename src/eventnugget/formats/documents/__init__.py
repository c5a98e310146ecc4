"""Files that hold running text and no labels."""

from eventnugget.formats.documents import docx, feed, pdf, text, web_page
from eventnugget.formats.format import Format

FORMATS = (
    Format("text", text.TEXT_EXTENSIONS, text.read),
    Format("xml", text.XML_EXTENSIONS, text.read),
    Format("html", text.HTML_EXTENSIONS, web_page.read),
    Format("feed", (".rss", ".atom"), feed.read),
    Format("docx", (".docx",), docx.read),
    Format("pdf", (".pdf",), pdf.read),
)
