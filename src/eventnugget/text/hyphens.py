"""Mending words that were hyphenated at the end of a line, as in text from a PDF or an e-mail."""

from collections import Counter
from collections.abc import Iterable, Iterator

import regex

from eventnugget.text.edits import Edit
from eventnugget.text.vocabulary import word_ranks

# The hyphen comes first in the pattern, so that text without one is passed over quickly. PDFium writes U+0002 or
# U+FFFE in place of both the hyphen and the line break.
_HALF = r"[\p{Latin}\p{Greek}\p{Cyrillic}0-9]{1,40}"
_BREAK = regex.compile(
    rf"[-\x02\ufffe](?<=(?P<left>{_HALF}).)(?P<gap>(?<!-)|\s++)(?=(?P<right>{_HALF}))",
)
_ONE_LINE_BREAK = regex.compile(r"[^\S\r\n]*+(?:\r\n?|\n)[^\S\r\n]*+|[\f\v\x85\u2028]|")
_WORD = regex.compile(r"\p{L}+(?:-\p{L}+)*")
# These are also words or names, but do not end a compound.
_ENDINGS = frozenset(["able", "al", "ed", "en", "er", "ers", "es", "est", "ing", "ion", "less", "ly", "ness", "ted"])
# A hyphen before one of these may be waiting for the rest of its word, as in "pre- and post-war".
_CONJUNCTIONS = frozenset(["and", "or", "to", "y", "o"])
_INFLECTION = regex.compile(r"(?:ed|ing|e?s)$")
_LANGUAGES = ("en", "es")
_MOST_BREAKS = 5
_UNKNOWN = 1_000_000


def broken_words(text: str) -> Iterator[Edit]:
    """Close the gap in each broken word. Its hyphen goes too, unless the word is a compound."""
    if not _BREAK.search(text, concurrent=False):
        return
    own_words = Counter(word[0].lower() for word in _WORD.finditer(text, concurrent=False))
    for match, left, right in _breaks(text, own_words):
        hyphen = _hyphen_by_shape(left, right)
        left, right = left.lower(), right.lower()
        if hyphen is None:
            hyphen = _hyphen_by_usage(left, right, own_words)
        if _ONE_LINE_BREAK.fullmatch(match["gap"]):
            yield *match.span(), _hyphen_by_halves(left, right) if hyphen is None else hyphen
        elif hyphen == "" and len(left) > 1 and right not in _CONJUNCTIONS:
            # Before a space or an empty line, a hyphen is more often a dash, so only a known word is joined.
            yield *match.span(), ""


def _breaks(text: str, own_words: Counter[str]) -> Iterator[tuple[regex.Match[str], str, str]]:
    """Give each break with the halves around it. In a known word that is broken twice, these reach to its ends."""
    runs: list[list[regex.Match[str]]] = []
    for match in _BREAK.finditer(text):
        if runs and len(runs[-1]) < _MOST_BREAKS and runs[-1][-1].span("right") == match.span("left"):
            runs[-1].append(match)
        else:
            runs.append([match])
    for run in runs:
        parts = [run[0]["left"], *(match["right"] for match in run)]
        word = "".join(parts).lower()
        reach = len(parts) if own_words[word] or _is_known(word) else 1
        for cut, match in enumerate(run, 1):
            yield match, "".join(parts[max(cut - reach, 0) : cut]), "".join(parts[cut : cut + reach])


def _hyphen_by_shape(left: str, right: str) -> str | None:
    """Digits, or a change of case, show a compound: 1990-91, US-led, anti-American."""
    word = left + right
    return None if word.isalpha() and (word.isupper() or word[1:].islower()) else "-"


def _hyphen_by_usage(left: str, right: str, own_words: Counter[str]) -> str | None:
    """The commoner spelling wins: in the document itself, or else in the word lists."""
    joined, compound = left + right, f"{left}-{right}"
    lead = own_words[joined] - own_words[compound] or _rank(compound) - _rank(joined)
    return None if lead == 0 else "" if lead > 0 else "-"


def _hyphen_by_halves(left: str, right: str) -> str:
    """Two words of one language make a compound, such as car-bomb. Anything else is a rare word or a name."""
    if right in _ENDINGS or _is_known(left + right):
        return ""
    return "-" if any(max(_rank(left, [one]), _rank(right, [one])) < _UNKNOWN for one in _LANGUAGES) else ""


def _is_known(word: str) -> bool:
    """The lists lack some forms of a word, and "mas-sacred" looks like a compound without "massacre"."""
    stem = _INFLECTION.sub("", word)
    return min(map(_rank, [word] if stem == word else [word, stem, f"{stem}e"])) < _UNKNOWN


def _rank(word: str, languages: Iterable[str] = _LANGUAGES) -> int:
    ranks = (word_ranks(language).get(form) for language in languages for form in (word, word.capitalize()))
    return next(filter(None, ranks), _UNKNOWN)
