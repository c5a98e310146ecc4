"""What two mentions have in common and where they differ, as numbers for the coreference network."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eventnugget.detectors.transformer.linking.layers import Tensor
from eventnugget.detectors.transformer.linking.words import Floats, Integers, Lexicon, Words, columns, unit
from eventnugget.document import Nugget, Realis

ARGUMENTS = 5
"""How many of a mention's arguments are compared."""
_ARGUMENT_WORDS = np.arange(6)
_BEFORE, _AFTER = 400, 160
_FAR = 3000
_SAME_WORD = 0.98

# A mention's window is the part of its sentence within this many words of the trigger.
_RADIUS = 18
_STEPS = np.arange(-_RADIUS, _RADIUS + 1)
_NEARNESS = (np.exp(-np.abs(_STEPS) / 4) * (_STEPS != 0)).astype(np.float32)
_NEIGHBOURS = _RADIUS + np.array([-2, -1, 0, 1])
_REALIS = tuple(Realis)


class Comparison(NamedTuple):
    """What the network reads. The first fields have a row for each mention, and from `earlier` on, for each pair."""

    types: Tensor
    states: Tensor
    wording: Tensor
    mention_features: Tensor
    pairs_with: Tensor
    """The mention's pair with the first, second, ... mention of its type, or -1."""
    earlier: Tensor
    later: Tensor
    pair_features: Tensor
    roles: Tensor
    """The roles of the earlier mention's arguments and then of the later one's, with -1 in the empty slots."""
    argument_features: Tensor


