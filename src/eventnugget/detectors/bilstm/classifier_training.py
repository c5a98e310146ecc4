"""Training and evaluating the type and realis modules, on gold triggers."""

import logging
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import KFold
from sklearn.preprocessing import MinMaxScaler

from eventnugget.detectors.bilstm.classifier import Classifier, averaged_vectors
from eventnugget.detectors.bilstm.settings import BilstmSettings
from eventnugget.detectors.bilstm.vectors import WordVectors
from eventnugget.detectors.papers.gold import LabelledSentence
from eventnugget.detectors.papers.linear import Floats, LinearModel
from eventnugget.detectors.papers.model import Trigger
from eventnugget.errors import InputError
from eventnugget.scoring import PRF
from eventnugget.system.cores import available_cores

log = logging.getLogger(__name__)

_COSTS = (0.01, 0.1, 0.2, 1.0, 2.0)
_FOLDS = 5
_MOST_FITS_AT_ONCE = 4  # LIBLINEAR copies the features for each


def train_classifier(
    attribute: str, train: Iterable[LabelledSentence], vectors: WordVectors, settings: BilstmSettings
) -> Classifier | None:
    """The module for "type" or "realis"; None if no nugget has that attribute."""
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
    """The paper's tables 5 and 6: each figure is a mean over the classes that gold has."""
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
    if len(labels) < _FOLDS:
        raise InputError(f"{len(labels)} nuggets are too few for {_FOLDS} folds; leave out --cross-validate")
    right: list[bool] = []
    for seen, held in KFold(_FOLDS, shuffle=True, random_state=seed).split(features):
        predicted: Sequence[tuple[str, float]] = _fit(features[seen], labels[seen], cost).predict(features[held])
        right += [label == gold for (label, _), gold in zip(predicted, labels[held], strict=True)]
    return fmean(right)
