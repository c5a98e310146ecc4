"""What a user can choose about training a transformer. Importable without PyTorch."""

from dataclasses import dataclass

from eventnugget.detectors.settings import Settings, setting

SMALLEST_WINDOW, LARGEST_WINDOW = 16, 8192


@dataclass(frozen=True, kw_only=True)
class TransformerSettings(Settings):
    architecture = "transformer"

    base: str = setting(
        "distilbert/distilroberta-base",
        "A Hugging Face encoder, by name or folder, or a model to continue from: its folder, or en.",
        path=True,
    )
    epochs: int | None = setting(None, "Passes over the corpus. Default: 3 or 4, or more for a small corpus.", least=1)
    learning_rate: float | None = setting(None, "The largest step size. Default: by the encoder's width.", least=1e-9)
    batch_pieces: int = setting(1024, "Tokens (word pieces) in one step.", least=1)
    window: int | None = setting(
        None,
        "The most tokens seen at once. Default: 96, or as in a model continued from.",
        least=SMALLEST_WINDOW,
        most=LARGEST_WINDOW,
    )
    full_layers: int | None = setting(
        None, "Layers that process every word; fewer is faster. Default: by the base's size.", least=1
    )
    frozen_layers: int | None = setting(
        None, "Lower layers that are not trained. Default: by the base's size.", least=0
    )
    argument_layers: int | None = setting(
        None, "Layers that read a sentence with events again, for their arguments. Default: 2.", least=0
    )
    type_encoder: str | None = setting(
        None,
        "A sentence encoder. Types outside TAC's 38 are then learnt as points in its space, and not reported.",
        path=True,
    )
    share_kept: float = setting(1.0, "Below 1, attention heads and neurons are pruned, for speed.", least=0.01, most=1)
    activation: str | None = setting(
        None, "Of the feed-forward blocks; relu is faster. Default: the base's.", choices=("gelu", "relu")
    )
    dropout: float = setting(0.1, "The share of activations dropped in training.", least=0, most=0.9)
