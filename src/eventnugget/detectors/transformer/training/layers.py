"""Encoder layers that can update some of the pieces and leave the rest."""

from collections.abc import Mapping
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

Weights = Mapping[str, Tensor]
Filled = TypeVar("Filled", nn.Linear, nn.LayerNorm)


def linear(weights: Weights, name: str) -> nn.Linear:
    outputs, inputs = weights[f"{name}.weight"].shape
    return _filled(nn.Linear(inputs, outputs, device="meta"), weights, name)


def norm(weights: Weights, name: str, epsilon: float) -> nn.LayerNorm:
    return _filled(nn.LayerNorm(len(weights[f"{name}.weight"]), epsilon, device="meta"), weights, name)


def optional_norm(weights: Weights, name: str, epsilon: float) -> nn.LayerNorm | nn.Identity:
    return norm(weights, name, epsilon) if f"{name}.weight" in weights else nn.Identity()


def _filled(module: Filled, weights: Weights, name: str) -> Filled:
    module.weight = nn.Parameter(weights[f"{name}.weight"].clone())
    module.bias = nn.Parameter(weights.get(f"{name}.bias", torch.zeros(len(module.weight))).clone())
    return module


class Layer(nn.Module):
    """What all families have: attention, and a feed-forward block. `chosen` marks the pieces to update."""

    def __init__(self, weights: Weights, head_width: int, dropout: float) -> None:
        super().__init__()
        self.query, self.key, self.value, self.mix, self.expand, self.contract = (
            linear(weights, name) for name in ("query", "key", "value", "mix", "expand", "contract")
        )
        self.head_width = head_width
        self.dropout = nn.Dropout(dropout)

    @property
    def heads(self) -> int:
        return self.query.out_features // self.head_width

    @property
    def expansions(self) -> list[nn.Linear]:
        """The maps that have an output for each feed-forward neuron."""
        return [self.expand]

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, chosen: Tensor, visible: Tensor) -> Tensor:
        """A row for each chosen piece. `visible` is (windows, 1 or the most chosen in a window, pieces)."""
        slots = packed_slots(chosen)
        packed = queries.new_zeros(*slots.shape, queries.shape[-1]).index_put((slots,), queries)
        by_head = [self._by_head(part).transpose(1, 2) for part in (packed, keys, values)]
        attended = functional.scaled_dot_product_attention(by_head[0], by_head[1], by_head[2], visible[:, None])
        mixed: Tensor = self.dropout(self.mix(attended.transpose(1, 2).flatten(2)[slots]))
        return mixed

    def _by_head(self, projected: Tensor) -> Tensor:
        return torch.unflatten(projected, -1, (self.heads, self.head_width))


class BertLayer(Layer):
    """BERT, RoBERTa and XLM-R."""

    def __init__(self, weights: Weights, head_width: int, epsilon: float, dropout: float) -> None:
        super().__init__(weights, head_width, dropout)
        self.mix_norm, self.final_norm = norm(weights, "mix_norm", epsilon), norm(weights, "final_norm", epsilon)

    def forward(self, states: Tensor, present: Tensor, chosen: Tensor) -> Tensor:
        own = states[chosen]
        attended = self.attend(self.query(own), self.key(states), self.value(states), chosen, present[:, None])
        own = self.mix_norm(own + attended)
        own = self.final_norm(own + self.dropout(self.contract(functional.gelu(self.expand(own)))))
        return states.index_put((chosen,), own)


class RotaryLayer(Layer):
    """ModernBERT: norms first, rotary positions, attention that may be local, and a gated feed-forward block."""

    angles: Tensor
    """(positions, head width)"""
    reach: Tensor
    """How many pieces away attention sees."""

    def __init__(self, weights: Weights, head_width: int, epsilon: float, dropout: float) -> None:
        super().__init__(weights, head_width, dropout)
        self.attention_norm = optional_norm(weights, "attention_norm", epsilon)
        self.expand_norm = norm(weights, "expand_norm", epsilon)
        self.modulate = linear(weights, "modulate")
        for name in ("angles", "reach"):
            self.register_buffer(name, weights[name])

    @property
    def expansions(self) -> list[nn.Linear]:
        return [self.expand, self.modulate]

    def forward(self, states: Tensor, present: Tensor, chosen: Tensor) -> Tensor:
        normed, positions = self.attention_norm(states), torch.arange(states.shape[1], device=states.device)
        own_positions, slots = positions.expand_as(chosen)[chosen], packed_slots(chosen)
        slot_positions = positions.new_zeros(slots.shape).index_put((slots,), own_positions)
        visible = present[:, None] & ((slot_positions[..., None] - positions).abs() <= self.reach)
        queries, keys = self._turn(self.query(normed[chosen]), own_positions), self._turn(self.key(normed), positions)
        own = states[chosen] + self.attend(queries, keys, self.value(normed), chosen, visible)
        normed = self.expand_norm(own)
        own = own + self.dropout(self.contract(functional.gelu(self.expand(normed)) * self.modulate(normed)))
        return states.index_put((chosen,), own)

    def _turn(self, projected: Tensor, positions: Tensor) -> Tensor:
        by_head, angles = self._by_head(projected), self.angles[positions][:, None]
        return (by_head * angles.cos() + quarter_turn(by_head) * angles.sin()).flatten(-2)


def quarter_turn(vectors: Tensor) -> Tensor:
    first, second = vectors.chunk(2, dim=-1)
    return torch.cat([-second, first], dim=-1)


def packed_slots(chosen: Tensor) -> Tensor:
    """Where the chosen pieces go when they are packed to the left of each window."""
    counts = chosen.sum(dim=1, keepdim=True)
    return torch.arange(int(counts.max()), device=chosen.device) < counts
