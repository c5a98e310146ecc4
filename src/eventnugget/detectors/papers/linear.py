"""A fitted logistic regression as plain arrays, because scikit-learn can save one only as a pickle."""

import json
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from scipy.special import log_expit, softmax

from eventnugget.detectors.manifest import Files

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class LinearModel:
    classes: list[str]
    weights: Floats
    """It has a row for each feature and a column for each class."""
    bias: Floats
    one_against_rest: bool = False
    """Whether each class was fitted against the rest, as LIBLINEAR does. Otherwise the model is multinomial."""

    @classmethod
    def constant(cls, label: str, features: int) -> Self:
        """A model that always gives one class, since scikit-learn refuses training data with only one."""
        return cls([label], np.zeros((features, 1), np.float32), np.zeros(1, np.float32))

    @classmethod
    def from_coefficients(cls, classes: Any, weights: Any, bias: Any, *, one_against_rest: bool = False) -> Self:
        """Convert scikit-learn's layout, which has a row for each class, but only one row for two classes."""
        if len(classes) == 2:
            weights, bias = np.vstack([-weights, weights]) / 2, np.hstack([-bias, bias]) / 2
        columns = np.ascontiguousarray(weights.T, np.float32)
        return cls(list(map(str, classes)), columns, bias.astype(np.float32), one_against_rest and len(classes) > 2)

    def predict(self, features: Any) -> list[tuple[str, float]]:
        """The best class of each row of a dense or sparse matrix, and its probability."""
        margins = features @ self.weights + self.bias
        probabilities = softmax(log_expit(margins) if self.one_against_rest else margins, axis=1)
        return [(self.classes[row.argmax()], float(row.max())) for row in probabilities]

    def files(self, name: str) -> dict[str, bytes]:
        return {
            f"{name}.json": json.dumps({"classes": self.classes, "one_against_rest": self.one_against_rest}).encode(),
            f"{name}.safetensors": safetensors.numpy.save({"weights": self.weights, "bias": self.bias}),
        }

    @classmethod
    def from_files(cls, files: Files, name: str) -> Self:
        arrays = safetensors.numpy.load(files[f"{name}.safetensors"])
        return cls(weights=arrays["weights"], bias=arrays["bias"], **json.loads(files[f"{name}.json"]))
