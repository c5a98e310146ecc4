"""What a user teaches, as a table of vectors. A taught model keeps this table, and not the user's texts."""

import hashlib
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from eventnugget.detectors.transformer.encoder import Encoded
from eventnugget.detectors.transformer.packing import Booleans, Floats, Integers, portions, ranges, starts_of
from eventnugget.detectors.transformer.teaching import boundaries
from eventnugget.detectors.transformer.teaching.space import SIDES, TOPIC_REACH, Units, normalized, sigmoid
from eventnugget.detectors.transformer.windows import Tokenized
from eventnugget.document import Span
from eventnugget.errors import InputError
from eventnugget.text.segmentation import sentence_starts

if TYPE_CHECKING:
    from eventnugget.detectors.transformer.model import TransformerModel

Table = NDArray[np.void]
"""A row for each unit of each clue, with the fields that `_row_type` lists."""

ALL_TYPES = -1
"""The type of a counter-example that speaks against every type which no example gives to the same words."""

_SHARED_FIELDS = ["key", "type", "kind", "is_first", "is_head", "weight", "event", "meaning"]
_WORD = regex.compile(r"\p{L}{3}|\p{Lo}")
_CHARACTERS_AT_ONCE = 20_000
_BYTES_OF_A_FUNCTION_WORD, _BYTES_OF_A_TELLING_WORD = 3, 10


class Kind(IntEnum):
    NAME = 0
    DESCRIPTION = 1
    FORM = 2
    """Another form of a word of the name."""
    EXAMPLE = 3
    COUNTER_EXAMPLE = 4


class Clue(NamedTuple):
    """Some words of a cleaned passage, and what they say about a type."""

    passage: str
    span: Span
    kind: Kind
    type: int
    """Its number among the trained types and then the taught ones, or `ALL_TYPES`."""
    where: str = ""
    is_correction: bool = False
    """Whether it is a row of a corrected table."""

    @property
    def is_code(self) -> bool:
        """Whether this is a name such as T1, which says nothing about its type."""
        return self.kind == Kind.NAME and not _WORD.search(self.passage[slice(*self.span)])

    @property
    def key(self) -> int:
        """A number that all clues about these same words share."""
        content = _digest(self.passage) + ascii((self.span, self.kind >= Kind.EXAMPLE)).encode()
        return int.from_bytes(hashlib.blake2b(content, digest_size=7).digest())


@lru_cache(maxsize=1)
def _digest(passage: str) -> bytes:
    return hashlib.blake2b(passage.encode(errors="surrogatepass")).digest()


def in_its_sentence(passage: str, span: Span) -> tuple[str, Span]:
    """Cut a passage down to the sentence of some words. The encoder lets the sentences beside it colour their sense."""
    breaks = _sentence_breaks(passage)
    start, end = (
        breaks[bisect_right(breaks, span[0], hi=len(breaks) - 1) - 1],
        breaks[bisect_left(breaks, span[1], hi=len(breaks) - 1)],
    )
    return passage[start:end].rstrip(), (span[0] - start, span[1] - start)


@lru_cache(maxsize=4)
def _sentence_breaks(passage: str) -> tuple[int, ...]:
    return 0, *sentence_starts(passage), len(passage)


def read_alone(model: "TransformerModel", units: Units, own: Integers) -> Table:
    """Read each of these units again in its own sentence, as the clues were. The result has a row for each."""
    words = units.tokenized.words
    stretches = words.stretches(units.first_words[own], units.last_words[own])
    clues = [
        Clue(*in_its_sentence(words.passages[number], (start, end)), Kind.EXAMPLE, ALL_TYPES)
        for number, (start, end, _) in zip(units.passages[own].tolist(), stretches, strict=True)
    ]
    table = read_clues(model, clues)
    rows = {key: row for row, (key, is_head) in enumerate(table[["key", "is_head"]].tolist()) if is_head}
    return table[[rows[clue.key] for clue in clues]]


def _row_type(model: "TransformerModel") -> np.dtype[np.void]:
    width = model.type_space.embeddings.width
    return np.dtype(
        [
            ("key", np.int64),
            ("type", np.int32),
            ("kind", np.uint8),
            ("is_first", bool),
            ("is_head", bool),  # the unit with the most weight, which has to be found
            ("weight", np.float32),  # its share in the clue, which is larger the more it looks like an event
            ("event", np.float32),  # the logit of being an event of any type
            ("meaning", np.float16, len(model.type_space.early_bias)),
            # The rest is 0 in a clue that was given in another language.
            ("is_native", bool),
            ("is_correction", bool),
            ("token", np.int32),
            ("size", np.float32),  # in bytes
            ("state", np.float16, width),
            ("early", np.float16, width),
            ("spelling", np.float16, width),
            ("context", np.float16, width),
            ("surroundings", np.int32, 2 * TOPIC_REACH),  # sorted, so that they do not spell out the sentence
            ("trained_scores", np.float16, len(model.scheme.types)),
            ("neighbours", np.float16, (len(SIDES), width)),
            ("neighbour_events", np.float32, len(SIDES)),
            ("goes_on", np.float32, len(SIDES)),  # the encoder's own idea of whether the trigger does
        ]
    )


def read_clues(model: "TransformerModel", clues: Sequence[Clue]) -> Table:
    """Run the encoder over clues in the model's own language."""
    by_passage: dict[str, list[Clue]] = {}
    for clue in clues:
        by_passage.setdefault(clue.passage, []).append(clue)
    groups = list(by_passage.values())
    batches = (groups[part] for part in portions(list(map(len, by_passage)), _CHARACTERS_AT_ONCE))
    return np.concatenate([np.empty(0, _row_type(model)), *(_read(model, batch) for batch in batches)])


