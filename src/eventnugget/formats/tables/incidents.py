"""What a table says about a document's events: who did what to whom, where and when."""

import datetime
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from eventnugget.document import Argument, Document, Happening, Nugget, Realis, Span, happenings
from eventnugget.errors import InputError
from eventnugget.formats.tables.fillers import Filler, Rank, Ranker, merged
from eventnugget.formats.writing import Per
from eventnugget.text import segmentation
from eventnugget.text.dates.phrases import Time, TimeReader, event_date
from eventnugget.text.view import view_of

_ROLES = {
    "who": "attacker agent demonstrator participant speaker giver employer voter prosecutor plaintiff adjudicator",
    "whom": "target victim person defendant recipient audience org artifact thing affected",
    "where": "place destination",
    "when": "time",
}
_COLUMN_OF_ROLE = {role: column for column, roles in _ROLES.items() for role in roles.split()}
_SENTENCE_REACH = 1000
"""Characters on each side of the trigger. Unbounded, text with no sentence breaks would be quadratic."""
_LINKS_A_NUGGET = 200
"""The most that a document may have on average. A thousand events on one trigger would make a million links."""

_Roles = dict[str, dict[int, list[Filler]]]
"""For each role, the fillers that each mention gives it."""
_Times = dict[Span, tuple[Time, bool]]
"""The time phrases that name a date, and whether the mention of each is Actual."""


@dataclass(slots=True)
class Incident:
    """One row of a table: a happening, or a single mention of one. Its texts are cleaned, and its offsets raw."""

    mentions: tuple[Nugget, ...]
    best: Nugget
    """The mention that gives the row its trigger and sentence."""
    type: str
    realis: Realis | None
    score: float | None
    trigger: str
    sentence: str
    sentence_start: int
    who: tuple[str, ...]
    whom: tuple[str, ...]
    where: tuple[str, ...]
    when: tuple[str, ...]
    details: tuple[str, ...]
    """The fillers of all other roles, each as "Role: text"."""
    event: str | None
    linked: tuple[str, ...]
    times: tuple[Time, ...]
    """The phrases of `when` that can give a date, for a caller that learns the article's date later."""
    event_date: str | None


def incidents(document: Document, *, per: Per = "event", date: datetime.date | None = None) -> list[Incident]:
    """Describe each happening of a document, or each mention. `date` is the article's own."""
    if not document.nuggets:
        return []
    article, links = _Article(document), _links(document.nuggets, document.where)
    groups = happenings(document.nuggets) if per == "event" else [Happening((each,)) for each in document.nuggets]
    return [article.incident(group, links.get(_key(group.mentions[0]), ()), date) for group in groups]


