"""Checking what a file says about a nugget against the text, and repairing it where that is certain."""

import html
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import regex

from eventnugget.document import Nugget, Realis, Span
from eventnugget.errors import InputError
from eventnugget.formats.report import Report
from eventnugget.ontology import NOT_ANNOTATED, canonical_type, label_key

_REALIS = {label_key(value): value for value in Realis} | {"": None, label_key(NOT_ANNOTATED): None}
_SLIP, _DRIFT = 3, 30
_INSIDE_A_WORD = regex.compile(r"\p{Cased_Letter}\p{Ll}")

# Other ways to count offsets: the characters that they count differently, and by how much more.
_COUNTINGS: dict[str, tuple[regex.Pattern[str], Callable[[str], int]]] = {
    "CRLF as one character": (regex.compile(r"\r\n"), lambda _: -1),
    "a line break as two characters": (regex.compile(r"(?<!\r)\n"), lambda _: 1),
    "UTF-16 units": (regex.compile("[\U00010000-\U0010ffff]"), lambda _: 1),
    "UTF-16 units, CRLF as one": (regex.compile("\r\n|[\U00010000-\U0010ffff]"), lambda s: 3 - 2 * len(s)),
    "UTF-8 bytes": (regex.compile(r"[^\x00-\x7f]"), lambda s: len(s.encode(errors="surrogatepass")) - 1),
}


@dataclass(frozen=True, slots=True)
class Claim:
    """A nugget as a file states it."""

    where: str
    spans: Sequence[Span]
    text: str | None
    type: str
    realis: str | None = None
    score: float | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)


def verified(text: str, claims: Sequence[Claim], report: Report) -> tuple[Nugget, ...]:
    stated = [sorted(claim.spans) for claim in claims]
    places = stated
    if not all(_fits(text, spans, claim.text) for spans, claim in zip(stated, claims, strict=True)):
        places = _recounted(text, claims, stated, report) or stated
    nuggets = []
    for claim, spans in zip(claims, places, strict=True):
        with report.skippable():
            nuggets.append(_nugget(text, claim, spans, report))
    return tuple(nuggets)


def span_fault(spans: Sequence[Span]) -> str | None:
    if any(end <= start for start, end in spans):
        return "is empty or reversed"
    if any(earlier[1] > later[0] for earlier, later in pairwise(sorted(spans))):
        return "has fragments that overlap"
    return None


def _nugget(text: str, claim: Claim, spans: list[Span], report: Report) -> Nugget:
    if not claim.type.strip():
        raise InputError(f"{claim.where}: the nugget has no type; give it one")
    if label_key(claim.realis or "") not in _REALIS:
        raise InputError(f"{claim.where}: unknown realis {claim.realis!r}; write Actual, Generic or Other")
    if not _fits(text, spans, claim.text):
        spans = _moved(text, claim, spans)
        report.count("Spans moved by a few characters to where their text is")
    start, end = spans[0][0], spans[-1][1]
    realis, fragments = _REALIS[label_key(claim.realis or "")], tuple(spans) if len(spans) > 1 else ()
    return Nugget(start, end, text[start:end], canonical_type(claim.type), realis, claim.score, fragments, claim.extra)


def _fits(text: str, spans: Sequence[Span], expected: str | None) -> bool:
    start, end = spans[0][0], spans[-1][1]
    if start < 0 or end > len(text) or span_fault(spans):
        return False
    if expected is None or expected == text[start:end]:
        return True
    # Line-based formats cannot hold a tab or line break, join fragments with a space, and XML unescapes.
    found = " ".join(text[a:b] for a, b in spans)
    return _spacing_aside(expected) in (_spacing_aside(found), _spacing_aside(html.unescape(found)))


def _spacing_aside(trigger: str) -> tuple[bool, str, bool]:
    """White space at an edge still counts: it is the sign of an offset that slipped."""
    return trigger[:1].isspace(), "".join(trigger.split()), trigger[-1:].isspace()


def _recounted(text: str, claims: Sequence[Claim], stated: list[list[Span]], report: Report) -> list[list[Span]] | None:
    """The spans under another way of counting characters, if that makes every one of them right."""
    if any(claim.text is None for claim in claims):
        return None
    for name, (pattern, surplus) in _COUNTINGS.items():
        convert = _converter(text, pattern, surplus)
        places = [[(convert(start), convert(end)) for start, end in spans] for spans in stated]
        if all(_fits(text, spans, claim.text) for spans, claim in zip(places, claims, strict=True)):
            moved = sum(new != old for new, old in zip(places, stated, strict=True))
            report.count(f"Spans repaired whose offsets counted {name}", moved)
            return places
    return None


def _converter(text: str, pattern: regex.Pattern[str], surplus: Callable[[str], int]) -> Callable[[int], int]:
    their_starts, totals = [], [0]
    for match in pattern.finditer(text):
        their_starts.append(match.start() + totals[-1])
        totals.append(totals[-1] + surplus(match[0]))
    return lambda offset: offset - totals[bisect_left(their_starts, offset)]


def _moved(text: str, claim: Claim, spans: list[Span]) -> list[Span]:
    stated = ";".join(f"{start}-{end}" for start, end in spans)
    if fault := span_fault(spans):
        raise InputError(f"{claim.where}: the span {stated} {fault}; correct its offsets")
    if claim.text and len(places := list(_nearby(text, claim.text, spans))) == 1:
        return places[0]
    if claim.text is None:
        raise InputError(f"{claim.where}: the span {stated} is outside the text of {len(text)} characters; correct it")
    found = " ".join(text[max(start, 0) : end] for start, end in spans)
    raise InputError(
        f"{claim.where}: expected {claim.text[:80]!r} at {stated}, found {found[:80]!r}; correct the offsets"
    )


def _nearby(text: str, expected: str, spans: list[Span]) -> Iterator[list[Span]]:
    """Where the trigger could be: a few characters off, or at its only occurrence a little further."""
    start, end = spans[0][0], spans[-1][1]
    if end > len(text) and text.endswith(clipped := expected.rstrip(".!?")):
        expected = clipped  # the trigger took in a last full stop that the text has since lost
    for shift in range(-_SLIP, _SLIP + 1):
        moved = [(a + shift, b + shift) for a, b in spans]
        if len(spans) == 1 and start + shift >= 0 and text.startswith(expected, start + shift):
            if not _cuts_a_word(text, start + shift, start + shift + len(expected)):
                yield [(start + shift, start + shift + len(expected))]
        elif moved[0][0] >= 0 and " ".join(text[a:b] for a, b in moved) == expected and moved[-1][1] <= len(text):
            yield moved
    found = text.find(expected, max(start - _DRIFT, 0), start + _DRIFT + len(expected))
    is_only_one = found >= 0 and abs(found - start) > _SLIP and text.count(expected) == 1
    # Offsets that frame other whole words may be right, and the stated text wrong.
    if (
        len(spans) == 1
        and is_only_one
        and _cuts_a_word(text, start, end) > _cuts_a_word(text, found, found + len(expected))
    ):
        yield [(found, found + len(expected))]


def _cuts_a_word(text: str, start: int, end: int) -> bool:
    return any(offset > 0 and _INSIDE_A_WORD.match(text, offset - 1) for offset in (start, end))
