"""Merging what several mentions of one happening say about one role."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import regex

from eventnugget.document import Span
from eventnugget.text.dates.phrases import normalized

_PRONOUN = regex.compile(
    r"(?:he|him|his|she|her|it|its|they|them|their|we|us|our|i|me|my|you|your|\w+sel(?:f|ves)|who|which|this|that"
    r"|these|those|here|there|whom|whose|que|quien(?:es)?|él|ellas?|ellos|l[aeo]s?|sus?|se|nos|nosotros|yo|allí|aquí"
    r"|[他她它我你][们們]?|其|自己)"
)
_ARTICLES = frozenset({"a", "an", "the", "el", "la", "los", "las", "un", "una"})
_HONORIFICS = frozenset({"mr", "mrs", "ms", "dr", "sir", "sr", "sra"})
_NUMBERS = (
    "one two three four five six seven eight nine ten eleven twelve",
    "uno dos tres cuatro cinco seis siete ocho nueve diez once doce",
    "一 二 三 四 五 六 七 八 九 十",
)
_DIGITS = {"两": "2", "兩": "2"} | {
    word: str(number) for words in _NUMBERS for number, word in enumerate(words.split(), 1)
}
# These have capitals, but a phrase that ends in one names an office and not its holder.
_OFFICE = regex.compile(
    r"President[ea]?|Minister|Ministr[oa]|Secretary|Chancellor|Governor|Mayor|Senator|Ambassador|CEO"
)
_QUANTITY = regex.compile(
    r"(?i)(?:\d[\d,.]*|an?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|some|several|many|both"
    r"|dozens|hundreds|thousands|more|at|about|una?|dos|tres|cuatro|cinco|seis|siete|ocho|nueve|diez|vari[oa]s)(?: |$)"
)
# A sentence's first word has a capital either way. These are the usual ones that are no names.
_COMMON_NOUN = regex.compile(r"(?i)\w+(?:[^aeiu]s|ies|ees|ities|m[ae]n)|police|people|children|someone|everyone")
_CHINESE_DESCRIPTION = regex.compile(
    r"\d|[名位个個]|[人者子方员員民兵手犯们們]$|^.?[市省县縣州部局]?[长長]$|^(?:[总總][统統理]|主席|首相)$"
)
_HAN = regex.compile(r"\p{Han}")
_WORD = regex.compile(r"\p{Han}|[[\w'’]--\p{Han}]+", regex.VERSION1)  # noqa: RUF001
_POSSESSIVE = regex.compile(r"['\u2019]s$")
_STOP_AFTER_INITIAL = regex.compile(r"(?<=\b\p{L})\.")
_WORD_INSIDE_SENTENCE = regex.compile(r"(?<=[\p{Ll},] )\w+")
_OPENS_SENTENCE = regex.compile(r"(?:\A|[.!?:\n\"“])\W*\Z")


class Rank(IntEnum):
    """How much a filler tells a reader who has not seen the article."""

    PRONOUN = 0
    DESCRIPTION = 1
    NAME = 2


class Filler(NamedTuple):
    """The words that stand for one participant, place or time, and their offsets in the view."""

    text: str
    span: Span
    is_referent: bool = False


class Ranker:
    """Tells the names in one document from its descriptions and pronouns, by their spelling alone."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __call__(self, filler: Filler) -> Rank:
        text = filler.text
        if _PRONOUN.fullmatch(text.lower(), concurrent=False) and text not in ("US", "IT", "WHO"):
            return Rank.PRONOUN
        return Rank.NAME if self._is_name(filler) else Rank.DESCRIPTION

    def _is_name(self, filler: Filler) -> bool:
        text, (start, _) = filler.text, filler.span
        if _HAN.search(text, concurrent=False):
            return not _CHINESE_DESCRIPTION.search(text)
        last = text.rpartition(" ")[2]
        if last == last.lower() or _OFFICE.fullmatch(last, concurrent=False) or _QUANTITY.match(text, concurrent=False):
            return False
        if last != text or not text.istitle() or not _OPENS_SENTENCE.search(self._text[max(start - 5, 0) : start]):
            return True
        if text in self._words_inside_sentences:
            return True
        return text.lower() not in self._words_inside_sentences and not _COMMON_NOUN.fullmatch(text)

    @cached_property
    def _words_inside_sentences(self) -> set[str]:
        return {match[0] for match in _WORD_INSIDE_SENTENCE.finditer(self._text, concurrent=False)}


