"""What training starts from."""

from dataclasses import dataclass

from eventnugget.detectors.transformer.labels import LabelScheme
from eventnugget.detectors.transformer.training.layers import Weights


@dataclass(frozen=True, kw_only=True)
class Base:
    """Weights are named as in `Network` and in its layers, whatever they were read from."""

    tokenizer: str
    """As JSON."""
    weights: Weights
    """Those outside the layers."""
    layers: list[Weights]
    head_width: int
    epsilon: float
    most_pieces: int
    full_layers: int | None = None
    scheme: LabelScheme | None = None
    """For a model of our own: the labels of its heads."""


def below(prefix: str, weights: Weights) -> Weights:
    return {name.removeprefix(prefix): weight for name, weight in weights.items() if name.startswith(prefix)}