def all_clues(model: "TransformerModel", own: Table, foreign: Sequence[Table]) -> Table:
    """Join a model's new clues with those that were given in other languages, and with any that it already has."""
    new = np.concatenate([own, *(translated(table, own) for table in foreign)])
    return np.concatenate([_without_overruled(model.taught.learnt.table, new), new]) if model.taught else new


def translated(table: Table, like: Table) -> Table:
    """Give another language's model what holds of some clues in every language."""
    rows = np.zeros(len(table), like.dtype)
    rows[_SHARED_FIELDS] = table[_SHARED_FIELDS]
    return rows


def _without_overruled(old: Table, new: Table) -> Table:
    """Drop the earlier clues that the new ones repeat or contradict."""
    stated = set(new[["key", "type"]].tolist())
    keys = {key for key, _ in stated}
    is_overruled = [
        (key, number) in stated or (key, ALL_TYPES) in stated or (number == ALL_TYPES and key in keys)
        for key, number in old[["key", "type"]].tolist()
    ]
    return np.delete(old, np.array(is_overruled, bool))


def pooled(table: Table, field: str) -> Floats:
    """One unit vector for each clue, from those of its units."""
    weighted = table[field] * table["weight"][:, None]
    return normalized(np.add.reduceat(weighted, np.flatnonzero(table["is_first"])))


def _read(model: "TransformerModel", groups: Sequence[Sequence[Clue]]) -> Table:
    def opens_gate(tokenized: Tokenized, states: Floats, _: Floats) -> Booleans:
        units, passes = Units(tokenized), np.zeros(len(states), bool)
        passes[units.rows[ranges(*_covered(units, groups))]] = True
        return passes

    encoded = model.encode([group[0].passage for group in groups], opens_gate)
    units, clues = Units(encoded.tokenized), [clue for group in groups for clue in group]
    firsts, counts = _covered(units, groups)
    own, starts = ranges(firsts, counts), starts_of(counts)
    candidates = encoded.candidates.searchsorted(units.first_words[own])
    views, events = model.type_space.read(encoded, units, candidates)

    table = np.zeros(len(own), _row_type(model))
    for field in ("key", "type", "kind", "is_correction"):
        table[field] = np.repeat([getattr(clue, field) for clue in clues], counts)
    for field, view in views._asdict().items():
        table[field] = view
    table["context"] = model.type_space.contexts(units, own)
    table["is_first"][starts] = table["is_native"] = True
    table["event"], table["token"] = events, encoded.tokenized.tokens[units.rows[own]]
    tokens, token_counts = units.tokens(own)
    table["size"] = sizes = np.add.reduceat(model.type_space.sizes[tokens], starts_of(token_counts))
    # Short words are mostly common ones, which say less: "ransomware attack" is about ransomware.
    telling = np.where(table["kind"] >= Kind.EXAMPLE, _BYTES_OF_A_TELLING_WORD, _BYTES_OF_A_FUNCTION_WORD + 1)
    # Most words of a description only set the scene, so the few that name a happening stand for it.
    is_description = table["kind"] == Kind.DESCRIPTION
    eventness = np.where(is_description, sigmoid(events), sigmoid(events / 2) + 1e-3)
    weights = eventness * np.square((sizes / telling).clip(max=1)) + 1e-9
    table["weight"] = weights / np.add.reduceat(weights, starts).repeat(counts)
    table["weight"][np.repeat([clue.is_code for clue in clues], counts)] = 0
    table["is_head"][np.lexsort((-weights, starts.repeat(counts)))[starts]] = True
    table["trained_scores"] = _trained_scores(model, encoded, units)[own]
    table["surroundings"] = np.sort(units.topic_tokens(own))
    beside = units.neighbours(own[:, None], np.array(SIDES))
    table["neighbours"] = boundaries.early_states(encoded, units, beside)
    table["neighbour_events"] = boundaries.eventness(encoded, units, beside)
    table["goes_on"] = boundaries.goes_on(encoded, model.scheme, units, own)
    return table


def _covered(units: Units, groups: Sequence[Sequence[Clue]]) -> tuple[Integers, Integers]:
    """The first unit that each clue touches, and how many it touches. Each group is one passage."""
    offsets, found = units.tokenized.word_offsets, []
    for number, group in enumerate(groups):
        start, end = units.passages.searchsorted([number, number + 1])
        starts, ends = offsets[units.first_words[start:end], 0], offsets[units.last_words[start:end], 1]
        for clue in group:
            first, after = ends.searchsorted(clue.span[0], side="right"), starts.searchsorted(clue.span[1])
            if first >= after or clue.span[0] == clue.span[1]:
                what = "trigger" if clue.kind >= Kind.EXAMPLE else clue.kind.name.lower()
                raise InputError(f"{clue.where}: the {what} holds no word that the model reads; write it in words")
            found.append((start + first, after - first))
    firsts, counts = np.array(found, np.int64).T
    return firsts, counts


def _trained_scores(model: "TransformerModel", encoded: Encoded, units: Units) -> Floats:
    """The score that the model gives each unit for each type that it was trained on."""
    scores = np.zeros((len(units.rows), len(model.scheme.types)), np.float32)
    for trigger in model.triggers(encoded, 0):
        scores[units.of_trigger(encoded, trigger), model.scheme.types.index(trigger.nugget.type)] = trigger.nugget.score
    return scores
