"""Gradient descent: the schedule, and checkpoints from which the same command can go on."""

import hashlib
import io
import logging
import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from eventnugget.detectors.transformer.settings import TransformerSettings
from eventnugget.detectors.transformer.training.bases import training_device
from eventnugget.detectors.transformer.training.batches import Batch
from eventnugget.detectors.transformer.training.examples import Example
from eventnugget.detectors.transformer.training.loss import summed_loss
from eventnugget.detectors.transformer.training.network import Network
from eventnugget.detectors.transformer.training.pruning import Pruner
from eventnugget.system import atomic
from eventnugget.system.unfinished import CHECKPOINTS, SCRATCH

log = logging.getLogger(__name__)

_CHECKPOINT_FORMAT = 2
_WARM_UP_SHARE = 0.06
# Pruning goes in rounds between these shares of the steps, so that the network can recover from each.
_PRUNING_STARTS, _PRUNING_ENDS, _PRUNING_ROUNDS = 0.08, 0.4, 8
# The less a part knows at the start, the faster it learns: a factor on the encoder's rate, and a least rate.
# The first prefix that fits a parameter's name counts.
_RATES = {
    ("arguments.layers.",): (1.5, 0.0),
    ("arguments.",): (4, 2e-3),
    ("gate_head.", "label_head.", "type_head.", "type_space.", "pairs."): (4, 1e-3),
    ("",): (1, 0.0),
}


@contextmanager
def fast_arithmetic(device: torch.device) -> Iterator[None]:
    """Half precision on a GPU that has it. cuDNN's attention is left out, as it compiles anew for each shape."""
    if device.type != "cuda":
        yield
        return
    has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    attention = sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])
    with torch.autocast("cuda", torch.bfloat16, enabled=has_bfloat16), attention:
        yield


class Fitter:
    def __init__(self, network: Network, settings: TransformerSettings, steps: int) -> None:
        self.device = training_device()
        assert settings.learning_rate
        self.network = network.to(self.device).train()
        self._settings, self.steps, self.steps_taken = settings, steps, 0
        rest, groups = {name: p for name, p in network.named_parameters() if p.requires_grad}, []
        for prefixes, (factor, least) in _RATES.items():
            parameters = [rest.pop(name) for name in list(rest) if name.startswith(prefixes)]
            groups.append({"params": parameters, "peak": max(factor * settings.learning_rate, least)})
        self._optimizer = torch.optim.AdamW(groups, weight_decay=0.01, fused=True)
        self._pruner = Pruner(network, self._optimizer)
        self._rounds_done = 0

    @property
    def has_final_shape(self) -> bool:
        return self._settings.share_kept == 1 or self._rounds_done == _PRUNING_ROUNDS

    def weights(self) -> dict[str, Tensor]:
        """A copy of all that training changes."""
        return {name: p.detach().clone() for name, p in self.network.named_parameters() if p.requires_grad}

    def state(self) -> dict[str, Any]:
        return {
            "steps": self.steps_taken,
            "network": self.weights(),
            "optimizer": self._optimizer.state_dict(),
            "ranks": self._pruner.ranks,
            "rng": torch.get_rng_state(),
            "cuda_rng": torch.cuda.get_rng_state_all(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.steps_taken = state["steps"]
        self._prune_if_due()  # only for the shapes, as the weights are replaced
        for own, stored in zip(self._pruner.ranks, state["ranks"], strict=True):
            own.copy_(stored)
        self.network.load_state_dict(state["network"], strict=False)
        self._optimizer.load_state_dict(state["optimizer"])
        torch.set_rng_state(state["rng"])
        torch.cuda.set_rng_state_all(state["cuda_rng"][: torch.cuda.device_count()])

    def step(self, batch: Batch) -> None:
        with fast_arithmetic(self.device):
            loss = summed_loss(self.network, Example.joined(batch)) / self._settings.batch_pieces
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
        # The earliest gradients say more about the untrained heads than about the encoder.
        if not self.has_final_shape and self.steps_taken >= _PRUNING_STARTS * self.steps:
            self._pruner.observe_gradients()
        warm_up = max(1.0, _WARM_UP_SHARE * self.steps)
        share = min((self.steps_taken + 1) / warm_up, (self.steps - self.steps_taken) / max(1, self.steps - warm_up))
        for group in self._optimizer.param_groups:
            group["lr"] = share * group["peak"]
        self._optimizer.step()
        self._optimizer.zero_grad()
        self.steps_taken += 1
        self._prune_if_due()

    def _prune_if_due(self) -> None:
        progress = (self.steps_taken / self.steps - _PRUNING_STARTS) / (_PRUNING_ENDS - _PRUNING_STARTS)
        rounds = min(int(progress * _PRUNING_ROUNDS), _PRUNING_ROUNDS)
        if not self.has_final_shape and rounds > self._rounds_done:
            self._pruner.prune(self._settings.share_kept, rounds / _PRUNING_ROUNDS)
            self._rounds_done = rounds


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
