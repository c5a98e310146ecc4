"""RSS and Atom feeds: each item is a document, with its title, date and address as fields."""

import io
from collections.abc import Iterator
from typing import Any

import regex

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats.documents.text import whole_file
from eventnugget.formats.documents.web_fields import web_fields
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading

TAG_LIMIT = 1_000_000
ITEM_LIMIT = 100_000

_ROOT = regex.compile(
    r"""(?s)[^<]{0,100}+(?:(?><\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*+(?:\[.*?\]\s*)?>)\s*+)*+
        <(?P<name>(?:\w+:)?(?:rss|feed)(?=[\s>])|(?:\w+:)?RDF(?=\s.*?<(?:\w+:)?channel\b))""",
    regex.VERBOSE,
)
_ITEM = regex.compile(r"<(?:atom:)?(?:item|entry)[\s/>]")


def is_feed(head: str) -> bool:
    """Whether a file that begins like this is a feed. The NULs of UTF-16 are passed over."""
    return bool(_ROOT.match(head.replace("\0", "")))


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    with reading.report.skippable():
        items = _items(whole_file(file, reading).text, str(file))
        reading.report.count(f"Feeds with no items ({file})", not items)
        for number, item in enumerate(items, 1):
            with reading.report.skippable():
                yield _document(item, f"{file.id}-{number}", f"{file}, item {number}")


def _items(source: str, where: str) -> list[Any]:
    import feedparser  # slow to import

    if not (root := _ROOT.match(source)):
        raise InputError(f"{where}: not an RSS or Atom feed; name its format with --from")
    if "<!ENTITY" in source[: root.start("name")]:
        raise InputError(f"{where}: declares XML entities, which are never expanded; remove its DTD")
    if source.count("<") > TAG_LIMIT or (items := len(_ITEM.findall(source))) > ITEM_LIMIT:
        raise InputError(f"{where}: has over {ITEM_LIMIT:,} items or {TAG_LIMIT:,} tags; split it")
    # The parser forgives the stray & of many real feeds, but it would also forgive a download that broke off.
    if f"</{root['name']}" not in source:
        raise InputError(f"{where}: the feed breaks off before its end; download it again")
    # Given a string, the parser would take it for an address to fetch.
    content = io.BytesIO(source[root.start("name") - 1 :].encode(errors="replace"))
    try:
        feed = feedparser.parse(content, sanitize_html=False, resolve_relative_uris=False)
    except (ValueError, OverflowError, LookupError, AssertionError) as error:
        raise InputError(f"{where}: not a well-formed feed ({error}); download it again") from error
    if feed.bozo and len(feed.entries) < items:
        raise InputError(f"{where}: is damaged after item {len(feed.entries)} of {items}; download it again")
    return list(feed.entries)


def _document(item: Any, default_id: str, where: str) -> Document:
    title = " ".join(_plain_text(item.get("title_detail"), where).split())
    # Many feeds give a summary, and the whole article as content.
    bodies = (_plain_text(part, where) for part in [*item.get("content", ()), item.get("summary_detail")])
    body = max(bodies, key=len)
    text = body if body.startswith(title) else f"{title}\n\n{body}".strip()
    # The parser's own dates are in UTC, and an item with no link is given its id as one.
    dates = (item[key] for key in ("published", "updated", "created") if key in dict(item))
    url = item["link"] if "/" in item.get("link", "") else None
    return Document(item.get("id") or default_id, text, extra=web_fields(title, dates, url), origin=where)


def _plain_text(part: Any, where: str) -> str:
    from eventnugget.formats.documents.html_tree import fragment_text  # lxml is slow to import

    if not part:
        return ""
    return fragment_text(part["value"], where) if "html" in part["type"] else str(part["value"]).strip()
