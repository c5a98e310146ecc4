"""Choosing the epoch, the threshold and the precision of the weights, on dev."""

import logging
from dataclasses import replace
from typing import Any

import torch

from eventnugget.detectors.manifest import Files, Manifest
from eventnugget.detectors.model import TrainingJob
from eventnugget.detectors.transformer.model import GRAPH_FILE, TOKENIZER_FILE, TransformerModel
from eventnugget.detectors.transformer.training.export import export
from eventnugget.detectors.transformer.training.network import Network
from eventnugget.detectors.tuning import best_threshold, noise, quality
from eventnugget.scoring import Scores

log = logging.getLogger(__name__)

_MOST_POINTS_LOST_TO_INT8 = 0.5


class Selector:
    def __init__(self, untuned: Manifest, tokenizer: str, job: TrainingJob) -> None:
        self._untuned, self._tokenizer, self._dev = untuned, tokenizer.encode(), job.dev
        self._job = job
        self._best: dict[str, Any] = {"quality": -1.0, "peak": -1.0}

    @property
    def best_quality(self) -> float:
        return float(self._best["quality"])

    def consider(self, network: Network, epoch: int) -> None:
        """Epochs are compared in float, because int8 can ruin some encoders and would then hide the best one."""
        graph = export(network, int8=False)
        threshold, scores = self._tuned(graph)
        f1 = ", ".join(f"{name} {scores.micro[name].f1 or 0:.1f}" for name in scores.combinations)
        log.info("Epoch %d: dev F1 at threshold %.2f: %s", epoch, threshold, f1)
        # Later epochs are usually better, so an earlier one stays only if it clearly is.
        peak = max(self._best["peak"], quality(scores))
        if quality(scores) >= peak - (2 * noise(self._dev) if quality(scores) else 0):
            self._best = {
                "peak": peak,
                "epoch": epoch,
                "quality": quality(scores),
                "threshold": threshold,
                "scores": scores.to_json(),
                "float": graph,
                "int8": export(network, int8=True),
            }

    def best_model(self) -> tuple[Manifest, Files]:
        best = self._best
        threshold, scores = self._tuned(best["int8"])
        weights, figures, lost = "int8", scores.to_json(), best["quality"] - quality(scores)
        if lost > _MOST_POINTS_LOST_TO_INT8:
            log.info("int8 would cost %.1f points on dev, so the model keeps float weights: larger and slower", lost)
            weights, figures, threshold = "float", best["scores"], best["threshold"]
        training = self._untuned.training | {"chosen_epoch": best["epoch"], "weights": weights}
        manifest = replace(self._untuned, threshold=threshold, training=training, dev_scores=figures)
        return manifest, self._files(best[weights])

    def state(self) -> dict[str, Any]:
        # PyTorch's safe loader takes tensors of any size, but long byte strings only as slow text.
        return {key: _as_tensor(value) if isinstance(value, bytes) else value for key, value in self._best.items()}

    def restore(self, state: dict[str, Any]) -> None:
        self._best = {key: value.numpy().tobytes() if torch.is_tensor(value) else value for key, value in state.items()}

    def _tuned(self, graph: bytes) -> tuple[float, Scores]:
        return best_threshold(TransformerModel(self._untuned, self._files(graph)), self._job)

    def _files(self, graph: bytes) -> Files:
        return {GRAPH_FILE: graph, TOKENIZER_FILE: self._tokenizer}


def _as_tensor(content: bytes) -> torch.Tensor:
    return torch.frombuffer(bytearray(content), dtype=torch.uint8)
