"""The type and realis modules: logistic regression over averaged word vectors (sections 2.2, 4.2 and 4.3)."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from eventnugget.detectors.bilstm.vectors import WordVectors
from eventnugget.detectors.manifest import Files
from eventnugget.detectors.papers.linear import Floats, LinearModel
from eventnugget.detectors.papers.model import Trigger

_CONTEXT_TOKENS = 2


@dataclass(frozen=True)
class Classifier:
    vectors: WordVectors
    groups: list[str]
    model: LinearModel
    """The scaling of the features is folded into its weights."""

    def predict(self, triggers: Sequence[Trigger]) -> list[tuple[str, float]]:
        return self.model.predict(averaged_vectors(triggers, self.vectors, self.groups))

    def files(self, name: str) -> dict[str, bytes]:
        return self.model.files(name) | {f"{name}-groups.json": json.dumps(self.groups).encode()}

    @classmethod
    def from_files(cls, files: Files, name: str, vectors: WordVectors) -> Self:
        return cls(vectors, json.loads(files[f"{name}-groups.json"]), LinearModel.from_files(files, name))


def averaged_vectors(triggers: Sequence[Trigger], vectors: WordVectors, groups: Sequence[str]) -> Floats:
    """A row a trigger. Words with no vector are passed over, and a group with no vector at all is zeros."""
    size = len(vectors.centroid)
    features = np.zeros((len(triggers), len(groups), size), np.float32)
    for number, trigger in enumerate(triggers):
        members = group_members(trigger)
        for column, group in enumerate(groups):
            found = (vectors.row(trigger.sentence[position].text) for position in members[group])
            if rows := [row for row in found if row is not None]:
                features[number, column] = vectors.table[rows].mean(axis=0, dtype=np.float32)
    return features.reshape(len(triggers), len(groups) * size)


def group_members(trigger: Trigger) -> dict[str, Iterable[int]]:
    sentence, own = trigger
    near = range(max(0, own.start - _CONTEXT_TOKENS), min(len(sentence), own.stop + _CONTEXT_TOKENS))
    dependents = [position for position, token in enumerate(sentence) if token.head in own and position not in own]
    governors = sorted({sentence[position].head for position in own}.difference(own))
    return {
        "trigger": own,
        "sentence": range(len(sentence)),
        "window": [position for position in near if position not in own],
        "dependents": dependents,
        "governors": governors,
        "linked": dependents + governors,
    }
