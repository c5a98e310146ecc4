"""Checking what a file says about a nugget against the text, and repairing it where that is certain."""

import html
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import regex

from eventnugget.document import Argument, Nugget, Realis, Referent, Span
from eventnugget.errors import InputError
from eventnugget.formats.report import Report
from eventnugget.ontology import NOT_ANNOTATED, canonical_type, label_key

_REALIS = {label_key(value): value for value in Realis} | {"": None, label_key(NOT_ANNOTATED): None}
_NEAR, _DRIFT = 3, 30
_MOVED = "Spans moved by a few characters to where their text is"
_INSIDE_A_WORD = regex.compile(r"\p{Cased_Letter}\p{Ll}")

# Other ways to count offsets: the characters that they count differently, and by how much more.
_COUNTINGS: dict[str, tuple[regex.Pattern[str], Callable[[str], int]]] = {
    "CRLF as one character": (regex.compile(r"\r\n"), lambda _: -1),
    "a line break as two characters": (regex.compile(r"(?<!\r)\n"), lambda _: 1),
    "UTF-16 units": (regex.compile("[\U00010000-\U0010ffff]"), lambda _: 1),
    "UTF-16 units, CRLF as one": (regex.compile("\r\n|[\U00010000-\U0010ffff]"), lambda s: 3 - 2 * len(s)),
    "UTF-8 bytes": (regex.compile(r"[^\x00-\x7f]"), lambda s: len(s.encode(errors="surrogatepass")) - 1),
}


class Phrase(NamedTuple):
    """Where a file says that some words are, and the words if it gives them."""

    spans: Sequence[Span]
    text: str | None = None


class ArgumentClaim(NamedTuple):
    """An argument as a file states it."""

    role: str
    phrase: Phrase
    score: float | None = None
    referent: Phrase | None = None
    extra: Mapping[str, Any] | None = None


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
    realis_score: float | None = None
    event: str | None = None
    arguments: Sequence[ArgumentClaim] | None = None
    arguments_as_written: object = None
    """If this is given and an argument does not fit, it goes to `extra`. Otherwise that argument is dropped."""

    @property
    def trigger(self) -> Phrase:
        return Phrase(sorted(self.spans), self.text)


_Recount = Callable[[Phrase], Phrase]
_Slip = tuple[int, int]
"""How far the start and the end of a trigger had to move."""
_NO_SLIP = (0, 0)


def verified(text: str, claims: Sequence[Claim], report: Report) -> tuple[Nugget, ...]:
    """Turn the claims about one text into nuggets. Spans that state no text move with those that do."""
    recount = _recounting(text, claims, report)
    triggers = [recount(claim.trigger) for claim in claims]
    places = [trigger.spans if _fits(text, *trigger) else _only_place(text, trigger) for trigger in triggers]
    slips = {_slip(old.spans, new) for old, new in zip(triggers, places, strict=True) if old.text and new}
    shared_slip = slips.pop() if len(slips) == 1 else _NO_SLIP
    nuggets = []
    for claim, trigger, place in zip(claims, triggers, places, strict=True):
        with report.skippable():
            spans = _followed(text, trigger, shared_slip) if trigger.text is None else place
            if spans is None:
                raise _misfit(text, claim)
            report.count(_MOVED, spans != trigger.spans)
            arguments = _arguments(text, claim, recount, _slip(trigger.spans, spans), report)
            nuggets.append(_nugget(text, claim, spans, arguments))
    return tuple(nuggets)


def span_fault(spans: Sequence[Span]) -> str | None:
    if any(end <= start for start, end in spans):
        return "is empty or reversed"
    if any(earlier[1] > later[0] for earlier, later in pairwise(sorted(spans))):
        return "has fragments that overlap"
    return None


