"""From a time phrase in its sentence to the day, week, month or year that it stands for."""

import re
import unicodedata
from bisect import bisect_left
from calendar import monthrange
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, timedelta
from functools import cache, cached_property, lru_cache, partial
from typing import NamedTuple

from eventnugget.document import Realis, Span
from eventnugget.text.dates.languages import DIGITS, LANGUAGES, Language, Meaning
from eventnugget.text.vocabulary import WITHOUT_ACCENTS

PAST, UNKNOWN, FUTURE = -1, 0, 1

_LONGEST_PHRASE = 100
_SURROUNDINGS = 30
_CLAUSE_REACH = 250
"""A sign of tense that is more characters than this from the trigger is about something else."""
_SUNDAY = 6
_YEAR = re.compile(r"(?<![\d.,$£€])(?:1\d|20)\d\d(?![\d%]|[.,]\d)")


class Period(NamedTuple):
    """A day, week, month or year."""

    first: date
    last: date
    iso: str


class Phrase(NamedTuple):
    """What the words of a time phrase say."""

    year: int | None = None
    month: int | None = None
    day: int | None = None
    weekday: int | None = None
    # These four count from the article's date: "yesterday" has days=-1, and "this year" has years=0.
    days: int | None = None
    weeks: int | None = None
    months: int | None = None
    years: int | None = None
    side: int = UNKNOWN
    """The phrase itself says which way to look, as "last Monday" does."""
    this: int = False
    weekend: int = False
    day_stands_alone: int = False
    """The number is marked as a day of the month, so it needs no month beside it."""


class Time(NamedTuple):
    """A time phrase with what its surroundings add. Only the article's date is still missing."""

    phrase: Phrase
    tense: int = UNKNOWN
    story_year: int | None = None
    """The year that the text has come to, if it is a history that goes from year to year."""


class TimeReader:
    """Reads the time phrases of one text."""

    def __init__(self, text: str) -> None:
        self._text = text

    def time(self, phrase: Span, trigger: Span, sentence: Span, realis: Realis | None) -> Time | None:
        """Read the time phrase of an event. The result is None if the phrase names no single date."""
        text, (start, end) = self._text, phrase
        readings = _readings(text[start:end]) if end - start <= _LONGEST_PHRASE else ()
        if not readings:
            return None
        before, after = text[max(start - _SURROUNDINGS, 0) : start], text[end : end + _SURROUNDINGS]
        marked = normalized(f"{before}⟦{text[start:end]}⟧{after}")
        if any(_compiled(language.not_a_date).search(marked) for language, _ in readings):
            return None
        language, said = readings[0]
        if said.year is not None or said.days is not None:
            return Time(said)
        tense = self._tense(language, start, trigger, sentence, realis)
        return Time(said, tense, self._story_year(start) if said.month else None)

    def _tense(self, language: Language, phrase: int, trigger: Span, sentence: Span, realis: Realis | None) -> int:
        """Say whether an event lies before or after the article. Realis Other may be either: planned, or alleged."""
        if realis is Realis.GENERIC:
            return UNKNOWN
        text, (first, last) = self._text, trigger
        if realis is Realis.ACTUAL:  # only a sign on the trigger itself, as in "will meet", overrules it
            signs = _compiled(language.future).finditer(text, max(first - _SURROUNDINGS, sentence[0]), last)
            gaps = (text[sign.end() : first] for sign in signs)
            return FUTURE if any(len(gap) <= 1 and not gap.isalnum() for gap in gaps) else PAST
        sentence = max(sentence[0], first - _CLAUSE_REACH), min(sentence[1], last + _CLAUSE_REACH)
        tenses = {"undecided": UNKNOWN, "past": PAST, "future": FUTURE}
        pattern = _compiled("|".join(f"(?P<{name}>{getattr(language, name)})" for name in tenses))
        found = [(sign.start(), tenses[str(sign.lastgroup)]) for sign in pattern.finditer(text, *sentence)]
        if earlier := [tense for start, tense in found if start < max(last, phrase)]:
            return earlier[-1]
        past_verb = _compiled(language.past_verb)
        if past_verb.search(text, *trigger):
            return PAST
        if found:
            return found[0][1]
        # What has not happened, and is told in the present tense, is still to come.
        return FUTURE if realis is Realis.OTHER and not past_verb.search(text, *sentence) else UNKNOWN

    def _story_year(self, position: int) -> int | None:
        years = self._years_of_history
        return years[max(bisect_left(years, (position, 0)) - 1, 0)][1] if years else None

    @cached_property
    def _years_of_history(self) -> list[tuple[int, int]]:
        """The offset and value of each year, if the text is a history: it names years, and no day near its writing."""
        years = [(match.start(), int(match[0])) for match in _YEAR.finditer(self._text)]
        if len(years) < 2:
            return []
        signs = ("|".join([language.topical, *language.weekdays]) for language in LANGUAGES)
        return [] if any(_compiled(sign).search(self._text) for sign in signs) else years


def event_date(times: Iterable[Time], article: date | None) -> str | None:
    """Give the most exact date among the times of one event, in ISO 8601, unless they contradict each other."""
    periods = [period for time in times if (period := _resolved(time, article))]
    if not periods:
        return None
    exact = min(periods, key=lambda period: period.last - period.first)
    return exact.iso if all(other.first <= exact.last and exact.first <= other.last for other in periods) else None


