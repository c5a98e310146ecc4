"""Fitting a network that is written in `Layers`, with PyTorch."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from eventnugget.detectors.transformer.linking.layers import Layers, Tensor
from eventnugget.detectors.transformer.linking.words import Floats

Inputs = TypeVar("Inputs", bound=tuple[Tensor, ...])

_EPOCHS = 12
_LEAST_STEPS = 80
_LEARNING_RATE = 0.01
_WARM_UP = 0.05
_WEIGHT_DECAY = 0.2
_CASES_TO_STANDARDISE = 300


class TrainedLayers(Layers):
    """Layers that make each weight when the network first asks for it."""

    xp = torch

    def __init__(self, members: int, seed: int) -> None:
        self._members = members
        self.weights: dict[str, Tensor] = {}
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
    loss: Callable[[Layers, Inputs, Tensor], Tensor],
    cases: Sequence[tuple[Inputs, NDArray[Any]]],
    pointers: Mapping[str, str],
    *,
    members: int,
    batch_size: int,
    seed: int,
) -> dict[str, Floats]:
    """The weights that minimise a loss over cases, each a network's inputs and their labels.

    A batch has about `batch_size` labels. `pointers` names each input that holds row numbers, and whose rows they are.
    """
    layers, rng = TrainedLayers(members, seed), np.random.default_rng(seed)
    cases = [cases[number] for number in rng.permutation(len(cases))]
    groups: defaultdict[int, list[tuple[Inputs, NDArray[Any]]]] = defaultdict(list)
    for case, total in zip(cases, accumulate(len(labels) for _, labels in cases), strict=True):
        groups[total // batch_size].append(case)
    batches = [_batch(group, pointers) for group in groups.values()]

    loss(layers, *_batch(cases[:_CASES_TO_STANDARDISE], pointers))  # the first call makes the weights
    learnt = [weight for weight in layers.weights.values() if weight.requires_grad]
    optimiser = torch.optim.AdamW(learnt, weight_decay=_WEIGHT_DECAY, fused=True)
    order = np.concatenate([rng.permutation(len(batches)) for _ in range(max(_EPOCHS, _LEAST_STEPS // len(batches)))])
    for step, number in enumerate(order, 1):
        done = step / len(order)
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(done / _WARM_UP, 1 - done)
        optimiser.zero_grad()
        loss(layers, *batches[number]).backward()
        optimiser.step()
    return {name: weight.detach().numpy() for name, weight in layers.weights.items()}


def _batch(cases: Sequence[tuple[Inputs, NDArray[Any]]], pointers: Mapping[str, str]) -> tuple[Inputs, Tensor]:
    inputs, labels = zip(*cases, strict=True)
    fields = {name: [getattr(one, name) for one in inputs] for name in inputs[0]._fields}
    for name, target in pointers.items():
        offsets = accumulate(map(len, fields[target]), initial=0)
        arrays = [np.where(rows < 0, -1, rows + offset) for rows, offset in zip(fields[name], offsets, strict=False)]
        if arrays[0].ndim == 2:
            width = max(rows.shape[1] for rows in arrays)
            arrays = [np.pad(rows, [(0, 0), (0, width - rows.shape[1])], constant_values=-1) for rows in arrays]
        fields[name] = arrays
    joined = (torch.from_numpy(np.concatenate(arrays)) for arrays in fields.values())
    return type(inputs[0])(*joined), torch.from_numpy(np.concatenate(labels))
