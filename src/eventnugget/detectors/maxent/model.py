"""Two maximum-entropy classifiers: one tags each token with a type, and one gives each trigger a realis."""

import json
import logging
import warnings
from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from eventnugget.detectors.manifest import Files, Manifest
from eventnugget.detectors.maxent.features import FeatureExtractor, load_wordnet
from eventnugget.detectors.maxent.settings import MaxentSettings
from eventnugget.detectors.papers import bio
from eventnugget.detectors.papers.linear import LinearModel
from eventnugget.detectors.papers.model import ParsingModel, Prediction, Trigger
from eventnugget.detectors.papers.parsing import Parser, Sentence, load_pipeline
from eventnugget.errors import InputError

log = logging.getLogger(__name__)

_TOLERANCE = 0.1
FEATURES_FILE = "feature-sets.json"


@dataclass(frozen=True)
class Classifier:
    """A maximum-entropy classifier over named features."""

    columns: dict[str, int]
    model: LinearModel

    @classmethod
    def fit(cls, rows: Iterable[list[str]], labels: list[str], settings: MaxentSettings) -> Self:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        seen: dict[str, int] = {}
        matrix = _indicator_matrix(rows, lambda name: seen.setdefault(name, len(seen)))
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
        return self.model.predict(_indicator_matrix(rows, self.columns.get, len(self.model.weights)))

    def files(self, name: str) -> dict[str, bytes]:
        return self.model.files(name) | {f"{name}-features.json": json.dumps(list(self.columns)).encode()}

    @classmethod
    def from_files(cls, files: Files, name: str) -> Self:
        names = json.loads(files[f"{name}-features.json"])
        return cls({feature: column for column, feature in enumerate(names)}, LinearModel.from_files(files, name))


def _indicator_matrix(rows: Iterable[list[str]], column_of: Callable[[str], int | None], width: int = 0) -> csr_array:
    """A 1 for each feature of a row that has a column. With no `width`, the matrix is as wide as it needs."""
    columns, row_ends = array("i"), array("q", [0])
    for names in rows:
        columns.extend(sorted({column for name in names if (column := column_of(name)) is not None}))
        row_ends.append(len(columns))
    shape = (len(row_ends) - 1, width or max(columns, default=0) + 1)
    return csr_array((np.ones(len(columns), np.float32), np.array(columns), np.array(row_ends)), shape)


class MaxentModel(ParsingModel):
    def __init__(self, manifest: Manifest, files: Files, parser: Parser | None = None) -> None:
        super().__init__(manifest, parser or load_pipeline(manifest.settings["pipeline"]))
        self._features = FeatureExtractor(**json.loads(files[FEATURES_FILE]))
        self._tagger = Classifier.from_files(files, "tags")
        self._realis = Classifier.from_files(files, "realis") if manifest.realis else None
        if "FS4" in self._features.sets:
            load_wordnet()

    def predict(self, sentences: list[Sentence]) -> Iterator[Prediction]:
        for sentence in sentences:
            tagged = self._tagger.predict(self._features.of_tokens(sentence, range(len(sentence))))
            for tokens, name in bio.decode([tag for tag, _ in tagged]):
                confidence = fmean(tagged[position][1] for position in tokens)
                yield Prediction(Trigger(sentence, tokens), name, self._realis_of(sentence, tokens), confidence)

    def _realis_of(self, sentence: Sentence, tokens: range) -> str | None:
        return self._realis.predict([self._features.of_trigger(sentence, tokens)])[0][0] if self._realis else None
