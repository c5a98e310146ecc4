"""The sentences in which a type's name is read, where it looks more like a trigger than it does alone."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import regex

from eventnugget.document import Span
from eventnugget.text.vocabulary import word_ranks

_LEVEL = regex.compile(r"(?<=\w)[.:]+(?=\p{L}{2})|(?<=\p{Han})-(?=\p{Han})")
_BETWEEN_WORDS = regex.compile(r"[_/]|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})|(?<=\p{L})-(?=\p{L})")
_SHORTEST_STEM = 4
_MOST_FORMS = 6
_MOST_WORDS = 4
"""A longer name is more like a description, and gets no other forms."""
_FUNCTION_WORDS = 100
"""So many of the commonest words say nothing about a type."""


class _Grammar(NamedTuple):
    """Each sentence has `{}` for the trigger. A language with `endings` must have a list in `text/word_lists`."""

    as_noun: str
    as_verb: str
    endings: tuple[str, ...] = ()
    past: str = ""
    """The ending of the forms that suit `in_the_past`."""
    in_the_past: tuple[str, ...] = ()
    """In these, `{rest}` stands for an article and the name's other words, or for a pronoun if it has none."""
    article: str = ""
    pronoun: str = ""


_GRAMMARS: dict[str | None, _Grammar] = {
    "en": _Grammar(
        "The {} happened on Monday.",
        "They {} it last year.",
        ("", "e", "s", "es", "ed", "ing", "ion", "ation", "al", "ment", "ure", "ance", "y", "ied", "ies"),
        "ed",
        ("They {} {rest} last year.", "{rest} was {} last year."),
        "the",
        "it",
    ),
    "es": _Grammar(
        "El {} ocurrió el lunes.",
        "Ellos lo {} el año pasado.",
        ("", "o", "s", "os", "es", "ar", "ó", "aron", "ado", "ación", "aciones", "amiento"),
        "ó",
        ("Él {} {rest} el año pasado.",),
        "el",
        "eso",
    ),
    "zh": _Grammar("星期一发生了{}。", "他们去年{}了。"),
}


def levels(name: str) -> list[str]:
    """Each level of a name as words. Of `Security.PatchVulnerability`, only the last says what happens."""
    return [" ".join(_BETWEEN_WORDS.sub(" ", level).split()) for level in _LEVEL.split(name)]


def readings(name: str, language: str | None) -> Iterator[tuple[str, Span]]:
    """The name alone, as a noun, as a verb, and after the level above it, which tells two kinds of `Rise` apart."""
    *above, last = levels(name)
    grammar, text = _GRAMMARS.get(language), " ".join(_words(last, _ranks(language)))
    for sentence in ("{}", grammar.as_noun, grammar.as_verb) if grammar else ("{}",):
        yield _filled(sentence, text)
    if above and grammar:
        yield _filled(grammar.as_noun.replace("{}", "{rest} {}"), text, above[-1])


def other_forms(name: str, language: str | None) -> Iterator[tuple[str, Span]]:
    """Readings of the words that share a stem with the name: a text says *besieged* far more often than *besieging*."""
    if not (ranks := _ranks(language)):
        return
    grammar, words = _GRAMMARS[language], _words(levels(name)[-1].lower(), ranks)
    telling = _telling(words, ranks)
    for word in telling if len(telling) <= _MOST_WORDS else ():
        others = [other for other in telling if other != word]
        stems = {word.removesuffix(ending) for ending in grammar.endings}
        forms = {stem + ending for stem in stems if len(stem) >= _SHORTEST_STEM for ending in grammar.endings}
        for form in sorted(filter(ranks.__contains__, forms), key=ranks.__getitem__)[:_MOST_FORMS]:
            if len(words) == 1:
                yield _filled("{}", form)
            for sentence in grammar.in_the_past if form.endswith(grammar.past) else ():
                yield _filled(sentence, form, " ".join([grammar.article, *others] if others else [grammar.pronoun]))


def as_a_name(description: str, language: str | None) -> str | None:
    """A description of a few words, such as *A volcano erupts*, can be read in all the ways of a name too."""
    ranks = _ranks(language)
    telling = _telling(regex.findall(r"\p{L}+", description.lower()), ranks)
    return " ".join(telling) if ranks and 0 < len(telling) < _MOST_WORDS else None


def _telling(words: list[str], ranks: Mapping[str, int]) -> list[str]:
    return [word for word in words if not 0 < ranks.get(word, 0) <= _FUNCTION_WORDS]


def _ranks(language: str | None) -> Mapping[str, int]:
    return word_ranks(language) if language in _GRAMMARS and _GRAMMARS[language].endings else {}


def _words(text: str, ranks: Mapping[str, int]) -> list[str]:
    """Part what is no known word but two run together, such as `Databreach`."""
    words = []
    for word in text.split():
        cuts = range(_SHORTEST_STEM, len(word) + 1 - _SHORTEST_STEM)
        ways = ([word], *([word[:cut], word[cut:]] for cut in cuts))
        words += next((parts for parts in ways if all(part.lower() in ranks for part in parts)), [word])
    return words


def _filled(sentence: str, trigger: str, rest: str = "") -> tuple[str, Span]:
    before, after = (part.replace("{rest}", rest) for part in sentence.split("{}"))
    return before + trigger + after, (len(before), len(before) + len(trigger))
