"""The table of architectures. Each one's code is imported only when it is used, as some need PyTorch or spaCy."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from eventnugget.detectors.bilstm.settings import BilstmSettings
from eventnugget.detectors.manifest import Files, Manifest
from eventnugget.detectors.maxent.settings import MaxentSettings
from eventnugget.detectors.model import Model, TrainingJob
from eventnugget.detectors.settings import Settings
from eventnugget.detectors.transformer.settings import TransformerSettings
from eventnugget.errors import needs_extra


@dataclass(frozen=True)
class Architecture:
    settings: type[Settings]
    title: str
    """The heading of its options in the help."""
    model: str
    """Its `Model` class, as module:name below its own package."""
    trainer: str
    """Its training function, named likewise."""
    extra_to_run: str | None
    extra_to_train: str

    def open(self, manifest: Manifest, files: Files) -> Model:
        model: Model = self._imported(self.model, self.extra_to_run)(manifest, files)
        return model

    def train(self, job: TrainingJob, settings: Settings) -> tuple[Manifest, Files]:
        manifest, files = self._imported(self.trainer, self.extra_to_train)(job, settings)
        return manifest, files

    def _imported(self, name: str, extra: str | None) -> Callable[..., Any]:
        with needs_extra(extra) if extra else nullcontext():
            found: Callable[..., Any] = resolve_name(f"{__package__}.{self.settings.architecture}.{name}")
        return found


ARCHITECTURES = {
    architecture.settings.architecture: architecture
    for architecture in (
        Architecture(
            TransformerSettings,
            "More for the transformer",
            "model:TransformerModel",
            "training.trainer:train",
            None,
            "train",
        ),
        Architecture(
            BilstmSettings,
            "The BiLSTM of Mihaylov and Frank 2016",
            "model:BilstmModel",
            "trainer:train",
            "papers",
            "papers",
        ),
        Architecture(
            MaxentSettings,
            "The maximum-entropy system of Wei, Korostil and Hachey 2015",
            "model:MaxentModel",
            "trainer:train",
            "papers",
            "papers",
        ),
    )
}
