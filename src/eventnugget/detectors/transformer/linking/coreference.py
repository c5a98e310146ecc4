"""How likely two mentions of one type are to be the same happening.

A mention is read as a window of its sentence's words. Each word is matched against the other mention's window, and a
small network learns which words' matches matter: those of names, of numbers, of each role, of words near the trigger.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np

from eventnugget.detectors.transformer.linking.blocks import Block
from eventnugget.detectors.transformer.linking.clustering import ScoredPairs
from eventnugget.detectors.transformer.linking.layers import Layers, Tensor
from eventnugget.detectors.transformer.linking.pair_head import pair_logits
from eventnugget.detectors.transformer.linking.words import (
    CAPITAL,
    DIGIT,
    MARK,
    RARITY,
    Floats,
    Integers,
    Words,
    columns,
    unit,
)
from eventnugget.document import Nugget, Realis

# A window has words of the trigger's sentence, and then words of what its pronouns stand for.
_SENTENCE_WORDS, _REFERENT_WORDS = 36, 4
_SLOTS = np.arange(_SENTENCE_WORDS + _REFERENT_WORDS)
_GISTS = 6
_FAR = 3000
_REALIS = tuple(Realis)

_VIEWS = 8
_NARROW = 24
_WIDE = 64


class Comparison(NamedTuple):
    """What the network reads. The first fields have a row for each mention, and from `pairs` on, for each pair."""

    types: Tensor
    wording: Tensor
    mention_features: Tensor
    word_features: Tensor
    word_roles: Tensor
    pairs: Tensor
    """The rows of the earlier and the later mention."""
    pair_features: Tensor
    matches: Tensor
    """For each word of each of the two windows, the ways in which the other mention agrees with it or does not."""
    opinions: Tensor
    """1, and the pair head's logit and probability; or zeros if it was not asked."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The comparisons of several blocks, as one."""
        offsets = accumulate((len(part.types) for part in parts), initial=0)
        shifted = (part._replace(pairs=part.pairs + offset) for part, offset in zip(parts, offsets, strict=False))
        return cls(*map(np.concatenate, zip(*shifted, strict=True)))


class Mentions(NamedTuple):
    """The nuggets that are in some pair, block after block. Words are numbered straight through the blocks."""

    nuggets: list[Nugget]
    numbers: Integers
    """Each one's number among the nuggets of its document."""
    triggers: Integers
    is_double_tag: list[bool]
    pairs: Integers
    argument_words: list[tuple[int, int]]
    """For each argument of each mention, the first word of what it stands for, and the word after that."""

    @classmethod
    def of(cls, blocks: Sequence[Block]) -> Self:
        nuggets: list[Nugget] = []
        arrays, is_double_tag, argument_words, first_word = [], [], [], 0
        for block in blocks:
            (numbers, pairs), words = block.mentions, block.words
            own = [block.nuggets[number] for number in numbers.tolist()]
            arrays.append((numbers, first_word + words.first_of([each.start for each in own]), len(nuggets) + pairs))
            tags = Counter(nugget.start for nugget in block.nuggets[block.own])
            is_double_tag += [tags[nugget.start] > 1 for nugget in own]
            meant = [argument.refers_to or argument for nugget in own for argument in nugget.arguments or ()]
            firsts, stops = words.first_of([m.start for m in meant]), words.after([m.end for m in meant])
            argument_words += list(zip((first_word + firsts).tolist(), (first_word + stops).tolist(), strict=True))
            nuggets += own
            first_word += len(words.written)
        numbers, triggers, pairs = map(np.concatenate, zip(*arrays, strict=True))
        return cls(nuggets, numbers, triggers, is_double_tag, pairs, argument_words)


class Windows(NamedTuple):
    """For each mention and each slot of its window: the word, and the role and score of the argument that it is in."""

    words: Integers
    roles: Integers
    scores: Floats


