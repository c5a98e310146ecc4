"""What a pronoun stands for: every short run of the words before it is scored, and so is having no referent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from eventnugget.detectors.transformer.linking.blocks import Block
from eventnugget.detectors.transformer.linking.layers import Layers, Tensor
from eventnugget.detectors.transformer.linking.words import Floats, Integers, Lexicon, Words, columns
from eventnugget.document import Argument, Nugget, Referent

# A referent lies among this many words before its pronoun. Two more words on each side are read as their context.
_CANDIDATES = 104
_STEPS = np.arange(-_CANDIDATES - 2, 2)
CANDIDATES = slice(2, -2)
_PRONOUN = -2
_NAME_RARITY = 0.3
# Tables show a referent in place of its pronoun, so one that is more likely wrong than right is left out.
_THRESHOLD = 0.5

_HIDDEN = 32
_WIDE = 48


class Search(NamedTuple):
    """What the network reads. Each field has a row for each pronoun, and most have a column for each word near it."""

    words: Tensor
    vectors: Tensor
    features: Tensor
    roles: Tensor
    runs: Tensor
    """For each candidate, whether the runs of one, two, ... words that end in it lie within one sentence."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The searches of several blocks, as one."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Pronouns:
    words: frozenset[str]
    """The pronouns, as the lexicon folds them."""
    roles: dict[str, int]
    longest: int
    """The most words in a referent."""

    def among(self, lexicon: Lexicon, nuggets: Sequence[Nugget]) -> list[Argument]:
        """The arguments that are pronouns, each once."""
        arguments = {(a.start, a.end): a for nugget in nuggets for a in nugget.arguments or ()}
        return [
            a for a in arguments.values() if len(a.text) <= self._most_letters and lexicon.folded(a.text) in self.words
        ]

    def with_referents(self, layers: Layers, block: Block) -> list[Nugget]:
        """The block's own nuggets, in which each pronoun has its referent if that is likely enough."""
        nuggets = list(block.nuggets[block.own])
        if not (pronouns := self.among(block.lexicon, nuggets)):
            return nuggets
        referents = {
            (pronoun.start, pronoun.end): referent
            for pronoun, (referent, probability) in zip(pronouns, self._resolve(layers, block, pronouns), strict=True)
            if probability >= _THRESHOLD
        }

        def resolved(argument: Argument) -> Argument:
            referent = referents.get((argument.start, argument.end))
            return replace(argument, refers_to=referent) if referent else argument

        return [
            replace(nugget, arguments=tuple(map(resolved, nugget.arguments)))
            if nugget.arguments and any((a.start, a.end) in referents for a in nugget.arguments)
            else nugget
            for nugget in nuggets
        ]

    @cached_property
    def _most_letters(self) -> int:
        """Longer arguments need not be folded. An accent may be typed as a character of its own."""
        return max(map(len, self.words)) + 1

    def _resolve(self, layers: Layers, block: Block, pronouns: Sequence[Argument]) -> list[tuple[Referent, float]]:
        """Each pronoun's likeliest referent, and the probability that it or another mention of its name is right."""
        words, search = block.words, self.search(block, pronouns)
        logits = self.network(layers, search)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        probabilities = (odds[:, :-1] / odds.sum(axis=1, keepdims=True)).reshape(search.runs.shape)
        resolved = []
        for lasts, of_runs in zip(search.words[:, CANDIDATES], probabilities, strict=True):
            # The mentions of a name, long or short, mostly end in one word, so they pool their probability.
            names = words.first_use[lasts]
            pooled = np.bincount(names, of_runs.sum(axis=1))
            last, more = divmod(int((of_runs * (names == pooled.argmax())[:, None]).argmax()), self.longest)
            start, end = int(words.starts[lasts[last - more]]), int(words.ends[lasts[last]])
            resolved.append((Referent(start, end, block.text[start:end]), float(pooled.max())))
        return resolved

    def network(self, layers: Layers, x: Search) -> Tensor:
        """For each pronoun, a logit for each run of words, and a last one for having no referent."""
        xp, count = layers.xp, len(x.words)
        words = layers.relu(
            "word",
            layers.linear("word", layers.dropout(x.vectors, 0.2), _HIDDEN, gain=5)
            + layers.linear("features", layers.standardised("word", x.features), _HIDDEN)
            + layers.embedding("role", x.roles, self.roles, _HIDDEN),
        )
        words = layers.dropout(words, 0.1)
        pronouns = layers.relu(
            "pronoun",
            layers.linear("pronoun", layers.dropout(x.vectors[:, -3:].reshape(count, -1), 0.2), _HIDDEN, gain=5)
            + layers.linear("pronoun_features", words[:, _PRONOUN], _HIDDEN),
        )
        around = [words[:, step : step + _CANDIDATES] for step in range(5)]
        hidden = layers.relu(
            "context",
            layers.linear("context", xp.concatenate([*around, around[2] * pronouns[:, None]], axis=2), _WIDE)
            + layers.linear("asked", pronouns, _WIDE)[:, None],
        )
        # A run scores the sum of its last word as an end, its first word as a start, and all its words as insides.
        parts = layers.linear("parts", layers.dropout(hidden, 0.2), 3)
        firsts = parts[:, self._firsts]
        runs = parts[..., :1] + firsts[..., 1] + firsts[..., 2].cumsum(2) + layers.weight("length", 1, self.longest, 0)
        runs = xp.where(x.runs, runs, -1e4).reshape(count, -1)
        return xp.concatenate([runs, layers.output("none", pronouns)[:, None]], axis=1)

    @cached_property
    def _firsts(self) -> Integers:
        """For each candidate, the first words of the runs that end in it. Those below zero are not candidates."""
        return np.arange(_CANDIDATES)[:, None] - np.arange(self.longest)

    def search(self, block: Block, pronouns: Sequence[Argument]) -> Search:
        """Describe the words before each pronoun."""
        words = block.words
        at = words.first_of([pronoun.start for pronoun in pronouns])
        near = at[:, None] + _STEPS
        near[(near < 0) | (near > words.count) | (at[:, None] == words.count)] = words.count
        roles, marks = self._arguments(block, pronouns)
        roles, marks, shared = roles[near], marks[near, :4], marks[near, 4 + np.arange(len(at))[:, None]]
        roles[:, _PRONOUN] = [self.roles.get(pronoun.role, 0) for pronoun in pronouns]
        features = [_salience(words, near, marks[..., 1]), words.traits[near], marks, shared[..., None]]
        lasts, firsts = near[:, CANDIDATES], self._firsts
        sentences = words.sentence[lasts]
        runs = (firsts >= 0) & (sentences[:, firsts] == sentences[..., None]) & (lasts < words.count)[..., None]
        return Search(near, words.vectors[near], np.concatenate(features, axis=2), roles, runs)

    def _arguments(self, block: Block, pronouns: Sequence[Argument]) -> tuple[Integers, Floats]:
        """Each word's role, and its marks.

        They say whether it is a trigger; is in, starts or ends an argument; and shares an event with each pronoun.
        """
        words, nuggets = block.words, block.nuggets[block.own]
        roles, marks = np.zeros(words.count + 1, np.intp), np.zeros((words.count + 1, 4 + len(pronouns)), np.float32)
        marks[words.first_of([nugget.start for nugget in nuggets]), 0] = 1
        column_of = {pronoun.start: column for column, pronoun in enumerate(pronouns, 4)}
        arguments = [(nugget.arguments, argument) for nugget in nuggets for argument in nugget.arguments or ()]
        firsts, stops = words.first_of([a.start for _, a in arguments]), words.after([a.end for _, a in arguments])
        marks[firsts, 2] = marks[stops - 1, 3] = 1
        for (fellows, argument), first, stop in zip(arguments, firsts.tolist(), stops.tolist(), strict=True):
            roles[first:stop], marks[first:stop, 1] = self.roles.get(argument.role, 0), 1
            for fellow in fellows or ():
                if fellow.start in column_of:
                    marks[first:stop, column_of[fellow.start]] = 1
        marks[-1] = 0
        return roles, marks


