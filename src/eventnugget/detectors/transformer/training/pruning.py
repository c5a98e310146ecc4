"""Removing the attention heads and feed-forward neurons that the task needs least."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from eventnugget.detectors.transformer.training.layers import Layer


class Pruner:
    """Ranks units by the first-order estimate of how much the loss would change without each."""

    def __init__(self, layers: Sequence[Layer], optimizer: torch.optim.Optimizer) -> None:
        self._layers, self._optimizer = layers, optimizer
        self._heads = [layer.o_proj.weight.new_zeros(layer.heads) for layer in layers]
        self._neurons = [layer.o_proj.weight.new_zeros(layer.down_proj.in_features) for layer in layers]

    @property
    def ranks(self) -> list[Tensor]:
        return [*self._heads, *self._neurons]

    def observe_gradients(self) -> None:
        for layer, heads, neurons in zip(self._layers, self._heads, self._neurons, strict=True):
            heads += _effect_of_inputs(layer.o_proj).view(layer.heads, -1).sum(dim=1).square()
            neurons += _effect_of_inputs(layer.down_proj).square()

    def prune(self, share_kept: float) -> None:
        for layer, heads, neurons in zip(self._layers, self._heads, self._neurons, strict=True):
            kept_heads, kept_neurons = (
                ranks.topk(max(1, round(share_kept * len(ranks)))).indices.sort().values for ranks in (heads, neurons)
            )
            channels = torch.arange(layer.o_proj.in_features, device=heads.device).view(layer.heads, -1)
            self._narrow([layer.q_proj, layer.k_proj, layer.v_proj], layer.o_proj, channels[kept_heads].flatten())
            self._narrow(layer.up_projections, layer.down_proj, kept_neurons)

    def _narrow(self, producers: list[nn.Linear], consumer: nn.Linear, kept: Tensor) -> None:
        for producer in producers:
            self._select(producer.weight, 0, kept)
            self._select(producer.bias, 0, kept)
            producer.out_features = len(kept)
        self._select(consumer.weight, 1, kept)
        consumer.in_features = len(kept)

    def _select(self, parameter: Tensor, dimension: int, kept: Tensor) -> None:
        parameter.data = parameter.data.index_select(dimension, kept)
        moments = self._optimizer.state.get(parameter, {})
        for name in moments.keys() & {"exp_avg", "exp_avg_sq"}:
            moments[name] = moments[name].index_select(dimension, kept)


def _effect_of_inputs(linear: nn.Linear) -> Tensor:
    if linear.weight.grad is None:  # the layers for arguments take no part in a batch that has none
        return linear.weight.new_zeros(linear.in_features)
    return (linear.weight.detach() * linear.weight.grad).sum(dim=0)
