"""Fitting a network that is written in `Layers`, with PyTorch."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch

from eventnugget.detectors.transformer.linking.layers import Layers, Tensor
from eventnugget.detectors.transformer.linking.words import Floats

Batch = TypeVar("Batch")

_LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.1
_LEAST_STEPS = 120


class TrainedLayers(Layers):
    """Layers that make each weight when the network first asks for it."""

    xp = torch

    def __init__(self, members: int, seed: int) -> None:
        self.weights: dict[str, Tensor] = {}
        self._members = members
        self._generator = torch.Generator().manual_seed(seed)
        self._rng = np.random.default_rng(seed)

    def weight(self, name: str, rows: int, width: int, spread: float) -> Tensor:
        if name not in self.weights:
            start = spread * torch.randn(self._members, rows, width, generator=self._generator)
            self.weights[name] = start.requires_grad_()
        return self.weights[name]

    def dropout(self, x: Tensor, share: float) -> Tensor:
        # Random bytes are several times faster to draw than PyTorch's own masks.
        kept = np.frombuffer(self._rng.bytes(x.numel()), np.uint8) >= 256 * share
        return x * torch.from_numpy(kept * np.float32(1 / (1 - share))).reshape(x.shape)

    def standardised(self, name: str, x: Tensor) -> Tensor:
        if f"{name}.mean" not in self.weights:
            deviation = x.std(0, correction=0)
            self.weights[f"{name}.mean"] = x.mean(0)
            # A feature that hardly varies here must not be blown up where it does.
            self.weights[f"{name}.deviation"] = deviation + 0.2 * deviation.mean() + 0.01
        return super().standardised(name, x)

    def rows(self, x: Tensor, ids: Tensor) -> Tensor:
        return x.index_select(1, ids.reshape(-1)).reshape(len(x), *ids.shape, *x.shape[2:])

    def relu(self, name: str, x: Tensor) -> Tensor:
        return torch.relu(x + self.weight(f"{name}.bias", 1, x.shape[-1], 0))


def fit(
    loss: Callable[[Layers, Batch], Tensor],
    sample: Batch,
    batches: Sequence[Batch],
    *,
    members: int,
    epochs: int,
    seed: int,
) -> dict[str, Floats]:
    """The weights that minimise a loss. Features are standardised as they are spread in `sample`."""
    layers, rng = TrainedLayers(members, seed), np.random.default_rng(seed)
    loss(layers, sample)
    learnt = [weight for weight in layers.weights.values() if weight.requires_grad]
    optimiser = torch.optim.AdamW(learnt, weight_decay=_WEIGHT_DECAY, fused=True)
    order = np.concatenate([rng.permutation(len(batches)) for _ in range(max(epochs, _LEAST_STEPS // len(batches)))])
    for step, number in enumerate(order):
        done = (step + 1) / len(order)
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(20 * done, 1 - done)
        optimiser.zero_grad()
        loss(layers, batches[number]).backward()
        optimiser.step()
    return {name: weight.detach().numpy() for name, weight in layers.weights.items()}
