"""The network in PyTorch. `export.py` writes the same computation as ONNX.

Few words are triggers, and the lower layers are enough to rule out most of the others. So a gate above
the lower layers picks candidates, and the upper layers update those alone, still attending to every piece.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from eventnugget.detectors.transformer.labels import LabelScheme
from eventnugget.detectors.transformer.settings import TransformerSettings
from eventnugget.detectors.transformer.training.base import Base
from eventnugget.detectors.transformer.training.layers import BertLayer, RotaryLayer, Weights, norm, optional_norm

GATE_LOGIT = math.log(0.01 / 0.99)
_EVENT_PRIOR_LOGIT = math.log(0.04 / 0.96)


@dataclass(frozen=True)
class Output:
    gate_logits: Tensor
    """(windows, pieces)"""
    kept: Tensor
    """(windows, pieces), true for candidates."""
    logits: Tensor
    """(candidates, columns of the label scheme)"""


class Network(nn.Module):
    membership: Tensor

    def __init__(self, base: Base, scheme: LabelScheme, settings: TransformerSettings) -> None:
        """`settings` must be `suited_to` the base."""
        super().__init__()
        weights, self.scheme = base.weights, scheme
        # Frozen word embeddings keep words that training never saw close to their trained neighbours.
        count, self.width = weights["pieces.weight"].shape
        self.pieces = nn.Embedding(count, self.width, _weight=weights["pieces.weight"], _freeze=True)
        is_rotary = "positions" not in weights
        self.positions = None if is_rotary else nn.Parameter(weights["positions"][: settings.window].clone())
        self.embedding_norm = norm(weights, "embedding_norm", base.epsilon)
        self.last_norm = optional_norm(weights, "last_norm", base.epsilon)
        self.dropout = nn.Dropout(settings.dropout)

        kind = RotaryLayer if is_rotary else BertLayer
        layers = [kind(layer, base.head_width, base.epsilon, settings.dropout) for layer in base.layers]
        full = settings.full_layers
        self.lower, self.upper = nn.ModuleList(layers[:full]), nn.ModuleList(layers[full:])
        if settings.frozen_layers:
            for frozen in (self.positions, self.embedding_norm, *layers[: settings.frozen_layers]):
                if frozen is not None:
                    frozen.requires_grad_(False)

        self.gate_head = nn.Linear(self.width, 1)
        self.label_head = nn.Linear(self.width, scheme.width)
        # A set of types also draws on weights for each type in it, so a rare double tag is not learnt alone.
        self.type_head = nn.Linear(self.width, len(scheme.types), bias=False)
        membership = torch.zeros(scheme.width, len(scheme.types))
        membership[scheme.tags] = torch.from_numpy(scheme.membership)
        self.register_buffer("membership", membership)
        with torch.no_grad():
            for parameter in self.head_parameters():
                parameter.mul_(0.1)
            self.gate_head.bias.fill_(_EVENT_PRIOR_LOGIT)
            self.label_head.bias[0] = math.log(len(scheme.type_sets))
            if base.scheme:
                self._inherit_heads(weights, base.scheme)

    def _inherit_heads(self, weights: Weights, old: LabelScheme) -> None:
        """Keep what the base knows of the labels that this corpus has too."""
        inherited = {name: column for column, name in enumerate(old.column_names())}
        shares_types = not set(old.type_sets).isdisjoint(self.scheme.type_sets)
        for kind in ("weight", "bias"):
            for column, name in enumerate(self.scheme.column_names()):
                if name in inherited and (column or shares_types):  # with other types, "no event" means something else
                    self.label_head.get_parameter(kind)[column] = weights[f"label_head.{kind}"][inherited[name]]
            if shares_types:
                self.gate_head.get_parameter(kind).copy_(weights[f"gate_head.{kind}"])

    def head_parameters(self) -> list[nn.Parameter]:
        return [p for head in (self.gate_head, self.label_head, self.type_head) for p in head.parameters()]

    def label_weight(self) -> Tensor:
        weight: Tensor = self.label_head.weight + self.membership @ self.type_head.weight
        return weight

    def forward(self, pieces: Tensor, present: Tensor, gates: Tensor) -> Output:
        """A piece becomes a candidate if its gate logit is above its value in `gates`."""
        positions = 0 if self.positions is None else self.positions[: pieces.shape[1]]
        states = self.dropout(self.embedding_norm(self.pieces(pieces) + positions))
        for layer in self.lower:
            states = layer(states, present, present)
        gate_logits = self.gate_head(self.last_norm(states)).squeeze(-1)
        kept = gate_logits > gates
        for layer in self.upper:
            states = layer(states, present, kept)
        logits = functional.linear(
            self.dropout(self.last_norm(states[kept])), self.label_weight(), self.label_head.bias
        )
        return Output(gate_logits, kept, logits)