def _salience(words: Words, near: Integers, in_argument: Floats) -> Floats:
    """How recent, prominent and often repeated each word near a pronoun is."""
    ids, sentence, place = words.first_use[near], words.sentence[near], words.in_sentence[near]
    back = np.maximum(sentence[:, _PRONOUN, None] - sentence, 0)
    rarity, capital, _, mark = words.traits.T
    names = capital * rarity
    is_name = names > _NAME_RARITY
    opens_name = is_name & ~is_name[np.arange(-1, words.count)]
    is_pronoun = ids == ids[:, _PRONOUN, None]

    # Names, marks and uses of the same pronoun: how many come earlier, and how many between the word and the pronoun.
    landmarks = np.array([opens_name[near], mark[near], is_pronoun])
    so_far = landmarks.cumsum(axis=2)
    in_text = np.array([opens_name, mark]).cumsum(axis=1) - [opens_name, mark]
    in_sentence = in_text[:, near] - in_text[:, near - place]

    keys = ids + np.arange(len(ids))[:, None] * (words.count + 1)
    kinds_of_use = (near < words.count, place < 3, in_argument, back <= 1)
    uses = np.log1p([np.bincount(keys.ravel(), kind.ravel())[keys] for kind in kinds_of_use])
    distance = np.abs(near - near[:, _PRONOUN, None])
    return columns(
        *np.log1p([distance, back, place, *so_far[::2], *in_sentence, *(so_far[..., -1:] - so_far)], dtype=np.float32),
        *(names[near] * uses),
        *(back == 0, back == 1, place == 0, sentence == 1),
        *(names[near], is_pronoun, words.is_new[near], near == words.count),
        words.paragraph[near] < words.paragraph[near[:, _PRONOUN, None]],
        words.starts[near] == words.ends[near - 1],
    )