def _nugget(text: str, claim: Claim, spans: Sequence[Span], arguments: tuple[Argument, ...] | None) -> Nugget:
    if not claim.type.strip():
        raise InputError(f"{claim.where}: the nugget has no type; give it one")
    if label_key(claim.realis or "") not in _REALIS:
        raise InputError(f"{claim.where}: unknown realis {claim.realis!r}; write Actual, Generic or Other")
    is_set_aside = arguments is None and claim.arguments is not None
    return Nugget(
        *_extent(text, spans),
        canonical_type(claim.type),
        _REALIS[label_key(claim.realis or "")],
        claim.score,
        tuple(spans) if len(spans) > 1 else (),
        {**claim.extra, "arguments": claim.arguments_as_written} if is_set_aside else claim.extra,
        claim.realis_score,
        claim.event,
        arguments,
    )


def _arguments(text: str, claim: Claim, recount: _Recount, slip: _Slip, report: Report) -> tuple[Argument, ...] | None:
    if claim.arguments is None:
        return None
    arguments, moved = [], 0
    for role, phrase, score, referent, extra in claim.arguments:
        stated = recount(phrase)
        spans = _followed(text, stated, slip)
        referent_spans = _followed(text, recount(referent), slip) if referent else None
        if claim.arguments_as_written is not None and (not spans or (referent and not referent_spans)):
            report.count("Values of 'arguments' kept as your own field, because they do not fit the text")
            return None
        if not spans:
            report.count("Arguments dropped because their offsets cannot be repaired")
            continue
        moved += spans != stated.spans
        report.count("Discontinuous arguments read from their first word to their last", len(spans) > 1)
        refers_to = Referent(*_extent(text, referent_spans)) if referent_spans else None
        report.count("Referents dropped because their offsets cannot be repaired", bool(referent and not refers_to))
        arguments.append(Argument(role, *_extent(text, spans), score, refers_to, extra or {}))
    report.count("Arguments moved by a few characters to where their text is", moved)
    return tuple(arguments)


def _extent(text: str, spans: Sequence[Span]) -> tuple[int, int, str]:
    start, end = spans[0][0], spans[-1][1]
    return start, end, text[start:end]


def _fits(text: str, spans: Sequence[Span], expected: str | None) -> bool:
    start, end = spans[0][0], spans[-1][1]
    if start < 0 or end > len(text) or (span_fault(spans) if len(spans) > 1 else end <= start):
        return False
    if expected is None or expected == text[start:end]:
        return True
    # Line-based formats cannot hold a tab or line break, join fragments with a space, and XML unescapes.
    found = " ".join(text[a:b] for a, b in spans)
    return _spacing_aside(expected) in (_spacing_aside(found), _spacing_aside(html.unescape(found)))


def _spacing_aside(trigger: str) -> tuple[bool, str, bool]:
    """White space at an edge still counts: it is the sign of an offset that slipped."""
    return trigger[:1].isspace(), "".join(trigger.split()), trigger[-1:].isspace()


def _recounting(text: str, claims: Sequence[Claim], report: Report) -> _Recount:
    """Find the way of counting characters under which every trigger fits, and the most arguments."""
    triggers = [claim.trigger for claim in claims]
    phrases = triggers + [p for claim in claims for a in claim.arguments or () for p in (a.phrase, a.referent) if p]

    def misfits(among: Sequence[Phrase], recount: _Recount) -> int:
        return sum(not _fits(text, *recount(phrase)) for phrase in among if phrase.text is not None)

    best: _Recount = _as_stated
    fewest, counted = misfits(phrases, best), ""
    for name, (pattern, surplus) in _COUNTINGS.items():
        if fewest:
            recount = _converter(text, pattern, surplus)
            if not misfits(triggers, recount) and (left := misfits(phrases, recount)) < fewest:
                best, fewest, counted = recount, left, name
    if counted:
        report.count(f"Spans repaired whose offsets counted {counted}", sum(best(p) != p for p in phrases))
    return best


def _as_stated(phrase: Phrase) -> Phrase:
    return phrase


