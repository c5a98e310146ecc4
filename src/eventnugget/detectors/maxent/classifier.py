"""A maximum-entropy classifier over named features."""

import json
import logging
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from eventnugget.detectors.manifest import Files
from eventnugget.detectors.maxent.features import indicator_matrix
from eventnugget.detectors.maxent.settings import MaxentSettings
from eventnugget.detectors.papers.linear import LinearModel
from eventnugget.errors import InputError

log = logging.getLogger(__name__)

_TOLERANCE = 0.1


@dataclass(frozen=True)
class Classifier:
    columns: dict[str, int]
    model: LinearModel

    @classmethod
    def fit(cls, rows: Iterable[list[str]], labels: list[str], settings: MaxentSettings) -> Self:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        seen: dict[str, int] = {}
        matrix = indicator_matrix(rows, lambda name: seen.setdefault(name, len(seen)))
        if len(set(labels)) == 1:
            return cls({}, LinearModel.constant(labels[0], 1))
        kept = np.flatnonzero(matrix.sum(axis=0) >= settings.least_feature_count)
        if not len(kept):
            raise InputError("the training text gives no features; label more documents, or switch FS1 on")
        # scikit-learn's tolerance is for the mean loss, and would stop long before rare features are learnt.
        learner = LogisticRegression(solver="lbfgs", max_iter=settings.iterations, tol=_TOLERANCE / len(labels))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the limit is a setting
            fitted = learner.fit(matrix[:, kept], labels)
        log.info("%d features; L-BFGS took %d of at most %d steps", len(kept), fitted.n_iter_[0], settings.iterations)
        names = list(seen)
        model = LinearModel.from_coefficients(fitted.classes_, fitted.coef_, fitted.intercept_)
        return cls({names[old]: new for new, old in enumerate(kept)}, model)

    def predict(self, rows: Iterable[list[str]]) -> list[tuple[str, float]]:
        return self.model.predict(indicator_matrix(rows, self.columns.get, len(self.model.weights)))

    def files(self, name: str) -> dict[str, bytes]:
        return self.model.files(name) | {f"{name}-features.json": json.dumps(list(self.columns)).encode()}

    @classmethod
    def from_files(cls, files: Files, name: str) -> Self:
        names = json.loads(files[f"{name}-features.json"])
        return cls({feature: column for column, feature in enumerate(names)}, LinearModel.from_files(files, name))
