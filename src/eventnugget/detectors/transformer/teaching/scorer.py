"""How likely a word is to be a trigger of a taught type, from how near it is to the type's name and examples.

No cosine means the same for every type: a tight group of examples asks for more than a loose one, and a word that
is hardly an event for more than one that surely is. So small networks weigh them all. They know no type, and
recipes/teaching.py fitted them once, by teaching many small sets of types and checking the results.
"""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eventnugget.detectors.transformer.packing import Booleans, Floats, Integers, starts_of
from eventnugget.detectors.transformer.teaching.clues import Kind, Table, pooled
from eventnugget.detectors.transformer.teaching.space import TypeSpace, Views, normalized, on_grid, sigmoid
from eventnugget.detectors.transformer.teaching.topics import Topics

Doubles = NDArray[np.float64]

LEAST_LOGIT = -6.0
"""Stands for a type that a word is too far from to be scored."""

_NEAREST_TYPES = 3
_MOST_EXAMPLES = 200
"""A type is compared through this many of its examples, evenly spaced. All of them count in the corrections."""
_FOREIGN_ALLOWANCE = 1.3
"""A word is less near to its translation than to its synonym."""
_FOREIGN_VOTE = 0.5
_LEAST_NAME_LOGIT = -1.0
"""A name that says little must not outvote the examples."""
_SOFTNESS = 8
_LARGEST_MARGIN = 0.3


class Evidence(IntEnum):
    """What a network judges by. The first two are in the model's own language."""

    EXAMPLES = 0
    NAME = 1
    FOREIGN = 2


class Network(NamedTuple):
    """One hidden layer for each kind of `Evidence`."""

    hidden_weight: Doubles
    """Its axes are the features, the kinds of evidence and the neurons. The other tensors lack some of them."""
    hidden_bias: Doubles
    output_weight: Doubles
    output_bias: Doubles

    @classmethod
    def of(cls, tensors: Mapping[str, Any]) -> "Network":
        return cls(*(np.asarray(tensors[name], np.float64) for name in cls._fields))

    def __call__(self, features: Floats) -> Doubles:
        """For each row of features, a logit by each kind of evidence."""
        hidden = np.tanh(np.tensordot(features, self.hidden_weight, 1) + self.hidden_bias)
        logits: Doubles = np.einsum("...ij,ij->...i", hidden, self.output_weight) + self.output_bias
        return logits


class _Exemplars:
    """One vector for each of some clues in every view, sorted by type. Each type has at least one."""

    def __init__(self, table: Table, space: TypeSpace) -> None:
        heads = table[table["is_head"]]
        numbers = np.argsort(heads["type"], kind="stable")
        groups = np.split(numbers, np.flatnonzero(np.diff(heads["type"][numbers])) + 1)
        groups = [group[np.linspace(0, len(group) - 1, min(len(group), _MOST_EXAMPLES), dtype=int)] for group in groups]
        numbers, self.sizes = np.concatenate(groups), np.array(list(map(len, groups)))
        heads, self.starts = heads[numbers], starts_of(self.sizes)
        self.views = Views(*(pooled(table, field)[numbers] for field in Views._fields))
        self.centres = Views(*(normalized(self._sums(view)) for view in self.views))
        counts = heads["weight"] > 0  # a code says nothing, nor does the blank of a type with no examples
        self.count, self.native_count = self._sums(counts), self._sums(counts & heads["is_native"])

        shares, nearest = space.trained_types(self.views.meaning)
        self.shares = self._means(shares.T * counts).T
        self.kinship = on_grid(self.shares, self.shares.max(axis=1, keepdims=True).clip(1e-6))
        """How far each trained type stands for each of these types, from 0 to 1."""
        self.traits = [
            self.shares.max(axis=1),
            self._means(nearest),
            self._means(sigmoid(heads["event"] / 2) * counts),
            *map(self._tightness, self.views),
        ]

    def _sums(self, values: NDArray[Any]) -> Floats:
        return np.add.reduceat(values, self.starts, dtype=np.float32)

    def _means(self, values: NDArray[Any]) -> Floats:
        means: Floats = self._sums(values.T).T / self.count.clip(1)
        return means

    def _tightness(self, view: Floats) -> Floats:
        """The mean cosine between two exemplars of a type, or 0 if it has no two."""
        count = self._sums(np.square(view).sum(axis=1))
        cosines: Floats = (np.square(self._sums(view)).sum(axis=1) - count) / (count * (count - 1)).clip(1)
        return cosines