def _converter(text: str, pattern: regex.Pattern[str], surplus: Callable[[str], int]) -> _Recount:
    their_starts, totals = [], [0]
    for match in pattern.finditer(text):
        their_starts.append(match.start() + totals[-1])
        totals.append(totals[-1] + surplus(match[0]))

    def ours(offset: int) -> int:
        return offset - totals[bisect_left(their_starts, offset)]

    return lambda phrase: Phrase([(ours(start), ours(end)) for start, end in phrase.spans], phrase.text)


def _slip(stated: Sequence[Span], found: Sequence[Span]) -> _Slip:
    return found[0][0] - stated[0][0], found[-1][1] - stated[-1][1]


def _followed(text: str, phrase: Phrase, slip: _Slip) -> Sequence[Span] | None:
    """Place a phrase that probably slipped as a trigger did. The result is None if no place is certain."""
    spans, expected = phrase
    if slip != _NO_SLIP:
        moved = [(start + slip[0], end + slip[1]) for start, end in spans]
        # With no text to go by, offsets that already frame whole words better are left alone.
        if _fits(text, moved, expected) and (expected or _raggedness(text, moved) <= _raggedness(text, spans)):
            return moved
    if _fits(text, spans, expected):
        return spans
    # A span of quite another length has not slipped: it may count tokens.
    is_as_long = expected and abs(sum(end - start + 1 for start, end in spans) - 1 - len(expected)) <= 1
    return _only_place(text, phrase) if is_as_long else None


def _raggedness(text: str, spans: Sequence[Span]) -> int:
    """Count the signs that offsets are wrong: a cut word, white space at an edge, or nothing at all."""
    return sum(
        _cuts_a_word(text, start, end) + (text[start:end].strip() != text[start:end]) + (not _fits(text, spans, None))
        for start, end in spans
    )


def _only_place(text: str, phrase: Phrase) -> Sequence[Span] | None:
    places = list(_nearby(text, phrase.text, phrase.spans)) if phrase.text and not span_fault(phrase.spans) else []
    return places[0] if len(places) == 1 else None


def _misfit(text: str, claim: Claim) -> InputError:
    spans = claim.trigger.spans
    stated = ";".join(f"{start}-{end}" for start, end in spans)
    if fault := span_fault(spans):
        return InputError(f"{claim.where}: the span {stated} {fault}; correct its offsets")
    if claim.text is None:
        return InputError(f"{claim.where}: the span {stated} is outside the text of {len(text)} characters; correct it")
    found = " ".join(text[max(start, 0) : end] for start, end in spans)
    return InputError(
        f"{claim.where}: expected {claim.text[:80]!r} at {stated}, found {found[:80]!r}; correct the offsets"
    )


def _nearby(text: str, expected: str, spans: Sequence[Span]) -> Iterator[list[Span]]:
    """List where a phrase could be: a few characters off, or at its only occurrence a little further."""
    start, end = spans[0][0], spans[-1][1]
    if end > len(text) and text.endswith(clipped := expected.rstrip(".!?")):
        expected = clipped  # the trigger took in a last full stop that the text has since lost
    for shift in range(-_NEAR, _NEAR + 1):
        moved = [(a + shift, b + shift) for a, b in spans]
        if len(spans) == 1 and start + shift >= 0 and text.startswith(expected, start + shift):
            if not _cuts_a_word(text, start + shift, start + shift + len(expected)):
                yield [(start + shift, start + shift + len(expected))]
        elif moved[0][0] >= 0 and " ".join(text[a:b] for a, b in moved) == expected and moved[-1][1] <= len(text):
            yield moved
    found = text.find(expected, max(start - _DRIFT, 0), start + _DRIFT + len(expected))
    is_only_one = found >= 0 and abs(found - start) > _NEAR and text.count(expected) == 1
    # Offsets that frame other whole words may be right, and the stated text wrong.
    if (
        len(spans) == 1
        and is_only_one
        and _cuts_a_word(text, start, end) > _cuts_a_word(text, found, found + len(expected))
    ):
        yield [(found, found + len(expected))]


def _cuts_a_word(text: str, start: int, end: int) -> bool:
    return any(0 < offset < len(text) and _INSIDE_A_WORD.match(text, offset - 1) for offset in (start, end))
