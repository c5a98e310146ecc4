"""Models: finding a model folder and opening it with its architecture."""

import os
from pathlib import Path

import regex

from eventnugget.detectors.detector import Detector
from eventnugget.detectors.manifest import MANIFEST_FILE, Manifest
from eventnugget.errors import ModelError

__all__ = ["BUNDLED_MODEL", "Detector", "Manifest", "load", "locate"]

BUNDLED_MODEL = Path(__file__).parent.parent / "models" / "en"


def load(model: str | os.PathLike[str] | None = None, *, device: str = "cpu") -> Detector:
    """Open the bundled English model, a model folder, or a Hugging Face repository (`owner/name`)."""
    folder = locate(model)
    manifest = Manifest.read(folder)
    if manifest.architecture != "transformer":
        raise ModelError(f"{folder}: unknown architecture {manifest.architecture!r}; upgrade eventnugget")
    from eventnugget.detectors.transformer.detector import TransformerDetector

    return TransformerDetector.open(folder, manifest, device)


def locate(model: str | os.PathLike[str] | None) -> Path:
    if model is None:
        return BUNDLED_MODEL
    path = Path(model)
    if path.exists():
        return path
    if model == "en":
        return BUNDLED_MODEL
    # A mistyped path below an existing folder is not sent to the network.
    if isinstance(model, str) and regex.fullmatch(r"\w[\w.-]*/[\w.-]+", model) and not path.parent.exists():
        return _download(model)
    raise ModelError(f"{model}: no such model folder; check the path")


def _download(repository: str) -> Path:
    import huggingface_hub

    try:
        # The manifest goes first, so that nothing large is fetched from a repository that is not a model.
        manifest = Path(huggingface_hub.hf_hub_download(repository, MANIFEST_FILE))
        wanted = [MANIFEST_FILE, *Manifest.read(manifest.parent).files]
        return Path(huggingface_hub.snapshot_download(repository, allow_patterns=wanted))
    except ModelError:
        raise
    except Exception as error:  # the hub client's network errors share no base class
        raise ModelError(
            f"{repository}: neither a folder nor an eventnugget model on Hugging Face "
            f"({type(error).__name__}); check the name and the connection"
        ) from error
