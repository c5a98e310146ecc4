"""Which mentions of one type are the same happening: pairs are chosen, scored, and then clustered."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eventnugget.detectors.transformer.linking.comparison import ARGUMENTS, Comparison, Mentions
from eventnugget.detectors.transformer.linking.layers import Layers, Tensor
from eventnugget.detectors.transformer.linking.words import Integers, Lexicon
from eventnugget.document import Nugget

ScoredPairs = list[tuple[int, int, float]]
"""The numbers of an earlier and a later nugget, and the probability that they are one happening."""

# A mention is compared with this many earlier ones, within this many characters. Chains of mentions reach further.
_ANTECEDENTS = 12
_REACH = 4000
# Pairs are scored a block at a time, so that memory does not grow with the document.
_BLOCK_PAIRS = 512
_BLOCK_LENGTH = 12_000

_WIDE = 64
_NARROW = 24


@dataclass(frozen=True)
class Coreference:
    lexicon: Lexicon
    types: dict[str, int]
    roles: dict[str, int]

    def scored_pairs(
        self, layers: Layers, text: str, nuggets: Sequence[Nugget], states: NDArray[np.float16]
    ) -> Iterator[ScoredPairs]:
        for pairs in candidate_pairs(nuggets):
            logits = self.network(layers, self.compare(text, nuggets, states, pairs))[-1]
            yield list(zip(*pairs.T.tolist(), layers.sigmoid(logits).mean(axis=0).tolist(), strict=True))

    def compare(self, text: str, nuggets: Sequence[Nugget], states: NDArray[np.float16], pairs: Integers) -> Comparison:
        return Mentions(self.lexicon, text, nuggets, pairs).compared(states, self.types, self.roles)

    def network(self, layers: Layers, x: Comparison) -> list[Tensor]:
        """Two logits for each pair: judged alone, and judged again beside the other pairs of its two mentions."""
        xp, count = layers.xp, len(x.earlier)
        mentions = layers.relu(
            "mention",
            layers.linear("state", layers.dropout(layers.standardised("state", x.states), 0.3), _NARROW) * 0.3
            + layers.linear("wording", layers.dropout(x.wording, 0.4), _NARROW) * 3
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
            + layers.embedding("role", roles + 1, len(self.roles) + 2, _NARROW) * 3,
        )
        arguments = (arguments * (roles >= 0)[:, None]).reshape(-1, count, 2, ARGUMENTS, _NARROW).sum(3)

        learnt = xp.concatenate([a, b, a * b, arguments.reshape(-1, count, 2 * _NARROW)], axis=2)
        pairs = layers.relu(
            "pair",
            layers.linear("learnt", learnt, _WIDE)
            + layers.linear("pair", layers.dropout(layers.standardised("pair", x.pair_features), 0.15), _WIDE)
            + layers.embedding("pair_type", x.types[x.later], len(self.types) + 1, _WIDE),
        )
        pairs = layers.dropout(pairs, 0.25)
        alone = layers.output("alone", pairs)

        # Two mentions of one happening agree about every third mention.
        scored = x.pairs_with >= 0
        thirds = scored[x.earlier] & scored[x.later]
        links = layers.rows(layers.sigmoid(alone), x.pairs_with * scored)
        with_a, with_b = layers.rows(links, x.earlier) * thirds, layers.rows(links, x.later) * thirds
        with_both = with_a * with_b
        votes = xp.stack([with_both, with_a - with_both, with_b - with_both, thirds * (1 - with_a) * (1 - with_b)], 2)
        context = xp.concatenate([xp.log1p(votes.sum(3)), xp.amax(votes, 3), alone[..., None] / 3], axis=2)
        joint = layers.linear("context", context, _NARROW) * 3 + layers.linear("joint", pairs, _NARROW)
        return [alone, alone + layers.output("together", layers.relu("joint", joint))]


def candidate_pairs(nuggets: Sequence[Nugget]) -> Iterator[Integers]:
    """Blocks of the pairs that could corefer, as numbers of nuggets, in the order of their later mentions."""
    recent: defaultdict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_ANTECEDENTS))
    block: list[tuple[int, int]] = []
    for later, nugget in enumerate(nuggets):
        if block and (len(block) >= _BLOCK_PAIRS or nugget.start - nuggets[block[0][1]].start > _BLOCK_LENGTH):
            yield np.array(block)
            block = []
        block += [(n, later) for n in recent[nugget.type] if nugget.start - nuggets[n].start <= _REACH]
        recent[nugget.type].append(later)
    if block:
        yield np.array(block)


def clusters(count: int, blocks: Iterable[ScoredPairs], threshold: float) -> list[int]:
    """For each nugget, the number of the first mention of its happening."""
    parents = list(range(count))

    def first(mention: int) -> int:
        while parents[mention] != mention:
            parents[mention] = parents[parents[mention]]
            mention = parents[mention]
        return mention

    for pairs in blocks:
        for kept, absorbed in _merges([(first(a), b, probability) for a, b, probability in pairs], threshold):
            parents[absorbed] = kept
    return list(map(first, range(count)))


def _merges(pairs: ScoredPairs, threshold: float) -> Iterator[tuple[int, int]]:
    """Average linkage: merge the two groups whose pairs score best on average, for as long as that is well enough.

    One likely pair therefore cannot join two happenings that their other mentions tell apart.
    """
    between: defaultdict[int, dict[int, list[float]]] = defaultdict(dict)
    queue: list[tuple[float, int, int, int]] = []

    def add(a: int, b: int, probabilities: list[float]) -> None:
        scores = between[a][b] = between[b][a] = between[a].get(b, []) + probabilities
        if (mean := sum(scores) / len(scores)) >= threshold:
            heapq.heappush(queue, (-mean, min(a, b), max(a, b), len(scores)))

    for a, b, probability in pairs:
        add(a, b, [probability])
    while queue:
        _, kept, absorbed, size = heapq.heappop(queue)
        if len(between[kept].get(absorbed, ())) != size:  # one of the two has changed since
            continue
        yield kept, absorbed
        for other, probabilities in between.pop(absorbed).items():
            del between[other][absorbed]
            if other != kept:
                add(kept, other, probabilities)
