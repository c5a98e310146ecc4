"""Gradient descent: batches, the loss and the schedule."""

import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from eventnugget.detectors.transformer.settings import TransformerSettings
from eventnugget.detectors.transformer.training.examples import Example
from eventnugget.detectors.transformer.training.layers import Layer
from eventnugget.detectors.transformer.training.network import GATE_LOGIT, Network
from eventnugget.detectors.transformer.training.pruning import Pruner

Batch = list[Example]

_LEAST_STEPS = 400
_WARM_UP_SHARE = 0.06
_PRUNE_AFTER_SHARE = 0.2
_HEAD_RATE_FACTOR = 5
_EVENTLESS_UNLABELLED_SHARE = 0.25


def plan_epochs(
    labelled: Sequence[Example], unlabelled: Sequence[Example], settings: TransformerSettings, usual_count: int
) -> list[list[Batch]]:
    """The batches of each epoch: all labelled windows, and as many unlabelled ones, taken in turn."""
    rng = random.Random(settings.seed)
    # Windows where the teacher sees nothing teach little for their cost.
    pool = [e for e in unlabelled if e.expected_events > 0.2 or rng.random() < _EVENTLESS_UNLABELLED_SHARE]
    rng.shuffle(pool)
    share = min(len(pool), len(labelled))

    def epoch(number: int) -> list[Batch]:
        extra = [pool[(number * share + i) % len(pool)] for i in range(share)]
        return _batches([*labelled, *extra], settings.batch_pieces, rng)

    first = epoch(0)
    count = settings.epochs or max(usual_count, math.ceil(_LEAST_STEPS / len(first)))
    return [first, *map(epoch, range(1, count))]


def _batches(examples: list[Example], pieces: int, rng: random.Random) -> list[Batch]:
    """Windows of about the same length go together, so that little is padding."""
    examples.sort(key=lambda example: len(example.window.pieces) + 4 * rng.random())
    batches: list[Batch] = [[]]
    for example in examples:
        if batches[-1] and (len(batches[-1]) + 1) * len(example.window.pieces) > pieces:
            batches.append([])
        batches[-1].append(example)
    rng.shuffle(batches)
    return batches


class Fitter:
    def __init__(self, network: Network, settings: TransformerSettings, steps: int) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        assert settings.learning_rate
        self.network = network.to(self.device).train()
        self._batch_pieces = settings.batch_pieces
        heads = set(network.head_parameters())
        encoder = [p for p in network.parameters() if p.requires_grad and p not in heads]
        groups: list[dict[str, Any]] = [
            {"params": encoder},
            {"params": network.head_parameters(), "lr": _HEAD_RATE_FACTOR * settings.learning_rate},
        ]
        self._optimiser = torch.optim.AdamW(groups, lr=settings.learning_rate, weight_decay=0.01, fused=True)
        warm_up = max(1.0, _WARM_UP_SHARE * steps)
        self._schedule = torch.optim.lr_scheduler.LambdaLR(
            self._optimiser, lambda step: min((step + 1) / warm_up, (steps - step) / max(1, steps - warm_up))
        )
        layers = [m for m in network.modules() if isinstance(m, Layer) and m.mix.weight.requires_grad]
        self._pruner = Pruner(layers, self._optimiser)
        self._share_kept = settings.share_kept
        self._pruning_step = math.ceil(_PRUNE_AFTER_SHARE * steps) if settings.share_kept < 1 else 0
        self.steps_taken = 0

    @property
    def has_final_shape(self) -> bool:
        return self.steps_taken >= self._pruning_step

    def state(self) -> dict[str, Any]:
        frozen = {name for name, parameter in self.network.named_parameters() if not parameter.requires_grad}
        return {
            "steps": self.steps_taken,
            "network": {name: weight for name, weight in self.network.state_dict().items() if name not in frozen},
            "optimiser": self._optimiser.state_dict(),
            "schedule": self._schedule.state_dict(),
            "ranks": self._pruner.ranks,
            "rng": torch.get_rng_state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.steps_taken = state["steps"]
        for own, stored in zip(self._pruner.ranks, state["ranks"], strict=True):
            own.copy_(stored)
        if self._pruning_step and self.has_final_shape:
            self._pruner.prune(self._share_kept)
        self.network.load_state_dict(state["network"], strict=False)
        self._optimiser.load_state_dict(state["optimiser"])
        self._schedule.load_state_dict(state["schedule"])
        torch.set_rng_state(state["rng"])

    def step(self, batch: Batch) -> None:
        self._loss(batch).backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
        # The earliest gradients say more about the untrained heads than about the encoder.
        if self._pruning_step // 2 <= self.steps_taken < self._pruning_step:
            self._pruner.observe_gradients()
        self._optimiser.step()
        self._optimiser.zero_grad()
        self._schedule.step()
        self.steps_taken += 1
        if self.steps_taken == self._pruning_step:
            self._pruner.prune(self._share_kept)

    def _loss(self, batch: Batch) -> Tensor:
        pieces, present, is_word, targets = self._tensors(batch)
        event = 1 - targets[..., 0]
        gates = torch.where(is_word, GATE_LOGIT, torch.inf)
        gates[event > 0.1] = -torch.inf  # the upper layers learn from triggers that the gate still misses
        gates[:, 0] = -torch.inf
        output = self.network(pieces, present, gates)
        groups = self.network.scheme.groups
        log_probabilities = torch.cat([output.logits[:, group].log_softmax(dim=1) for group in groups], dim=1)
        labels = -(targets[output.kept] * log_probabilities)[is_word[output.kept]].sum()
        gate = functional.binary_cross_entropy_with_logits(output.gate_logits[is_word], event[is_word], reduction="sum")
        loss: Tensor = (labels + 0.5 * gate) / self._batch_pieces
        return loss

    def _tensors(self, batch: Batch) -> list[Tensor]:
        shape = (len(batch), max(len(example.window.pieces) for example in batch))
        pieces, present, is_word = np.zeros(shape, np.int64), np.zeros(shape, bool), np.zeros(shape, bool)
        targets = np.zeros((*shape, self.network.scheme.width), np.float32)
        targets[..., 0] = 1
        for row, example in enumerate(batch):
            window = example.window
            pieces[row, : len(window.pieces)] = window.pieces
            present[row, : len(window.pieces)] = True
            is_word[row, window.word_pieces] = True
            targets[row, window.word_pieces[example.words]] = example.rows
        is_word[:, 0] = False
        return [torch.from_numpy(array).to(self.device) for array in (pieces, present, is_word, targets)]
