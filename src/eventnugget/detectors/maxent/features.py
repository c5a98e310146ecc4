"""The four feature sets of the paper's section 2.2."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from eventnugget.detectors.maxent.lexicons import BROWN_PREFIXES, synonyms_and_hypernyms
from eventnugget.detectors.papers.parsing import Sentence, Token, dependents

_WINDOW = range(-2, 3)
_ATTRIBUTES = ("lemma", "tag", "entity")
_BEYOND_SENTENCE = "<none>"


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
            yield from (f"brown{length}={bits[:length]}" for length in BROWN_PREFIXES)
        if "FS3" in self.sets and token.lemma in self.nomlex:
            yield f"base={self.nomlex[token.lemma]}"
        if "FS4" in self.sets:
            synonyms, hypernyms = synonyms_and_hypernyms(token.lemma, token.word_class)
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


def indicator_matrix(rows: Iterable[list[str]], column_of: Callable[[str], int | None], width: int = 0) -> csr_array:
    """A 1 for each feature of a row that has a column. With no `width`, the matrix is as wide as it needs."""
    columns, row_ends = array("i"), array("q", [0])
    for names in rows:
        columns.extend(sorted({column for name in names if (column := column_of(name)) is not None}))
        row_ends.append(len(columns))
    shape = (len(row_ends) - 1, width or max(columns, default=0) + 1)
    return csr_array((np.ones(len(columns), np.float32), np.array(columns), np.array(row_ends)), shape)
