"""RSS and Atom feeds: each item is a document, with its title, date and address as fields."""

import io
import time
from collections.abc import Iterator
from typing import Any

import regex

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats.documents.stated_dates import stated_date
from eventnugget.formats.documents.text import whole_file
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading

TAG_LIMIT = 1_000_000
ITEM_LIMIT = 100_000

_ROOT = regex.compile(
    r"""(?s)[^<]{0,100}+(?:(?><\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*+(?:\[.*?\]\s*)?>)\s*+)*+
        <(?P<name>(?:\w+:)?(?:rss|feed)(?=[\s>])|(?:\w+:)?RDF(?=\s.*?<(?:\w+:)?channel\b))""",
    regex.VERBOSE,
)
_ITEM = regex.compile(r"<(?:\w+:)?(?:item|entry)[\s/>]")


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
    if source.count("<") > TAG_LIMIT or len(_ITEM.findall(source)) > ITEM_LIMIT:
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
    return list(feed.entries)


def _document(item: Any, default_id: str, where: str) -> Document:
    title = " ".join(_plain_text(item.get("title_detail"), where).split())
    # Many feeds give a summary, and the whole article as content.
    bodies = (_plain_text(part, where) for part in [*item.get("content", ()), item.get("summary_detail")])
    body = max(bodies, key=len)
    text = body if body.startswith(title) else f"{title}\n\n{body}".strip()
    link = item.get("link", "")
    fields = {"title": title, "date": _date(item), "url": link if "/" in link else None}  # else it is only the guid
    return Document(item.get("id") or default_id, text, extra={k: v for k, v in fields.items() if v}, origin=where)


def _plain_text(part: Any, where: str) -> str:
    from eventnugget.formats.documents.html_tree import fragment_text  # lxml is slow to import

    if not part:
        return ""
    return fragment_text(part["value"], where) if "html" in part["type"] else str(part["value"]).strip()


def _date(item: Any) -> str | None:
    key = "published" if "published" in item else "updated"
    stated, in_utc = dict.get(item, key, ""), dict.get(item, f"{key}_parsed")
    # The parser knows rarer forms, such as two-digit years, but it also completes a date that has no day.
    return stated_date(stated) or (time.strftime("%Y-%m-%d", in_utc) if in_utc and ":" in stated else None)
