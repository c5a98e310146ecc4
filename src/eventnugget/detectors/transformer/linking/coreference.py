"""Which mentions of one type are the same happening: pairs are compared, scored, and then clustered."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eventnugget.detectors.transformer.linking.layers import Layers, Tensor
from eventnugget.detectors.transformer.linking.words import Floats, Integers, Lexicon, Words, columns, unit
from eventnugget.document import Nugget, Realis

# A mention is compared with this many earlier ones, within this many characters. Chains reach further.
_ANTECEDENTS = 12
_REACH = 4000
# Pairs are scored a block at a time, so that memory does not grow with the document.
_BLOCK_PAIRS = 512
_BLOCK_LENGTH = 12_000
_MARGIN = 400

_RADIUS = 20
_STEPS = np.arange(-_RADIUS, _RADIUS + 1)
_NEARNESS = (np.exp(-np.abs(_STEPS) / 4) * (_STEPS != 0)).astype(np.float32)
_NEIGHBOURS = _RADIUS + np.array([-2, -1, 0, 1])
_ARGUMENTS = 5
_HIDDEN = 64
_NARROW = 24


class Comparison(NamedTuple):
    """What the network reads about some mentions, and about pairs of them."""

    types: Tensor
    states: Tensor
    neighbours: Tensor
    mention_features: Tensor
    pairs_with: Tensor
    """For each mention, its pair with the first, second, ... mention of its type, or -1."""
    earlier: Tensor
    later: Tensor
    pair_features: Tensor
    roles: Tensor
    """For each pair, the roles of the earlier mention's arguments and then of the later's, or -1."""
    argument_features: Tensor


class ScoredPair(NamedTuple):
    earlier: int
    later: int
    probability: float


@dataclass(frozen=True)
class Coreference:
    lexicon: Lexicon
    types: dict[str, int]
    roles: dict[str, int]

    def scored_pairs(
        self, layers: Layers, text: str, nuggets: Sequence[Nugget], states: NDArray[np.float16]
    ) -> Iterator[ScoredPair]:
        for pairs in candidate_pairs(nuggets):
            logits = self.network(layers, self.compare(text, nuggets, states, pairs))[-1]
            yield from map(ScoredPair, *pairs.T.tolist(), layers.sigmoid(logits).mean(axis=0).tolist())

    def compare(self, text: str, nuggets: Sequence[Nugget], states: NDArray[np.float16], pairs: Integers) -> Comparison:
        numbers = np.unique(pairs)
        a, b = np.searchsorted(numbers, pairs.T)
        mentions = [nuggets[number] for number in numbers.tolist()]
        starts = np.array([mention.start for mention in mentions])
        words = Words(self.lexicon, text, starts.min() - _MARGIN, starts.max() + _MARGIN)
        triggers = words.first_of(starts)
        windows = words.around(triggers, _STEPS)
        vectors = words.vectors[windows]
        sentence, line = words.sentence[triggers], words.line[triggers]

        # Each pair is read in both directions: how much of what one mention says does the other say too?
        own, other = np.array([a, b]).T.ravel(), np.array([b, a]).T.ravel()
        cosines = vectors[a] @ vectors[b].transpose(0, 2, 1)
        cosines *= windows[a][:, :, None] != windows[b][:, None]  # within one sentence, a word must not match itself
        best = np.stack([cosines.max(axis=2), cosines.max(axis=1)], axis=1).reshape(len(own), -1)
        matches = columns(best > 0.98, (2.5 * best - 0.75).clip(0, 1), best)
        weights = _word_weights(words, windows)
        totals = weights.sum(axis=2, keepdims=True)
        matched = weights[own] @ matches
        alignment = np.concatenate([matched / (totals[own] + 0.1), np.log1p(matched[..., :1])], axis=2)

        roles, argument_features = self._compare_arguments(words, mentions, windows, matches, own, other)

        same_type = np.array([mention.type for mention in mentions])
        same_type = same_type[:, None] == same_type
        rank = np.tril(same_type, -1).sum(axis=1)
        same_word = words.first_use[triggers, None] == words.first_use[triggers]
        pairs_with = np.full((len(mentions), rank.max() + 1), -1)
        pairs_with[own, rank[other]] = np.arange(len(own)) // 2
        tags = Counter(nugget.start for nugget in nuggets[max(numbers[0] - 1, 0) : numbers[-1] + 2])
        labels = np.array(
            [
                [*(m.realis is realis for realis in Realis), m.score or 1, tags[m.start] > 1, len(m.arguments or ())]
                for m in mentions
            ]
        )
        place = columns(
            np.log1p(np.minimum(starts, _REACH)),
            sentence == 1,
            line == 0,
            np.log1p(words.in_sentence[triggers]),
            rank == 0,
            np.log1p(rank),
            np.log(same_type.sum(axis=1)),
            np.log(same_word.sum(axis=1)),
            words.is_new[triggers],
        )
        mention_features = np.concatenate(
            [labels, place, words.traits[triggers], np.log1p(totals[..., 0])], axis=1, dtype=np.float32
        )

        contextual = unit(states[numbers].astype(np.float32))
        gist = unit(weights[:, :2] @ vectors)
        stems = np.array([mention.text[:4].lower() for mention in mentions])
        near = vectors[:, _NEIGHBOURS]
        between = sentence[b] - sentence[a]
        relation = columns(
            same_word[a, b],
            stems[a] == stems[b],
            (contextual[a] * contextual[b]).sum(axis=1),
            (labels[a, :3] * labels[b, :3]).sum(axis=1),
            labels[a, 4] * labels[b, 4],
            between == 0,
            between == 1,
            np.log1p(np.abs(between)),
            np.log1p(line[b] - line[a]),
            np.log1p(np.abs(triggers[b] - triggers[a])),
            np.abs(triggers[b] - triggers[a]) <= 3,
            rank[b] - rank[a] == 1,
            np.log(rank[b] - rank[a]),
            np.log(numbers[b] - numbers[a]),
        )
        pair_features = np.concatenate(
            [
                relation,
                (near[a] * near[b]).sum(axis=2),
                (gist[a] * gist[b]).sum(axis=2),
                alignment.reshape(len(a), -1),
                mention_features[a],
                mention_features[b],
            ],
            axis=1,
        )
        return Comparison(
            np.array([self.types.get(mention.type, 0) for mention in mentions]),
            contextual,
            np.concatenate([near, gist], axis=1).reshape(len(mentions), -1),
            mention_features,
            pairs_with,
            a,
            b,
            pair_features,
            roles.reshape(len(a), -1),
            argument_features.reshape(len(a), 2 * _ARGUMENTS, -1),
        )

    def _compare_arguments(
        self, words: Words, mentions: list[Nugget], windows: Integers, matches: Floats, own: Integers, other: Integers
    ) -> tuple[Integers, Floats]:
        """For each argument of one mention, its role, and how far the other mention agrees with it."""
        slots = np.zeros((len(mentions), _ARGUMENTS, 6), np.intp)
        slots[..., 0] = -1
        scores = np.zeros(slots.shape[:2], np.float32)
        for row, mention in enumerate(mentions):
            surest = sorted(mention.arguments or (), key=lambda argument: -(argument.score or 1))[:_ARGUMENTS]
            for slot, argument in enumerate(surest):
                meant = argument.refers_to or argument
                role = self.roles.get(argument.role, 0)
                slots[row, slot] = role, argument.start, argument.end, meant.start, meant.end, meant is not argument
                scores[row, slot] = argument.score or 1
        roles, starts, ends, meant_starts, meant_ends, is_pronoun = slots.transpose(2, 0, 1)

        phrase = words.first_of(meant_starts)[..., None] + np.arange(6)
        phrase[phrase >= words.after(meant_ends)[..., None]] = words.count
        salience = words.rarity[phrase] + 0.05 * (phrase < words.count)
        salience = (salience / (salience.sum(axis=2, keepdims=True) + 1e-6)).astype(np.float32)
        phrase_words = words.vectors[phrase]
        vectors = unit((salience[:, :, None] @ phrase_words)[:, :, 0])
        description = np.concatenate(
            [
                words.traits[phrase].max(axis=2),
                columns(scores, is_pronoun, (salience * words.is_new[phrase]).sum(axis=2), (salience > 0).sum(axis=2)),
            ],
            axis=2,
        )

        cosines = vectors[own] @ vectors[other].transpose(0, 2, 1)
        same_role = roles[own][:, :, None] == roles[other][:, None]
        same_span = meant_starts[own][:, :, None] == meant_starts[other][:, None]
        counterpart = np.where(same_role, cosines, -2).argmax(axis=2)
        has_counterpart = same_role.any(axis=2)
        inside = (words.starts[windows][:, None] < ends[..., None]) & (words.ends[windows][:, None] > starts[..., None])
        covered = inside * (words.rarity[windows][:, None] + np.float32(0.05))
        covered /= covered.sum(axis=2, keepdims=True) + 1e-6
        agreement = columns(
            has_counterpart,
            (cosines * same_role).max(axis=2),
            (cosines * same_role).max(axis=2) > 0.9,
            cosines.max(axis=2),
            (same_span & same_role).any(axis=2),
            same_span.any(axis=2),
            (vectors[own] @ words.vectors[windows[other]].transpose(0, 2, 1)).max(axis=2),
        )
        features = [
            agreement,
            covered[own] @ matches,
            description[own],
            description[other[:, None], counterpart] * has_counterpart[..., None],
        ]
        return roles[own], np.concatenate(features, axis=2)

    def network(self, layers: Layers, x: Comparison) -> list[Tensor]:
        """Two logits for each pair: judged alone, and judged again beside the other pairs of its mentions."""
        xp, count = layers.xp, len(x.earlier)
        mentions = layers.relu(
            "mention",
            layers.linear("state", layers.dropout(layers.standardised("state", x.states), 0.3), _NARROW) * 0.3
            + layers.linear("neighbours", layers.dropout(x.neighbours, 0.3), _NARROW) * 3
            + layers.linear("mention", layers.standardised("mention", x.mention_features), _NARROW)
            + layers.embedding("type", x.types, len(self.types) + 1, _NARROW),
        )
        mentions = layers.dropout(mentions, 0.2)
        a, b = layers.rows(mentions, x.earlier), layers.rows(mentions, x.later)

        roles = x.roles.reshape(-1)
        features = layers.standardised("argument", x.argument_features.reshape(len(roles), -1))
        arguments = layers.relu(
            "argument",
            layers.linear("argument", features, _NARROW)
            + layers.embedding("role", roles.clip(0), len(self.roles) + 1, _NARROW) * 3,
        )
        arguments = (arguments * (roles >= 0)[:, None]).reshape(-1, count, 2, _ARGUMENTS, _NARROW).sum(3)

        learnt = xp.concatenate([a, b, a * b, arguments.reshape(-1, count, 2 * _NARROW)], axis=2)
        pairs = layers.relu(
            "pair",
            layers.linear("learnt", learnt, _HIDDEN)
            + layers.linear("pair", layers.dropout(layers.standardised("pair", x.pair_features), 0.1), _HIDDEN)
            + layers.embedding("pair_type", x.types[x.later], len(self.types) + 1, _HIDDEN),
        )
        pairs = layers.dropout(pairs, 0.2)
        alone = layers.output("alone", pairs)

        # Two mentions of one happening agree about every third mention.
        scored = x.pairs_with >= 0
        links = layers.rows(layers.sigmoid(alone), x.pairs_with.clip(0)) * scored
        thirds = scored[x.earlier] & scored[x.later]
        with_a, with_b = layers.rows(links, x.earlier) * thirds, layers.rows(links, x.later) * thirds
        votes = xp.stack(
            [with_a * with_b, with_a * (1 - with_b), with_b * (1 - with_a), thirds * (1 - with_a) * (1 - with_b)], 2
        )
        context = xp.concatenate([xp.log1p(votes.sum(3)), xp.amax(votes, 3), alone[..., None] / 3], axis=2)
        joint = layers.relu(
            "joint", layers.linear("context", context, _NARROW) * 3 + layers.linear("joint", pairs, _NARROW)
        )
        return [alone, alone + layers.output("together", joint)]


def candidate_pairs(nuggets: Sequence[Nugget]) -> Iterator[Integers]:
    """Blocks of the pairs that could corefer, as numbers of nuggets, in the order of their later mentions."""
    recent: defaultdict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_ANTECEDENTS))
    block: list[tuple[int, int]] = []
    for later, nugget in enumerate(nuggets):
        if block and (len(block) >= _BLOCK_PAIRS or nugget.start - nuggets[block[0][1]].start > _BLOCK_LENGTH):
            yield np.array(block)
            block = []
        block += [
            (earlier, later) for earlier in recent[nugget.type] if nugget.start - nuggets[earlier].start <= _REACH
        ]
        recent[nugget.type].append(later)
    if block:
        yield np.array(block)


def clusters(count: int, pairs: Iterable[ScoredPair], threshold: float) -> list[int]:
    """For each nugget, the first mention of its happening.

    In reading order, a mention joins the happening whose mentions it matches best on average, if that is well enough.
    """
    first = list(range(count))
    for later, its_pairs in groupby(pairs, lambda pair: pair.later):
        votes = defaultdict(list)
        for pair in its_pairs:
            votes[first[pair.earlier]].append(pair.probability)
        mean, best = max((sum(probabilities) / len(probabilities), head) for head, probabilities in votes.items())
        if mean >= threshold:
            first[later] = best
    return first


def _word_weights(words: Words, windows: Integers) -> Floats:
    """Several views of which words around a trigger matter: the rare, the near, the names, the numbers, the new."""
    rarity, new = words.rarity[windows], words.is_new[windows]
    names = words.capital[windows] * rarity * (words.in_sentence[windows] > 0)
    near = rarity * _NEARNESS
    views = [rarity**2, near, near * (_STEPS < 0), near * (_STEPS > 0), names, names * _NEARNESS, words.digit[windows]]
    return np.stack([*views, near * new, names * new], axis=1, dtype=np.float32)
