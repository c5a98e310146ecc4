"""Cutting text into passages, sentences and words.

Patterns that run over every text are given `concurrent=False`. Otherwise `regex` gives up Python's lock for each match,
and threads spend more time on handing it over than the match takes.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

import regex
import sentencex

from eventnugget.document import Span

PASSAGE_LENGTH = 10_000

# Scripts written without spaces get one word a character. Combining marks, soft hyphens and joiners
# stay inside their word, so a trigger never ends between a letter and its accent.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
_WORD = regex.compile(
    rf"([A-Za-z0-9]++(?![^\x00-\x7f])"  # the same as the next line for ASCII, and much faster
    rf"|{_LETTER}++(?:\p{{M}}++{_LETTER}*+|[\xad\u200c\u200d]++{_LETTER}++)*+"
    r"|[^\s\p{Cc}\p{Cf}\p{Cs}]\p{M}*+)",
    regex.VERSION1,
)
_COUNTED_WORD = regex.compile(rf"[^\s{_UNSPACED}]+|\S")
# The splitter's English rules serve all three languages, once the dots that would mislead them are hidden.
_SPANISH_ABBREVIATION = (
    r"(?i:sra|srta|sres|sras|dra|dres|dña|lic|ing|arq|gral|tte|cnel|sgto|excm[oa]|ilm[oa]|mons|profa"
    r"|pdte|st[oa]|uds?|vds?|av|avda|n[uú]m|p[aá]gs?|aprox"
    r"|cmte|fco|mtr[oa]|pbro|pte)|Cap|Cd|Dip|Edo|Gob|EE|CC|FF|JJ|RR"
)
_MISLEADING_DOT = regex.compile(
    rf"""\.(?:
        (?<=\b(?:{_SPANISH_ABBREVIATION})\.)
      | (?<=\b(?:UU|OO|AA|HH|Cía|[ap]\.\ m)\.)(?=,?\ \p{{Ll}})  # these may also end a sentence
      | (?<=\p{{Han}}\p{{P}}?[A-Z][a-z]?(?:\.[A-Z])?\.)  # an initial or a title inside Chinese
    )""",
    regex.VERBOSE,
)
# These words would be taken for March and for a number.
_NO_ABBREVIATION = regex.compile(r"\. (?<=\b(mar|no)\. )(?=[\p{Lu}¿¡])")
# The splitter takes UTF-8, which cannot hold the lone surrogates that JSON can. It also ends a sentence at a
# full-width decimal point.
_MISLEADING_CHARACTER = re.compile(r"[\ud800-\udfff\uff0e](?:(?<!\uff0e)|(?<=\d.)(?=\d))")
# After an English stop, a digit or a small letter goes on with the sentence. After a Chinese one, it starts the next.
_AFTER_CHINESE_STOP = re.compile(r"([。\uff01\uff1f]\W{0,4})[a-z\d]")
# Chinese has no empty line under a heading. Unlike a wrapped line, a heading has no stop and follows a whole sentence.
_AFTER_CHINESE_HEADING = regex.compile(
    r"\n(?<=(?<![。\uff0c].{0,80}\p{Han}\r?\n)^[^。\uff0c\n]{1,50}\p{Han}\r?\n)(?=.)", regex.M
)
# Best first; (?r) searches backwards.
_PASSAGE_BREAKS = [regex.compile(f"(?r){gap}") for gap in (r"\n\s*?\n", r"[.!?]\s|[。\uff01\uff1f]", r"\s", r"\W")]


def passages(text: str, within: Span | None = None) -> Iterator[Span]:
    """Tile a text, or a part of it, with stretches of bounded length, so that memory does not grow with a document."""
    start, stop = within or (0, len(text))
    while stop - start > PASSAGE_LENGTH:
        limit = start + PASSAGE_LENGTH
        found = (gap.search(text, start + PASSAGE_LENGTH // 2, limit) for gap in _PASSAGE_BREAKS)
        end = next((match.end() for match in found if match), limit)
        yield start, end
        start = end
    yield start, stop


def sentence_starts(passage: str) -> list[int]:
    """Give the offset at which each sentence starts."""
    plain = _MISLEADING_DOT.sub(" ", passage, concurrent=False)
    plain = _NO_ABBREVIATION.sub("! ", plain, concurrent=False)
    if not passage.isascii():
        plain = _MISLEADING_CHARACTER.sub(" ", plain)
        plain = _AFTER_CHINESE_STOP.sub(r"\1X", plain)
        plain = _AFTER_CHINESE_HEADING.sub("。", plain, concurrent=False)
    return [boundary["start_index"] for boundary in sentencex.get_sentence_boundaries("en", plain)]


def sentences(text: str) -> Iterator[Span]:
    """Tile a text of any length with its sentences."""
    for start, end in passages(text):
        yield from pairwise([*(start + offset for offset in sentence_starts(text[start:end])), end])


def words(text: str) -> list[Span]:
    """Give the offsets of each word and of each mark of punctuation."""
    return [match.span() for match in _WORD.finditer(text, concurrent=False)]


def gaps_and_words(text: str) -> list[str]:
    """Split a text into a gap, a word, a gap and so on. The first and the last part are gaps, and any may be empty."""
    return _WORD.split(text, concurrent=False)


def word_count(text: str) -> int:
    """Count words as a word processor does: between spaces, or by character in scripts without them."""
    return len(_COUNTED_WORD.findall(text))
