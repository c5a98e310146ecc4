"""Hiding HTML and XML from a detector without moving any offset (Mihaylov and Frank 2016, section 3.2)."""

import html

import regex

from eventnugget.document import Document, Markup

# Quoted values may hold "<" and ">". The bounds keep time linear on broken markup, where a tag ends at
# the first ">" instead.
_ATTRIBUTES = r"""(?:(?:[^<>=]++|=\s*+"[^"]{0,4000}+"|=\s*+'[^']{0,4000}+'|=){0,100}+|[^<>]*+)"""
_MARKUP = regex.compile(
    rf"""
      <!--.*?(?:-->|\Z)
    | <(?P<hidden>script|style)(?=[\s>]){_ATTRIBUTES}(?<!/)>.*?(?:</(?P=hidden)\s*>|\Z)
    | <!\[CDATA\[ | \]\]>
    | <[!?][^<>]*+>
    | <(?P<closing>/)?(?P<name>[A-Za-z][\w:.-]*+)(?=[\s/>]){_ATTRIBUTES}>
    | (?P<entity>&(?:\#\d{{1,7}}|\#x[0-9a-f]{{1,6}}|[a-z][a-z0-9]{{1,30}});)
    """,
    regex.VERBOSE | regex.DOTALL | regex.IGNORECASE,
)
_BLOCKS = frozenset(
    "article blockquote br dateline dd div doc dt h1 h2 h3 h4 h5 h6 headline li p post quote section td text "  # noqa: SIM905
    "th title tr".split()
)
PLACEHOLDERS = {"img": "IMG", "a": "HYPERLINK"}


def readable_text(document: Document, *, placeholders: bool = False) -> str:
    """The document's text as a detector should see it: the same length, with any markup blanked.

    With `placeholders`, an image or a link leaves a word behind, if its tag is long enough to hold it.
    """
    if document.markup is None:
        return document.text
    text, skip_quotes = document.text, document.markup is Markup.TAGS_AND_QUOTES
    parts: list[str] = []
    position = quote_depth = 0
    for match in _MARKUP.finditer(text):
        between = text[position : match.start()]
        if quote_depth:
            parts += [" " * len(between), _blank(match, hide=True)]
        else:
            parts += [between, (placeholders and _placeholder(match)) or _blank(match, hide=False)]
        position = match.end()
        name = (match["name"] or "").lower()
        if skip_quotes and name == "quote" and not match[0].endswith("/>"):
            quote_depth = max(quote_depth - 1, 0) if match["closing"] else quote_depth + 1
        elif name == "post":  # a quote that was never closed ends with its post
            quote_depth = 0
    # Text after an unclosed <quote> and the last tag is kept: it may well be the author's own.
    return "".join([*parts, text[position:]])


def _placeholder(match: regex.Match[str]) -> str | None:
    word = None if match["closing"] else PLACEHOLDERS.get((match["name"] or "").lower())
    return f" {word}".ljust(len(match[0])) if word and len(word) + 2 <= len(match[0]) else None


def _blank(match: regex.Match[str], *, hide: bool) -> str:
    length = len(match[0])
    if match["entity"] and not hide:
        character = html.unescape(match[0])
        if len(character) == 1 and not character.isalnum():
            return character.ljust(length)  # punctuation matters: "didn&#39;t" is a negation
    if (match["name"] or "").lower() in _BLOCKS:
        return "\n\n".ljust(length)  # keeps a headline out of the sentence that follows it
    return " " * length
