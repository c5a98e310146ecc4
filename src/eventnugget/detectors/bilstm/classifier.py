"""The type and realis modules: logistic regression over averaged word vectors (sections 2.2, 4.2 and 4.3)."""

import json
import logging
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from statistics import fmean
from typing import Self

import numpy as np
from numpy.typing import NDArray

from eventnugget.detectors.bilstm.settings import BilstmSettings
from eventnugget.detectors.bilstm.vectors import WordVectors
from eventnugget.detectors.manifest import Files
from eventnugget.detectors.papers.gold import LabelledSentence
from eventnugget.detectors.papers.linear import Floats, LinearModel
from eventnugget.detectors.papers.model import Trigger
from eventnugget.errors import InputError
from eventnugget.scoring import PRF
from eventnugget.system.cores import available_cores

log = logging.getLogger(__name__)

_CONTEXT_TOKENS = 2
_COSTS = (0.01, 0.1, 0.2, 1.0, 2.0)
_FOLDS = 5
_MOST_FITS_AT_ONCE = 4  # LIBLINEAR copies the features for each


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
    """One row for each trigger. Words with no vector are passed over, and a group with no vector at all is zeros."""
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


def train_classifier(
    attribute: str, train: Iterable[LabelledSentence], vectors: WordVectors, settings: BilstmSettings
) -> Classifier | None:
    """Train the module for "type" or "realis" on gold triggers. It is None if no nugget has that attribute."""
    triggers, labels = _instances(attribute, train)
    if not labels:
        return None
    log.info("Training the %s classifier on %d nuggets", attribute, len(labels))
    features, classes = averaged_vectors(triggers, vectors, settings.groups), np.array(labels)
    cost = settings.type_cost if attribute == "type" else settings.realis_cost
    if settings.cross_validate:
        cost = max(_COSTS, key=lambda cost: _cross_validated_accuracy(features, classes, cost, settings.seed))
        log.info("Cross-validation chose C = %g for %s", cost, attribute)
    return Classifier(vectors, list(settings.groups), _fit(features, classes, cost))


def class_averaged_scores(attribute: str, classifier: Classifier, gold: Iterable[LabelledSentence]) -> PRF:
    """Score as the paper's tables 5 and 6 do: each figure is a mean over the classes that gold has."""
    from sklearn.metrics import precision_recall_fscore_support

    triggers, labels = _instances(attribute, gold)
    if not labels:
        return PRF()
    predicted = [label for label, _ in classifier.predict(triggers)]
    *figures, _ = precision_recall_fscore_support(
        labels, predicted, labels=sorted(set(labels)), average="macro", zero_division=0
    )
    return PRF(*(100 * float(figure) for figure in figures))


def _instances(attribute: str, sentences: Iterable[LabelledSentence]) -> tuple[list[Trigger], list[str]]:
    stated = [(tokens, event) for tokens, events in sentences for event in events if getattr(event, attribute)]
    return [Trigger(tokens, event.tokens) for tokens, event in stated], [str(getattr(e, attribute)) for _, e in stated]


def _fit(features: Floats, labels: NDArray[np.str_], cost: float) -> LinearModel:
    from sklearn.linear_model import LogisticRegression  # slow to import, and detection does not need it
    from sklearn.preprocessing import MinMaxScaler

    classes = np.unique(labels)
    if len(classes) == 1:
        return LinearModel.constant(str(classes[0]), features.shape[1])
    scaler = MinMaxScaler((-1, 1)).fit(features)
    scaled = scaler.transform(features).astype(np.float64)

    def against_rest(label: str) -> LogisticRegression:
        return LogisticRegression(solver="liblinear", C=cost, random_state=0).fit(scaled, labels == label)

    with ThreadPoolExecutor(min(available_cores(), _MOST_FITS_AT_ONCE)) as pool:
        fitted = list(pool.map(against_rest, classes[1:] if len(classes) == 2 else classes))
    weights, bias = np.vstack([one.coef_ for one in fitted]), np.hstack([one.intercept_ for one in fitted])
    return LinearModel.from_coefficients(
        classes, weights * scaler.scale_, bias + weights @ scaler.min_, one_against_rest=True
    )


def _cross_validated_accuracy(features: Floats, labels: NDArray[np.str_], cost: float, seed: int) -> float:
    from sklearn.model_selection import KFold

    if len(labels) < _FOLDS:
        raise InputError(f"{len(labels)} nuggets are too few for {_FOLDS} folds; leave out --cross-validate")
    right: list[bool] = []
    for seen, held in KFold(_FOLDS, shuffle=True, random_state=seed).split(features):
        predicted: Sequence[tuple[str, float]] = _fit(features[seen], labels[seen], cost).predict(features[held])
        right += [label == gold for (label, _), gold in zip(predicted, labels[held], strict=True)]
    return fmean(right)