class _Article:
    """One document's cleaned text, with what all its incidents need from it."""

    def __init__(self, document: Document) -> None:
        self._document, self._view = document, view_of(document)
        self._text = self._view.shown
        self._sentence_starts = [start for start, _ in segmentation.sentences(self._view.text)] + [len(self._text)]
        self._rank, self._reader = Ranker(self._text), TimeReader(self._text)

    def incident(self, happening: Happening, linked: tuple[str, ...], date: datetime.date | None) -> Incident:
        mentions, realis = happening.mentions, happening.realis
        best = max(mentions, key=lambda each: (each.realis == realis, each.score or 0, len(each.arguments or ())))
        trigger = self._view.from_raw((best.start, best.end))
        sentence, sentence_start = self._sentence_cell(trigger)
        roles, times = self._arguments(mentions)
        cells = self._cells(roles, times)
        # When it was done counts for more than when it was planned for.
        done = [time for time, is_actual in times.values() if is_actual]
        dated = tuple(done or (time for time, _ in times.values()))
        return Incident(
            mentions=mentions,
            best=best,
            type=happening.type,
            realis=realis,
            score=happening.score,
            trigger=self._words(trigger) or best.text,
            sentence=sentence,
            sentence_start=sentence_start,
            who=cells.get("who", ()),
            whom=cells.get("whom", ()),
            where=cells.get("where", ()),
            when=cells.get("when", ()),
            details=cells.get("details", ()),
            event=best.event,
            linked=linked,
            times=dated,
            event_date=event_date(dated, date) if dated else None,
        )

    def _words(self, span: Span) -> str:
        return " ".join(self._text[span[0] : span[1]].split())

    def _sentence(self, trigger: Span) -> Span:
        (first, last), starts = trigger, self._sentence_starts
        start = max(starts[bisect_right(starts, first) - 1], first - _SENTENCE_REACH)
        return start, min(starts[bisect_left(starts, last)], last + _SENTENCE_REACH)

    def _sentence_cell(self, trigger: Span) -> tuple[str, int]:
        """Give the sentence and its raw offset. One that needed no cleaning is an exact slice of the raw text."""
        start, end = self._sentence(trigger)
        rest = self._text[start:end].lstrip()
        sentence, start = rest.rstrip(), end - len(rest)
        raw_start, _ = self._view.to_raw((start, start + len(sentence)))
        if self._document.markup and not self._document.text.startswith(sentence, raw_start):
            sentence = " ".join(sentence.split())
        return sentence, raw_start

    def _filler(self, argument: Argument) -> Filler:
        phrase = argument.refers_to or argument
        span = self._view.from_raw((phrase.start, phrase.end))
        return Filler(self._words(span) or phrase.text, span, phrase is not argument)

    def _arguments(self, mentions: Sequence[Nugget]) -> tuple[_Roles, _Times]:
        roles: _Roles = {}
        times: _Times = {}
        for number, mention in enumerate(mentions):
            for argument in mention.arguments or ():
                filler = self._filler(argument)
                roles.setdefault(argument.role, {}).setdefault(number, []).append(filler)
                if argument.role.lower() == "time":
                    trigger = self._view.from_raw((mention.start, mention.end))
                    if time := self._reader.time(filler.span, trigger, self._sentence(trigger), mention.realis):
                        times[filler.span] = time, mention.realis is Realis.ACTUAL
        return roles, times

    def _cells(self, roles: _Roles, times: _Times) -> dict[str, tuple[str, ...]]:
        """Merge the fillers of each role, and sort them into the columns."""

        def rank_time(filler: Filler) -> Rank:
            return Rank.NAME if filler.span in times else Rank.DESCRIPTION

        cells: dict[str, dict[str, None]] = {}
        for role, listed in roles.items():
            column = _COLUMN_OF_ROLE.get(role.lower(), "details")
            for text in merged(list(listed.values()), rank_time if column == "when" else self._rank):
                cells.setdefault(column, {})[f"{role}: {text}" if column == "details" else text] = None
        return {column: tuple(texts) for column, texts in cells.items()}


def _key(nugget: Nugget) -> str | int:
    """A nugget with no `event` is known by its identity. It can have links, but has no name for others to link to."""
    return nugget.event or id(nugget)


def _links(nuggets: Sequence[Nugget], where: str) -> dict[str | int, tuple[str, ...]]:
    """List for each happening the names of those that it is linked to."""
    links: dict[str | int, dict[str, None]] = defaultdict(dict)
    for number, (one, other) in enumerate(_linked_pairs(nuggets)):
        if number > _LINKS_A_NUGGET * len(nuggets):
            raise InputError(
                f"{where}: its events have over {_LINKS_A_NUGGET} links each; remove the nuggets that repeat a trigger"
            )
        if one != other and isinstance(other, str):
            links[one][other] = None
    return {key: tuple(others) for key, others in links.items()}


def _linked_pairs(nuggets: Sequence[Nugget]) -> Iterator[tuple[str | int, str | int]]:
    """Pair happenings that share a trigger, and those of which one is the other's Cause."""
    at: dict[Span, dict[str | int, None]] = defaultdict(dict)
    for nugget in nuggets:
        at[nugget.start, nugget.end][_key(nugget)] = None
    yield from ((one, other) for keys in at.values() for other in keys if isinstance(other, str) for one in keys)
    triggers = sorted(at)
    for nugget in nuggets:
        for cause in (argument for argument in nugget.arguments or () if argument.role.lower() == "cause"):
            phrase, effect = cause.refers_to or cause, _key(nugget)
            inside = triggers[bisect_left(triggers, (phrase.start, 0)) : bisect_left(triggers, (phrase.end, 0))]
            yield from (pair for span in inside for key in at[span] for pair in ((effect, key), (key, effect)))
