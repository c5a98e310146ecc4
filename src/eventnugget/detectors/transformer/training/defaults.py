"""The settings that suit a base, where the user gave none."""

from dataclasses import replace

from eventnugget.detectors.transformer.settings import TransformerSettings
from eventnugget.detectors.transformer.training.base import Base

USUAL_WINDOW = 96
_MOST_WEIGHTS_OF_A_SMALL_BASE = 15_000_000


def is_small(base: Base) -> bool:
    return sum(weight.numel() for layer in base.layers for weight in layer.values()) <= _MOST_WEIGHTS_OF_A_SMALL_BASE


def usual_epochs(base: Base) -> int:
    return 4 if is_small(base) else 3


def window_for(base: Base, settings: TransformerSettings) -> int:
    return settings.window or (base.most_pieces if base.scheme else USUAL_WINDOW)


def suited_to(base: Base, settings: TransformerSettings) -> TransformerSettings:
    """A small base needs all its layers. A larger one trains in nearly half the time with its lowest third
    frozen and its highest third above the gate."""
    depth, width = len(base.layers), base.weights["pieces.weight"].shape[1]
    spared = 0 if is_small(base) else depth // 3
    full = min(settings.full_layers or base.full_layers or depth - spared, depth - 1)
    frozen = min(spared, full - 1) if settings.share_kept == 1 else 0  # a frozen layer cannot be pruned
    return replace(
        settings,
        window=window_for(base, settings),
        full_layers=full,
        frozen_layers=frozen if settings.frozen_layers is None else settings.frozen_layers,
        learning_rate=settings.learning_rate or min(2e-4, 2e-4 * (384 / width) ** 1.3),
    )