def normalized(text: str) -> str:
    """Put text in the form that the patterns of a language expect."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().translate(WITHOUT_ACCENTS).split())


@lru_cache(maxsize=1 << 12)
def _readings(text: str) -> tuple[tuple[Language, Phrase], ...]:
    """Every language is tried, because stored results and short texts do not say which one they are in."""
    text = normalized(text)
    return tuple((language, phrase) for language in LANGUAGES if (phrase := parse(text, language)))


def parse(text: str, language: Language) -> Phrase | None:
    """Read a normalized phrase part by part. It has no reading if a part is unknown, or gives a field twice."""
    fields: dict[str, int] = {}
    position = 0
    while position < len(text):
        found = [(match, meaning) for part, meaning in _parts(language) if (match := part.match(text, position))]
        if not found:
            return None
        match, meaning = max(found, key=lambda pair: pair[0].end())
        said = {name: _number(word, language) for name, word in match.groupdict().items()}
        count = said.pop("count", 1)
        said |= {name: value * count for name, value in meaning.items()}
        if said.keys() & fields.keys():
            return None
        fields |= said
        position = match.end()
    return Phrase(**fields) if fields else None


@cache
def _parts(language: Language) -> list[tuple[re.Pattern[str], Meaning]]:
    number = "|".join([r"\d\d?(?!\d)", *sorted(language.numbers, key=len, reverse=True)])
    words = {
        **DIGITS,
        **{name: {"month": month} for month, name in enumerate(language.months, 1)},
        **{name: {"weekday": weekday} for weekday, name in enumerate(language.weekdays)},
        **language.words,
    }
    # Of a pattern's alternatives, one that stops inside a word must not win.
    return [
        (re.compile(rf"(?:{pattern.replace('NUMBER', number)})(?!(?<=[a-z])[a-z])"), meaning)
        for pattern, meaning in words.items()
    ]


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


def _number(word: str, language: Language) -> int:
    return language.numbers.get(word) or int("".join(str(int(unicodedata.numeric(digit))) for digit in word))


@lru_cache(maxsize=1 << 12)
def _resolved(time: Time, article: date | None) -> Period | None:
    try:
        if time.phrase.year is not None and (time.phrase.month or time.phrase.days is None):
            return _in_year(time.phrase.year, time.phrase)
        return _relative(time, article) if article else None
    except (OverflowError, ValueError):  # the calendar has no such day
        return None


def _relative(time: Time, article: date) -> Period | None:
    phrase = time.phrase
    if phrase.days is not None:
        is_anniversary = phrase.weeks or phrase.months or phrase.years  # as in "a year ago today"
        return None if is_anniversary else _day(article + timedelta(phrase.days))
    if phrase.years is not None:
        return _in_year(article.year + phrase.years, phrase)
    if phrase.months is not None:
        return _in_month(article, phrase.months, phrase)
    if phrase.month:
        if time.story_year is not None and time.story_year < article.year - 1 and not phrase.side:
            return None  # in a history, "3 May" belongs to the year being told
        if phrase.this:
            return _in_year(article.year, phrase)
        return _nearest(lambda steps: _in_year(article.year + steps, phrase), time, article)
    if phrase.weeks is not None:
        return _in_week(article, phrase.weeks, phrase)
    if phrase.day and phrase.day_stands_alone:
        return _nearest(partial(_in_month, article, phrase=phrase), time, article)
    if phrase.weekday is not None or phrase.weekend:
        return _nearest(partial(_in_week, article, phrase=phrase), time, article)
    return None


def _nearest(period_at: Callable[[int], Period | None], time: Time, article: date) -> Period | None:
    """Choose among the periods of that name before, around and after the article, such as three Mondays."""
    periods: list[Period] = []
    for steps in (-1, 0, 1):
        with suppress(ValueError):
            periods += filter(None, [period_at(steps)])
    side = time.phrase.side
    if not side and (current := [period for period in periods if period.first <= article <= period.last]):
        return current[0]  # news agencies call the day of writing by its name
    before = [period for period in periods if period.last < article]
    after = [period for period in periods if period.first > article]
    return next(iter({PAST: before[-1:], FUTURE: after, UNKNOWN: []}[side or time.tense]), None)


def _in_year(year: int, phrase: Phrase) -> Period | None:
    if phrase.month is not None:
        return _in_month(date(year, phrase.month, 1), 0, phrase)
    return None if phrase.day else Period(date(year, 1, 1), date(year, 12, 31), f"{year:04}")


def _in_month(start: date, steps: int, phrase: Phrase) -> Period:
    year, month = divmod(start.year * 12 + start.month - 1 + steps, 12)
    first = date(year, month + 1, 1)
    if phrase.day is not None:
        return _day(first.replace(day=phrase.day))
    return Period(first, first.replace(day=monthrange(year, first.month)[1]), first.isoformat()[:7])


def _in_week(start: date, steps: int, phrase: Phrase) -> Period:
    monday = start + timedelta(weeks=steps, days=-start.weekday())
    if phrase.weekday is not None:
        return _day(monday + timedelta(phrase.weekday))
    year, week, _ = monday.isocalendar()
    sunday = monday + timedelta(_SUNDAY)
    return Period(sunday - timedelta(1) if phrase.weekend else monday, sunday, f"{year:04}-W{week:02}")


def _day(day: date) -> Period:
    return Period(day, day, day.isoformat())
