"""Gradient descent: batches, the schedule, and checkpoints from which the same command can go on."""

import hashlib
import io
import logging
import math
import pickle
import random
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from eventnugget.detectors.transformer.settings import TransformerSettings
from eventnugget.detectors.transformer.training.examples import Example
from eventnugget.detectors.transformer.training.layers import Layer
from eventnugget.detectors.transformer.training.loss import Batch, summed_loss
from eventnugget.detectors.transformer.training.network import Network
from eventnugget.detectors.transformer.training.pruning import Pruner
from eventnugget.system import atomic
from eventnugget.system.unfinished import CHECKPOINTS, SCRATCH

log = logging.getLogger(__name__)

_CHECKPOINT_FORMAT = 2
_LEAST_STEPS = 400
_WARM_UP_SHARE = 0.06
_PRUNE_AFTER_SHARE = 0.2
_EVENTLESS_UNLABELLED_SHARE = 0.25
# The less a part knows at the start, the faster it learns. The first prefix that fits a parameter's name counts.
_RATE_FACTORS = {
    ("arguments.layers.",): 2,
    ("arguments.",): 10,
    ("gate_head.", "label_head.", "type_head.", "type_space."): 5,
    ("",): 1,
}
_FASTEST_RATE = 0.02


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


def _batches(examples: list[Example], tokens: int, rng: random.Random) -> list[Batch]:
    """Windows of about the same length go together, so that little is padding."""
    examples.sort(key=lambda example: len(example.window.tokens) + 4 * rng.random())
    batches: list[list[Example]] = [[]]
    for example in examples:
        if batches[-1] and (len(batches[-1]) + 1) * len(example.window.tokens) > tokens:
            batches.append([])
        batches[-1].append(example)
    return rng.sample(batches, len(batches))


class Fitter:
    def __init__(self, network: Network, settings: TransformerSettings, steps: int) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        rate = settings.learning_rate
        assert rate
        self.network = network.to(self.device).train()
        self._batch_tokens = settings.batch_pieces
        rest, groups = {name: p for name, p in network.named_parameters() if p.requires_grad}, []
        for prefixes, factor in _RATE_FACTORS.items():
            parameters = [rest.pop(name) for name in list(rest) if name.startswith(prefixes)]
            groups.append({"params": parameters, "lr": max(rate, min(factor * rate, _FASTEST_RATE))})
        self._optimizer = torch.optim.AdamW(groups, weight_decay=0.01, fused=True)
        warm_up = max(1.0, _WARM_UP_SHARE * steps)
        self._schedule = torch.optim.lr_scheduler.LambdaLR(
            self._optimizer, lambda step: min((step + 1) / warm_up, (steps - step) / max(1, steps - warm_up))
        )
        layers = [m for m in network.modules() if isinstance(m, Layer) and m.o_proj.weight.requires_grad]
        self._pruner = Pruner(layers, self._optimizer)
        self._share_kept = settings.share_kept
        self._pruning_step = math.ceil(_PRUNE_AFTER_SHARE * steps) if settings.share_kept < 1 else 0
        self.steps_taken = 0

    @property
    def has_final_shape(self) -> bool:
        return self.steps_taken >= self._pruning_step

    def weights(self) -> dict[str, Tensor]:
        """A copy of all that training changes."""
        return {name: p.detach().clone() for name, p in self.network.named_parameters() if p.requires_grad}

    def state(self) -> dict[str, Any]:
        return {
            "steps": self.steps_taken,
            "network": self.weights(),
            "optimizer": self._optimizer.state_dict(),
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
        self._optimizer.load_state_dict(state["optimizer"])
        self._schedule.load_state_dict(state["schedule"])
        torch.set_rng_state(state["rng"])

    def step(self, batch: Batch) -> None:
        (summed_loss(self.network, batch) / self._batch_tokens).backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
        # The earliest gradients say more about the untrained heads than about the encoder.
        if self._pruning_step // 2 <= self.steps_taken < self._pruning_step:
            self._pruner.observe_gradients()
        self._optimizer.step()
        self._optimizer.zero_grad()
        self._schedule.step()
        self.steps_taken += 1
        if self.steps_taken == self._pruning_step:
            self._pruner.prune(self._share_kept)


class Checkpoint:
    def __init__(self, folder: Path, identity: Iterable[bytes]) -> None:
        """`identity` is all that the run's result depends on. It names the file, so no other run's state is touched."""
        digest = hashlib.sha256(b"%d" % _CHECKPOINT_FORMAT)
        for part in identity:
            digest.update(part)
        self._path = folder / CHECKPOINTS.replace("*", digest.hexdigest()[:32])

    def load(self) -> dict[str, Any] | None:
        if not self._path.exists():
            if any(self._path.parent.glob(CHECKPOINTS)):
                log.warning(
                    "The unfinished run in %s had another network, or other data or settings; starting afresh",
                    self._path.parent,
                )
            return None
        try:
            state: dict[str, Any] = torch.load(self._path, map_location="cpu", weights_only=True)
        except (RuntimeError, OSError, EOFError, pickle.UnpicklingError):
            log.warning("%s is damaged; starting afresh", self._path)
            return None
        return state

    def save(self, state: dict[str, Any]) -> None:
        content = io.BytesIO()  # written by PyTorch itself, a full disk would be a RuntimeError
        torch.save(state, content)
        with atomic.replacing(self._path, self._path.with_name(SCRATCH)) as draft:
            draft.write_bytes(content.getbuffer())

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