@dataclass(frozen=True)
class Coreference:
    types: dict[str, int]
    roles: dict[str, int]
    pair_head: Mapping[str, Floats]
    """The weights of the encoder's own head for pairs. Only a student has one."""

    def scored_pairs(self, layers: Layers, blocks: Sequence[Block]) -> Iterator[ScoredPairs]:
        """The network reads each block by itself, because a product's rounding depends on its number of rows."""
        for block, comparison in zip(blocks, self.compare(blocks), strict=True):
            probabilities = _sigmoid(_pooled(self.network(layers, comparison), block)).tolist()
            yield [(*pair, probability) for pair, probability in zip(block.pairs, probabilities, strict=True)]

    def network(self, layers: Layers, x: Comparison) -> Tensor:
        """A logit for each pair."""
        xp, count = layers.xp, len(x.pairs)
        mentions = layers.relu(
            "mention",
            layers.linear("wording", layers.dropout(x.wording, 0.4), _NARROW, gain=3)
            + layers.linear("mention", layers.standardised("mention", x.mention_features), _NARROW)
            + layers.embedding("type", x.types, self.types, _NARROW),
        )
        both = layers.rows(layers.dropout(mentions, 0.2), x.pairs)

        # A view is a weighting of a window's words. Under each, how much of the window does the other one match?
        views = layers.relu(
            "view",
            layers.linear("view", x.word_features, _VIEWS, gain=3)
            + layers.embedding("role", x.word_roles, self.roles, _VIEWS, gain=3),
        )
        matched = x.matches @ layers.rows(views, x.pairs)
        alignment = xp.concatenate([matched[:, :, 1:] / (matched[:, :, :1] + 0.5), xp.log1p(matched[:, :, :3])], axis=2)

        inputs = [
            both.reshape(count, -1),
            both[:, 0] * both[:, 1],
            layers.dropout(alignment.reshape(count, -1), 0.1),
            layers.dropout(layers.standardised("pair", xp.concatenate([x.pair_features, x.opinions], axis=1)), 0.1),
        ]
        pairs = layers.relu(
            "pair",
            layers.linear("pair", xp.concatenate(inputs, axis=1), _WIDE)
            + layers.embedding("pair_type", x.types[x.pairs[:, 0]], self.types, _WIDE),
        )
        logits = layers.output("same", layers.dropout(pairs, 0.25))
        # The network also learns how far to trust the pair head, and then how far to trust itself.
        both_say = xp.concatenate([x.opinions[:, :2], x.opinions[:, :1] * logits[:, None]], axis=1)
        return logits + (both_say @ layers.weight("trust", 3, 1, 0, gain=3))[:, 0]

    def compare(self, blocks: Sequence[Block]) -> Iterator[Comparison]:
        """Describe each block's pairs and their mentions. Every block must have a pair.

        Array code takes about as long for many short documents as for one. No value depends on another block.
        """
        words, mentions = Words.joined([block.words for block in blocks]), Mentions.of(blocks)
        nuggets, triggers, pairs = mentions.nuggets, mentions.triggers, mentions.pairs
        a, b = pairs.T
        windows = self._windows(words, mentions)
        word_features = _word_features(words, windows, triggers)
        wording = unit(word_features[..., :_GISTS].transpose(0, 2, 1) @ words.vectors[windows.words])
        mention_features = _mention_features(words, mentions)
        pair_features = [
            _relations(words, mentions),
            np.einsum("pkd,pkd->pk", wording[a], wording[b]),
            mention_features[a, :4] * mention_features[b, :4],
            mention_features[pairs].reshape(len(pairs), -1),
        ]
        types = np.array([self.types.get(nugget.type, 0) for nugget in nuggets])
        roles = np.where(windows.roles > len(self.roles), 0, windows.roles)
        gists, matches = wording.reshape(len(nuggets), -1), _matches(words, windows, triggers, pairs)
        of_pairs = np.concatenate(pair_features, axis=1)

        own_mentions = own_pairs = slice(0, 0)
        for block in blocks:
            numbers, rows = block.mentions
            own_mentions = slice(own_mentions.stop, own_mentions.stop + len(numbers))
            own_pairs = slice(own_pairs.stop, own_pairs.stop + len(rows))
            comparison = Comparison(
                types=types[own_mentions],
                wording=gists[own_mentions],
                mention_features=mention_features[own_mentions],
                word_features=word_features[own_mentions],
                word_roles=roles[own_mentions],
                pairs=rows,
                pair_features=of_pairs[own_pairs],
                matches=matches[own_pairs],
                opinions=self._opinions(block),
            )
            yield Comparison._make(map(np.ascontiguousarray, comparison))

    def _opinions(self, block: Block) -> Floats:
        opinions = np.zeros((len(block.pairs), 3), np.float32)
        if self.pair_head and block.states is not None:
            logits = pair_logits(self.pair_head, block, block.states)
            opinions[:, 0], opinions[:, 1], opinions[:, 2] = 1, logits, _sigmoid(logits)
        return opinions

    def _windows(self, words: Words, mentions: Mentions) -> Windows:
        """Each window is centred on its trigger, as far as the ends of the sentence allow."""
        triggers = mentions.triggers
        starts, ends = triggers - words.in_sentence[triggers], words.after_sentence(triggers)
        starts = np.maximum(np.minimum(triggers - _SENTENCE_WORDS // 2, ends - _SENTENCE_WORDS), starts)
        slots = starts[:, None] + _SLOTS
        slots[(slots >= ends[:, None]) | (_SLOTS >= _SENTENCE_WORDS)] = words.count
        roles, scores = np.zeros_like(slots), np.zeros(slots.shape, np.float32)

        arguments = ((row, each) for row, nugget in enumerate(mentions.nuggets) for each in nugget.arguments or ())
        role_numbers = dict(self.roles)  # a role that training never saw gets a number of its own
        for (row, argument), (first, stop) in zip(arguments, mentions.argument_words, strict=True):
            if argument.refers_to:
                referent = range(first, stop)[-_REFERENT_WORDS:]
                inside = slice(_SENTENCE_WORDS, _SENTENCE_WORDS + len(referent))
                slots[row, inside] = referent
            else:
                start = starts.item(row)
                inside = slice(max(first - start, 0), min(max(stop - start, 0), _SENTENCE_WORDS))
            roles[row, inside] = role_numbers.setdefault(argument.role, len(role_numbers) + 1)
            scores[row, inside] = argument.score or 1
        return Windows(slots, roles, scores)


def _pooled(logits: Floats, block: Block) -> Floats:
    """Two double-tagged triggers are compared once for each type. If the attacks are one, so are the deaths."""
    numbers: dict[tuple[int, int], int] = {}
    triggers = ((block.nuggets[a].start, block.nuggets[b].start) for a, b in block.pairs)
    groups = np.array([numbers.setdefault(pair, len(numbers)) for pair in triggers])
    means: Floats = (np.bincount(groups, logits) / np.bincount(groups)).astype(np.float32)[groups]
    return means


def _sigmoid(logits: Floats) -> Floats:
    probabilities: Floats = 0.5 + 0.5 * np.tanh(0.5 * logits)
    return probabilities


def _word_features(words: Words, windows: Windows, triggers: Integers) -> Floats:
    """What a view may weigh a word by. The first few also weigh the words' vectors, to give the window's gists."""
    rarity, capital, digit, mark = words.traits[windows.words].transpose(2, 0, 1)
    steps, is_new = windows.words - triggers[:, None], words.is_new[windows.words]
    nearness = np.exp(np.abs(steps) * np.float32(-0.25)) * (steps != 0)
    name = capital * rarity * (words.in_sentence[windows.words] > 0)
    return columns(
        *(steps == 0, steps == -1, steps == 1, rarity * rarity, rarity * nearness, rarity * windows.scores),
        *(rarity, windows.scores, name, digit, mark, nearness, nearness * (steps < 0), is_new, is_new * rarity),
    )


def _matches(words: Words, windows: Windows, triggers: Integers, pairs: Integers) -> Floats:
    """For each pair, each of its two mentions, each kind of match and each word, whether the word is so matched."""
    ids, mentions, other = words.first_use[windows.words], np.arange(len(triggers))[:, None], pairs[:, ::-1, None]
    # Which roles each mention has, and which role it gives to each word: -1 if the word is not in its window.
    has_role = np.zeros((len(triggers), windows.roles.max() + 1), bool)
    has_role[mentions, windows.roles] = True
    role_of_word = np.full((len(triggers), words.count + 1), -1, np.int16)
    role_of_word[mentions, ids] = 0
    in_argument = windows.roles.nonzero()
    role_of_word[in_argument[0], ids[in_argument]] = windows.roles[in_argument]

    own_ids, own_roles, other_triggers = ids[pairs], windows.roles[pairs], triggers[other]
    role_there, has_own_role = role_of_word[other, own_ids], own_roles > 0
    same_role = role_there == own_roles
    is_word = words.is_word[windows.words][pairs]
    kinds = [
        is_word,
        (role_there >= 0) & (words.sentence[other_triggers] != words.sentence[other_triggers[:, ::-1]]),
        has_own_role & ~same_role & has_role[other, own_roles],
        has_own_role & same_role,
        role_there > 0,
        own_ids < other_triggers + 8,
    ]
    return (np.array(kinds) & is_word).transpose(1, 2, 0, 3).astype(np.float32)


def _mention_features(words: Words, mentions: Mentions) -> Floats:
    """Each mention's labels, and where it stands in the text and among its partners. None grows with the document."""
    triggers, pairs = mentions.triggers, mentions.pairs
    labels = [
        (*(n.realis is realis for realis in _REALIS), is_double_tag, n.score or 1, len(n.arguments or ()), n.start)
        for n, is_double_tag in zip(mentions.nuggets, mentions.is_double_tag, strict=True)
    ]
    *described, starts = np.array(labels, np.float32).T
    ids = words.first_use[triggers]
    before, partners = np.bincount(pairs[:, 1]), np.bincount(pairs.ravel())
    repeats = np.bincount(pairs.ravel(), (ids[pairs] == ids[pairs[:, ::-1]]).ravel())
    at_top = starts < _FAR
    return columns(
        *described,
        *np.log1p([np.minimum(starts, _FAR), words.in_sentence[triggers], before, partners, repeats]),
        at_top & (words.sentence[triggers] == 1),
        at_top & (words.paragraph[triggers] == 0),
        words.traits[words.after_sentence(triggers) - 1, MARK] == 0,  # no mark ends the sentence, as in a headline
        before == 0,
        words.is_new[triggers],
        words.traits[triggers, RARITY],
        words.traits[triggers, CAPITAL],
    )


def _relations(words: Words, mentions: Mentions) -> Floats:
    """How far apart the triggers of each pair are, what comes up between them, and whether they are one word."""
    nuggets, numbers, triggers, _, pairs, _ = mentions
    a, b = pairs.T
    # Many new words, names or numbers between two mentions hint that the story has moved on.
    # The traits are stored in 16 bits, so these sums are exact, and those of earlier blocks cancel.
    of_new_words = words.traits[:, [RARITY, CAPITAL, DIGIT]] * words.is_new[:, None]
    new_so_far = of_new_words.cumsum(axis=0, dtype=float)[triggers]
    places = np.array([triggers, words.sentence[triggers], words.paragraph[triggers], numbers, *new_so_far.T])
    distances = places[:, b] - places[:, a]
    in_words, in_sentences = distances[:2]
    in_rank = b.searchsorted(b, side="right") - np.arange(len(b))
    texts = [nugget.text.lower() for nugget in nuggets]
    alike = [
        (texts[m] == texts[n], texts[m][:4] == texts[n][:4], texts[m][:1] == texts[n][:1]) for m, n in pairs.tolist()
    ]
    return columns(
        *np.log1p([*distances, in_rank]),
        *(10 * distances[4:] / (in_words + 5)),
        *(in_words <= 3, in_sentences == 0, in_sentences == 1, in_rank == 1),
        *zip(*alike, strict=True),
    )