def merged(mentions: Sequence[Sequence[Filler]], rank: Callable[[Filler], Rank]) -> list[str]:
    """Name each participant once, by its most telling words, in the order of the text.

    A lesser filler is kept only if its mention lists more participants than there are better fillers.
    So "the mayor" gives way to "Ann Lee", but "Ann Lee" and "a guard" in one mention both stay.
    """
    fillers = [filler for mention in mentions for filler in mention]
    if len(fillers) == 1 or len({filler.text for filler in fillers}) == 1:
        return [fillers[0].text]
    fullest = _fullest_forms(mentions)
    ranks: dict[str, Rank] = {}
    listed: dict[str, int] = {}
    for mention in mentions:
        participants = len({fullest[filler.text] for filler in mention})
        for filler in mention:
            name = fullest[filler.text]
            ranks[name] = max(rank(filler), ranks.get(name, Rank.PRONOUN))
            listed[name] = max(participants, listed.get(name, 0))
    kept: set[str] = set()
    for level in reversed(Rank):
        kept |= {name for name in ranks if ranks[name] == level and listed[name] > len(kept)}
    return [name for name in ranks if name in kept]


def _fullest_forms(mentions: Sequence[Sequence[Filler]]) -> dict[str, str]:
    """Map each filler's text to the longest one that has all its words, as "Smith" to "John Smith"."""
    places: dict[str, dict[int, Filler]] = defaultdict(dict)
    for number, mention in enumerate(mentions):
        for filler in mention:
            places[filler.text][number] = filler
    in_order = {text: _telling_words(text) for text in places}
    words = {text: set(own) for text, own in in_order.items()}

    def are_one(short: str, long: str) -> bool:
        if len(_HONORIFICS.intersection(_WORD.findall(f"{short} {long}".casefold()))) > 1:  # Mr Lee and Mrs Lee
            return False
        rest = iter(in_order[long])
        if _HAN.search(short) and not all(word in rest for word in in_order[short]):  # 中国 is not in 美国中部
            return False
        if words[short] == words[long]:
            return True
        together = ((filler, places[long].get(number)) for number, filler in places[short].items())
        return words[short] < words[long] and not any(other and _are_apart(one, other) for one, other in together)

    fullest: dict[str, str] = {}
    having: dict[str, list[str]] = defaultdict(list)
    for text in sorted(places, key=lambda text: -len(words[text])):
        candidates = min((having[word] for word in words[text]), key=len)
        fullest[text] = next((other for other in candidates if are_one(text, other)), text)
        for word in words[text] if fullest[text] == text else ():
            having[word].append(text)
    return fullest


def _telling_words(text: str) -> list[str]:
    """Give the words by which two fillers are compared, so that "Mr Lee" is "Lee's", and "seven" is "7"."""
    plain = _STOP_AFTER_INITIAL.sub("", normalized(text), concurrent=False)
    words = (_POSSESSIVE.sub("", word, concurrent=False) for word in _WORD.findall(plain, concurrent=False))
    return [_DIGITS.get(word, word) for word in words if word not in _ARTICLES and word not in _HONORIFICS] or [text]


def _are_apart(one: Filler, other: Filler) -> bool:
    """Two phrases that one mention lists side by side are two participants, as are Sudan and South Sudan."""
    overlap = one.span[0] < other.span[1] and other.span[0] < one.span[1]
    return not (overlap or one.is_referent or other.is_referent)
