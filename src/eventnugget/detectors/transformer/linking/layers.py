"""The layers that the linker's networks are written in, once, for NumPy to run and for PyTorch to train.

A network is a small ensemble. Its members lie along the first axis of every weight and hidden state.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

Tensor = Any
"""A NumPy array, or in training a PyTorch tensor."""


class Layers:
    xp: Any = np
    """The array library. Networks use only functions that NumPy and PyTorch spell alike."""

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        self.weights = weights

    def weight(self, name: str, rows: int, width: int, spread: float) -> Tensor:
        """A matrix for each member. Training starts it at random, with this standard deviation."""
        weight = self.weights[name]
        if weight.shape[1:] != (rows, width):
            raise ValueError(f"its linker's weight {name!r} does not fit the settings")
        return weight

    def dropout(self, x: Tensor, share: float) -> Tensor:
        return x

    def standardised(self, name: str, x: Tensor) -> Tensor:
        return (x - self.weights[f"{name}.mean"]) / self.weights[f"{name}.deviation"]

    def linear(self, name: str, x: Tensor, width: int) -> Tensor:
        return x @ self.weight(name, x.shape[-1], width, 0.5 * x.shape[-1] ** -0.5)

    def embedding(self, name: str, ids: Tensor, count: int, width: int) -> Tensor:
        return self.rows(self.weight(name, count, width, 0.02), ids)

    def rows(self, x: Tensor, ids: Tensor) -> Tensor:
        """These rows of each member's matrix."""
        return x.take(ids, axis=1)

    def relu(self, name: str, x: Tensor) -> Tensor:
        """Add a bias, and rectify."""
        return np.maximum(x + self.weight(f"{name}.bias", 1, x.shape[-1], 0), 0)

    def output(self, name: str, x: Tensor) -> Tensor:
        """One logit for each row."""
        return (self.linear(name, x, 1) + self.weight(f"{name}.bias", 1, 1, 0))[..., 0]

    def sigmoid(self, x: Tensor) -> Tensor:
        return 0.5 + 0.5 * self.xp.tanh(0.5 * x)