class Mentions:
    """The nuggets that occur in a block of pairs, among the words around them."""

    def __init__(self, lexicon: Lexicon, text: str, nuggets: Sequence[Nugget], pairs: Integers) -> None:
        self.numbers = np.array(sorted(set(pairs.ravel().tolist())))
        self.nuggets = [nuggets[number] for number in self.numbers.tolist()]
        self.tags = Counter(nugget.start for nugget in nuggets[max(self.numbers[0] - 1, 0) : self.numbers[-1] + 2])
        self.starts = np.array([nugget.start for nugget in self.nuggets])
        self.words = Words(lexicon, text, self.nuggets[0].start - _BEFORE, self.nuggets[-1].start + _AFTER)
        self.triggers = self.words.first_of(self.starts)
        self.windows = self.words.around(self.triggers, _STEPS)
        self.vectors = self.words.vectors[self.windows]
        pairs = self.numbers.searchsorted(pairs)
        self.earlier, self.later = pairs.T
        # Each pair is read twice: how much of what its own mention says does the other say too?
        self.own, self.other = pairs.ravel(), pairs[:, ::-1].ravel()

    def compared(self, states: NDArray[np.float16], types: Mapping[str, int], roles: Mapping[str, int]) -> Comparison:
        """Compare each pair. `states` has a row for each nugget of the document."""
        words, a, b = self.words, self.earlier, self.later
        type_names = np.array([nugget.type for nugget in self.nuggets])
        same_type = type_names[:, None] == type_names
        rank = same_type.cumsum(axis=1).diagonal() - 1
        pairs_with = np.full((len(rank), rank.max() + 1), -1)
        pairs_with[self.own, rank[self.other]] = np.arange(len(self.own)) // 2

        views, matches = self._views(), self._matches()
        totals, matched = views.sum(axis=2, keepdims=True), views[self.own] @ matches
        alignment = np.concatenate([matched / (totals[self.own] + 0.1), np.log1p(matched[..., :1])], axis=2)
        gists = unit(views[:, :3] @ self.vectors)
        wording = np.concatenate([self.vectors[:, _NEIGHBOURS], gists], axis=1)
        contextual = unit(states[self.numbers].astype(np.float32))

        labels = [
            [*(n.realis is realis for realis in _REALIS), self.tags[n.start] > 1, n.score or 1, len(n.arguments or ())]
            for n in self.nuggets
        ]
        described = [np.array(labels), self._places(), words.traits[self.triggers], np.log1p(totals[..., 0])]
        mention_features = np.concatenate(described, axis=1, dtype=np.float32)
        pair_features = [
            self._relations(rank),
            self._gaps(),
            np.einsum("pkd,pkd->pk", wording[a], wording[b]),
            (contextual @ contextual.T)[a, b, None],
            mention_features[a, :4] * mention_features[b, :4],
            alignment.reshape(len(a), -1),
            mention_features[a],
            mention_features[b],
        ]
        role_numbers, argument_features = self._arguments(roles, matches)
        genre = unit(words.vectors.sum(axis=0))
        return Comparison(
            np.array([types.get(nugget.type, 0) for nugget in self.nuggets]),
            contextual,
            np.concatenate([wording.reshape(len(rank), -1), np.tile(genre, (len(rank), 1))], axis=1),
            mention_features,
            pairs_with,
            a,
            b,
            np.concatenate(pair_features, axis=1),
            role_numbers.reshape(len(a), -1),
            argument_features.reshape(len(a), 2 * ARGUMENTS, -1),
        )

    def _views(self) -> Floats:
        """Several weightings of each window's words: the rare, the near, the common, names, numbers and the new."""
        words, windows = self.words, self.windows
        rarity, capital, digit, _ = words.traits[windows].transpose(2, 0, 1)
        is_new, near = words.is_new[windows], rarity * _NEARNESS
        names = capital * rarity * (words.in_sentence[windows] > 0)
        common = (1 - rarity) ** 2 * (windows < words.count) * _NEARNESS**0.5
        views = [rarity**2, near, common, near * (_STEPS < 0), near * (_STEPS > 0), digit, near * is_new]
        return np.array([*views, names, names * _NEARNESS, names * is_new], np.float32).transpose(1, 0, 2)

    def _matches(self) -> Floats:
        """For each word of a mention's window, how well the other mention's window matches it, strictly to loosely."""
        a, b = self.earlier, self.later
        cosines = self.vectors[a] @ self.vectors[b].transpose(0, 2, 1)
        cosines[self.windows[a][:, :, None] == self.windows[b][:, None]] = 0  # in one sentence, a word is in both
        best = np.concatenate([cosines.max(axis=2), cosines.max(axis=1)], axis=1).reshape(len(self.own), -1)
        return columns(best > _SAME_WORD, np.maximum(2.5 * best - 0.75, 0), best)

    def _places(self) -> Floats:
        """Where each mention stands in the text, and among its partners. Nothing here grows with the document."""
        words, triggers, count = self.words, self.triggers, len(self.triggers)
        ids, at_top = words.first_use[triggers], self.starts[0] <= _BEFORE
        before, after = np.bincount(self.later, minlength=count), np.bincount(self.earlier, minlength=count)
        repeats = np.bincount(self.own, ids[self.own] == ids[self.other])
        counts = [np.minimum(self.starts, _FAR), words.in_sentence[triggers], before, before + after, repeats]
        return columns(
            *np.log1p(counts),
            at_top & (words.sentence[triggers] == 1),
            at_top & (words.paragraph[triggers] == 0),
            before == 0,
            words.is_new[triggers],
        )

    def _relations(self, rank: Integers) -> Floats:
        """How far apart the triggers of each pair are, and whether they are forms of one word."""
        words, triggers, a, b = self.words, self.triggers, self.earlier, self.later
        positions = np.array([triggers, words.sentence[triggers], rank, words.paragraph[triggers], self.numbers])
        distances = np.abs(positions[:, b] - positions[:, a])
        in_words, in_sentences, in_rank = distances[:3]
        stems = np.array([nugget.text[:4].lower() for nugget in self.nuggets])
        ids = words.first_use[triggers]
        flags = [
            in_words <= 3,
            in_sentences == 0,
            in_sentences == 1,
            in_rank == 1,
            ids[a] == ids[b],
            stems[a] == stems[b],
        ]
        return columns(*np.log1p(distances), *flags)

    def _gaps(self) -> Floats:
        """How much comes up between the two triggers for the first time, which hints that the story has moved on."""
        words = self.words
        so_far = (words.traits * words.is_new[:, None]).cumsum(axis=0)[self.triggers]
        new = np.abs(so_far[self.later] - so_far[self.earlier])
        length = np.abs(self.triggers[self.later] - self.triggers[self.earlier]) + 5
        return np.concatenate([np.log1p(new), 10 * new / length[:, None]], axis=1, dtype=np.float32)

    def _arguments(self, role_numbers: Mapping[str, int], matches: Floats) -> tuple[Integers, Floats]:
        """For each argument of a pair's own mention: its role, and how far the other mention agrees with it."""
        words, own, other = self.words, self.own, self.other
        slots = np.zeros((len(self.nuggets), ARGUMENTS, 6))
        slots[..., 0] = -1
        for row, nugget in enumerate(self.nuggets):
            for slot, argument in enumerate(sorted(nugget.arguments or (), key=lambda a: -(a.score or 1))[:ARGUMENTS]):
                meant, role = argument.refers_to or argument, role_numbers.get(argument.role, 0)
                slots[row, slot] = role, argument.start, argument.end, meant.start, meant.end, argument.score or 1
        roles, starts, ends, meant_starts, meant_ends = slots[..., :5].astype(np.intp).transpose(2, 0, 1)

        phrases = words.first_of(meant_starts)[..., None] + _ARGUMENT_WORDS
        phrases[phrases >= words.after(meant_ends)[..., None]] = words.count
        importance = words.rarity + np.float32(0.05)
        importance[-1] = 0
        shares = _shares(importance[phrases])
        vectors = unit((shares[:, :, None] @ words.vectors[phrases])[:, :, 0])
        traits = words.traits[phrases].max(axis=2)
        novelty = (shares * words.is_new[phrases]).sum(axis=2)
        more = columns(slots[..., 5], starts != meant_starts, novelty, (shares > 0).sum(axis=2))
        description = np.concatenate([traits, more], axis=2)

        cosines = vectors[own] @ vectors[other].transpose(0, 2, 1)
        same_role = roles[own][:, :, None] == roles[other][:, None]
        same_span = meant_starts[own][:, :, None] == meant_starts[other][:, None]
        rival = other[:, None], (cosines + 2 * same_role).argmax(axis=2)
        contested, likeness = same_role.any(axis=2), (cosines * same_role).max(axis=2)
        ids = words.first_use[phrases]
        shared = (shares[own] * (ids[own][..., None] == ids[rival][:, :, None]).any(axis=3)).sum(axis=2) * contested
        rivals = description[rival] * contested[..., None]
        conflict = (shared < 0.2)[..., None] * description[own] * rivals
        known = (shares[own] * (ids[own] < self.triggers[other, None, None] + 8)).sum(axis=2)
        agreement = columns(
            contested,
            likeness,
            shared,
            known,
            cosines.max(axis=2),
            (same_span & same_role).any(axis=2),
            same_span.any(axis=2),
            np.minimum(np.abs(words.first_of(starts) - self.triggers[:, None]), _RADIUS)[own] / 8,
        )
        inside = (words.starts[self.windows][:, None] < ends[..., None]) & (
            words.ends[self.windows][:, None] > starts[..., None]
        )
        coverage = _shares(inside * importance[self.windows][:, None])[own] @ matches
        return roles[own], np.concatenate([agreement, coverage, conflict[..., :3], description[own], rivals], axis=2)


def _shares(weights: Floats) -> Floats:
    shares: Floats = weights / (weights.sum(axis=-1, keepdims=True) + 1e-6)
    return shares
