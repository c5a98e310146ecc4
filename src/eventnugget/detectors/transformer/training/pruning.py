"""Removing the attention heads and feed-forward neurons that the task needs least."""

import torch
from torch import Tensor, nn

from eventnugget.detectors.transformer.training.layers import Layer
from eventnugget.detectors.transformer.training.network import Network

_NEURONS_AT_ONCE = 16
"""Matrix kernels work on this many columns together, so fewer would save nothing."""


class Pruner:
    """Ranks units by the first-order estimate of how much the loss would change without each."""

    def __init__(self, network: Network, optimizer: torch.optim.Optimizer) -> None:
        self._layers = [m for m in network.modules() if isinstance(m, Layer) and m.o_proj.weight.requires_grad]
        self._optimizer = optimizer
        # Above the gate, a neuron works for few tokens and so costs little. Three times as many stay there.
        self._sizes = [(m.heads, m.down_proj.in_features, 3 if m in list(network.upper) else 1) for m in self._layers]
        self._forget()

    @property
    def ranks(self) -> list[Tensor]:
        return [*self._heads, *self._neurons]

    def _forget(self) -> None:
        self._heads = [layer.o_proj.weight.new_zeros(layer.heads) for layer in self._layers]
        self._neurons = [layer.o_proj.weight.new_zeros(layer.down_proj.in_features) for layer in self._layers]

    def observe_gradients(self) -> None:
        for layer, heads, neurons in zip(self._layers, self._heads, self._neurons, strict=True):
            heads += _effect_of_inputs(layer.o_proj).view(layer.heads, -1).sum(dim=1).square()
            neurons += _effect_of_inputs(layer.down_proj).square()

    def prune(self, share_kept: float, progress: float) -> None:
        """Go this part of the way to the final shape, on a logarithmic scale."""
        for layer, heads, neurons, sizes in zip(self._layers, self._heads, self._neurons, self._sizes, strict=True):
            all_heads, all_neurons, factor = sizes
            blocks = round(all_neurons * (factor * share_kept) ** progress / _NEURONS_AT_ONCE)
            kept_heads = _highest(heads, round(all_heads * share_kept**progress))
            channels = torch.arange(layer.o_proj.in_features, device=heads.device).view(layer.heads, -1)
            self._narrow([layer.q_proj, layer.k_proj, layer.v_proj], layer.o_proj, channels[kept_heads].flatten())
            self._narrow(layer.up_projections, layer.down_proj, _highest(neurons, max(1, blocks) * _NEURONS_AT_ONCE))
        self._forget()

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


def _highest(ranks: Tensor, count: int) -> Tensor:
    return ranks.topk(min(max(1, count), len(ranks))).indices.sort().values


def _effect_of_inputs(linear: nn.Linear) -> Tensor:
    if linear.weight.grad is None:  # the layers for arguments take no part in a batch that has none
        return linear.weight.new_zeros(linear.in_features)
    return (linear.weight.detach() * linear.weight.grad).sum(dim=0)
