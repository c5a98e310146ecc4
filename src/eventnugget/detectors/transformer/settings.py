"""What a user can choose about training. Importable without PyTorch."""

from dataclasses import dataclass

from eventnugget.errors import InputError


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    base: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A Hugging Face name or a folder: an encoder of the BERT, RoBERTa or XLM-R family."""
    epochs: int | None = None
    """By default 4, and more for a corpus so small that 4 would be too few steps to learn from."""
    learning_rate: float | None = None
    """By default 2e-4 for an encoder of width 384, and less for a wider one."""
    batch_pieces: int = 1024
    window: int = 96
    """The most pieces that the encoder sees at once."""
    full_layers: int | None = None
    """How many layers process every piece; those above refine likely triggers alone. Default: all but one."""
    frozen_layers: int = 0
    share_kept: float = 1.0
    """Below 1, the least useful attention heads and neurons are removed early in training, for speed."""
    dropout: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        least = {
            "epochs": 1,
            "learning_rate": 1e-9,
            "batch_pieces": 1,
            "window": 16,
            "full_layers": 1,
            "share_kept": 0.01,
            "seed": 0,
        }
        for name, minimum in least.items():
            value = getattr(self, name)
            if value is not None and not value >= minimum:
                raise InputError(f"{name.replace('_', ' ')} is {value}; give at least {minimum}")
