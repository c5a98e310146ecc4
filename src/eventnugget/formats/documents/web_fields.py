"""The fields that a web page and the item of a feed both have: `title`, `date` and `url`."""

from collections.abc import Iterable

from eventnugget.text.dates.spellings import spelling_of


def web_fields(title: str, dates: Iterable[str], url: str | None) -> dict[str, str]:
    """Make the fields that have a value. The date is the first of `dates` that is whole and unambiguous.

    The day stays the publisher's own, whatever its time zone, since "yesterday" in the article counts from there.
    """
    date = next(filter(None, (spelling_of(text).certain for text in dates)), None)
    # A table trusts a field named `date` only beside a title, even an empty one.
    fields = {"title": title, "date": date.isoformat()} if date else {"title": title} if title else {}
    return fields | ({"url": url} if url else {})
