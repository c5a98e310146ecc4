"""The four feature sets of the paper's section 2.2, and their lexicons: Brown clusters, NOMLEX and WordNet."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import regex

from eventnugget.detectors.papers.parsing import Sentence, Token, dependents
from eventnugget.errors import InputError
from eventnugget.formats.input_file import InputFile

_WINDOW = range(-2, 3)
_ATTRIBUTES = ("lemma", "tag", "entity")
_BEYOND_SENTENCE = "<none>"
_BROWN_PREFIXES = (11, 13, 16)

_BROWN_LINE = regex.compile(r"\s*(?P<bits>[01]+)\s+(?P<word>\S+)(?:\s+\d+)?\s*")
_NOMLEX_ENTRY = regex.compile(r"\(NOM\w*\s+(?=:)", regex.IGNORECASE)
_WORDNET_CLASSES = {"NOUN": "n", "PROPN": "n", "VERB": "v", "AUX": "v", "ADJ": "a", "ADV": "r"}
_WORDNET_LOCK = threading.Lock()  # NLTK seeks about in files that all threads share


@dataclass(frozen=True)
class FeatureExtractor:
    sets: list[str]
    brown: dict[str, str]
    nomlex: dict[str, str]

    def of_tokens(self, sentence: Sentence, positions: Iterable[int]) -> Iterator[list[str]]:
        governed = dependents(sentence)
        for position in positions:
            basic = _basic(sentence, position, governed[position]) if "FS1" in self.sets else ()
            yield [*basic, *self._from_lexicons(sentence[position])]

    def of_trigger(self, sentence: Sentence, tokens: range) -> list[str]:
        return [name for of_token in self.of_tokens(sentence, tokens) for name in of_token]

    def _from_lexicons(self, token: Token) -> Iterator[str]:
        if "FS2" in self.sets and (bits := self.brown.get(token.text) or self.brown.get(token.text.lower())):
            yield from (f"brown{length}={bits[:length]}" for length in _BROWN_PREFIXES)
        if "FS3" in self.sets and token.lemma in self.nomlex:
            yield f"base={self.nomlex[token.lemma]}"
        if "FS4" in self.sets:
            synonyms, hypernyms = _synonyms_and_hypernyms(token.lemma, token.word_class)
            yield from (f"synonym={name}" for name in synonyms)
            yield from (f"hypernym={name}" for name in hypernyms)


def _basic(sentence: Sentence, position: int, governed: list[int]) -> Iterator[str]:
    token = sentence[position]
    if token.text[0].isupper():
        yield "capitalised"
    window = [sentence[position + shift] if 0 <= position + shift < len(sentence) else None for shift in _WINDOW]
    for attribute in _ATTRIBUTES:
        values = [getattr(neighbour, attribute) if neighbour else _BEYOND_SENTENCE for neighbour in window]
        yield from (f"{attribute}[{shift}]={value}" for shift, value in zip(_WINDOW, values, strict=True))
        bigrams = zip(_WINDOW, pairwise(values), strict=False)
        yield from (f"{attribute}[{shift},{shift + 1}]={left} {right}" for shift, (left, right) in bigrams)
    arcs = [(f"dependent={sentence[other].relation}", other) for other in governed]
    for arc, other in [(f"governor={token.relation}", token.head), *arcs]:
        yield arc
        if other != position:
            yield from (f"{arc} {attribute}={getattr(sentence[other], attribute)}" for attribute in _ATTRIBUTES)


def read_brown(path: str) -> dict[str, str]:
    """Each word's cluster, as far down the tree as the longest prefix goes."""
    file, clusters = InputFile(Path(path)), {}
    for number, line in file.lines():
        if match := _BROWN_LINE.fullmatch(line):
            clusters[match["word"]] = match["bits"][: max(_BROWN_PREFIXES)]
        elif line.strip():
            raise InputError(f"{file.at(number)}: not a Brown cluster; write a bit path, a tab and a word")
    if not clusters:
        raise InputError(f"{file}: holds no Brown cluster; write a bit path, a tab and a word on each line")
    return clusters


def read_nomlex(path: str) -> dict[str, str]:
    """The verb behind each nominalisation. A verb maps to itself, so that the two share a feature."""
    file, verbs = InputFile(Path(path)), {}
    for entry in _NOMLEX_ENTRY.split(file.text()):
        noun, verb = (regex.search(rf'(?i):{key}\s+"([^"]+)"', entry) for key in ("ORTH", "VERB"))
        if noun and verb:
            verbs[noun[1].lower()] = verb[1].lower()
    if not verbs:
        raise InputError(f'{file}: holds no entry like (NOM :ORTH "arrival" :VERB "arrive"); give the NOMLEX file')
    return {verb: verb for verb in verbs.values()} | verbs


@cache
def load_wordnet() -> Any:
    from nltk.corpus import wordnet

    try:
        wordnet.ensure_loaded()
    except LookupError as error:
        raise InputError("WordNet is not installed; run python -m nltk.downloader wordnet") from error
    return wordnet


@lru_cache(maxsize=100_000)
def _synonyms_and_hypernyms(lemma: str, word_class: str) -> tuple[list[str], list[str]]:
    """Look up all senses of the word in its part of speech, as the paper names no way to choose one."""
    if word_class not in _WORDNET_CLASSES:
        return [], []
    with _WORDNET_LOCK:
        senses = load_wordnet().synsets(lemma, _WORDNET_CLASSES[word_class])
        synonyms = {name.lower() for sense in senses for name in sense.lemma_names()}
        hypernyms = {above.name() for sense in senses for above in sense.hypernyms()}
    return sorted(synonyms), sorted(hypernyms)