class Scorer:
    """Scores the taught types of a table of clues, which are those that have a name in it, in order."""

    def __init__(self, table: Table, space: TypeSpace, network: Network, topics: Topics) -> None:
        self._space, self._network, self._topics = space, network, topics
        is_name = table["kind"] <= Kind.DESCRIPTION
        self.types = np.unique(table["type"][is_name])
        is_example = (table["kind"] == Kind.EXAMPLE) & np.isin(table["type"], self.types)
        blanks = table[is_name & table["is_head"] & ~np.isin(table["type"], table["type"][is_example])]
        blanks = blanks[np.unique(blanks["type"], return_index=True)[1]]
        blanks["weight"], blanks["is_first"] = 0, True
        names, forms = _Exemplars(table[is_name], space), _Exemplars(table[table["kind"] <= Kind.FORM], space)
        examples = _Exemplars(np.concatenate([table[is_example], blanks]), space)
        self.go_together = _double_tags(table[is_example], self.types)
        """For two types, whether they are the same or an example has both. All others compete for a word."""

        # A single odd example must not undo the name. With more, their own network weighs the name well enough.
        has_name, has_examples = names.native_count > 0, examples.native_count > 0
        foreign = ~has_examples * np.where(has_name, _FOREIGN_VOTE * examples.count, 1)
        votes = np.column_stack([examples.native_count**2, has_name, foreign])
        self._votes = votes / votes.sum(axis=1, keepdims=True)
        """The share of each kind of `Evidence` in each type's logit."""
        self._least_logits = np.where(self._votes < 1, [-np.inf, _LEAST_NAME_LOGIT, -np.inf], -np.inf)
        lengths = np.where(has_name | has_examples, 1, _FOREIGN_ALLOWANCE).astype(np.float32)[:, None]
        self.meanings = normalized(names.centres.meaning + 2 * examples.centres.meaning) * lengths
        """One vector for each type, with which the gate compares words."""

        vectors = zip(names.centres, forms.centres, examples.centres, examples.views, strict=True)
        self._vectors = [np.concatenate(of_view).T.copy() for of_view in vectors]
        self._example_starts, self._kinship = examples.starts, np.concatenate([names.kinship, examples.kinship]).T
        self._example_counts = examples.sizes.astype(np.float32)
        has_any = examples.count > 0
        self._nearness_weights = np.stack([2 - has_any, 2 - has_any, has_any, has_any], dtype=np.float32)
        self._of_types = np.column_stack(
            [
                *names.traits,
                *examples.traits,
                *((name * centre).sum(axis=1) for name, centre in zip(names.centres, examples.centres, strict=True)),
                (names.shares * examples.shares).sum(axis=1),
                has_name,
                has_any / np.sqrt(examples.count.clip(1)),
            ]
        ).astype(np.float32)

    def __call__(self, views: Views, events: Floats, surroundings: Integers) -> Doubles:
        """The logit of each word for each taught type."""
        nearest, of_words, of_types = self.features(views, events)
        by_evidence = self._network(np.concatenate([of_words, of_types], axis=2))
        voted = (np.maximum(by_evidence, self._least_logits[nearest]) * self._votes[nearest]).sum(axis=2)
        voted += self._topics(surroundings, nearest)
        logits = np.full((len(events), len(self.types)), LEAST_LOGIT)
        np.put_along_axis(logits, nearest, voted.clip(LEAST_LOGIT), axis=1)
        return logits

    def features(self, views: Views, events: Floats) -> tuple[Integers, Floats, Floats]:
        """The few types that each word is nearest to, and for each what the networks read of the word and the type."""
        count, words = len(self.types), np.arange(len(events))[:, None]
        by_view = [view @ vectors for view, vectors in zip(views, self._vectors, strict=True)]
        # The mean of the views shows whether one and the same example is near in all of them.
        cosines = np.stack([*by_view, sum(by_view) / len(by_view)])
        to_nearest = np.maximum.reduceat(cosines[..., 3 * count :], self._example_starts, axis=2)
        # Its axes are the views, the words, four measures and the types: near the name, its forms, all examples or one.
        measures = np.concatenate([cosines[..., : 3 * count], to_nearest], axis=2).reshape(len(cosines), -1, 4, count)
        # With many examples, nearly any word is close to one. What matters then is how many it is close to.
        density = np.add.reduceat(np.exp(_SOFTNESS * cosines[-1, :, 3 * count :]), self._example_starts, axis=1)
        density = np.log(density / self._example_counts) / _SOFTNESS
        nearness = ((measures[-1] + measures[0] / 4) * self._nearness_weights).sum(axis=1) / 4
        nearest = np.argsort(-nearness, axis=1, kind="stable")[:, :_NEAREST_TYPES]
        best_rival = np.where(self.go_together[nearest], -1, nearness[:, None]).max(axis=2)
        # A clear lead counts the same as having no rival, so a type scores alike whatever else is taught.
        lead = (nearness[words, nearest] - best_rival).clip(-_LARGEST_MARGIN, 0)

        # Where the encoder was trained on much the same type, its own judgement is the best there is.
        shares, nearest_trained = self._space.trained_types(views.meaning)
        as_trained = (shares @ self._kinship).reshape(-1, 2, count)[words, :, nearest] * sigmoid(events)[:, None, None]
        of_words = np.column_stack([events.clip(-10, 10) / 5, nearest_trained])[:, None]
        parts = [
            measures[:, words, :, nearest].reshape(*nearest.shape, -1),
            np.log((as_trained + 0.002) / (1.02 - as_trained.clip(max=1))),
            np.stack([density[words, nearest], lead], axis=2),
            of_words.repeat(nearest.shape[1], axis=1),
        ]
        return nearest, np.concatenate(parts, axis=2, dtype=np.float32), self._of_types[nearest]


def _double_tags(examples: Table, types: Integers) -> Booleans:
    keys, spans = np.unique(examples["key"], return_inverse=True)
    has_type = np.zeros((len(keys), len(types)), np.float32)
    has_type[spans, types.searchsorted(examples["type"])] = 1
    together: Booleans = has_type.T @ has_type + np.eye(len(types)) > 0
    return together
