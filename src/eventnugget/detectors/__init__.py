"""Models: finding a model folder and opening it with its architecture."""

import os
from pathlib import Path

import regex

from eventnugget.detectors.detector import Detector
from eventnugget.detectors.manifest import MANIFEST_FILE, REMEDY, Files, Manifest
from eventnugget.errors import EventNuggetError, InputError, ModelError, needs_extra

__all__ = ["BUNDLED_MODEL", "Detector", "Manifest", "load", "locate"]

BUNDLED_MODEL = Path(__file__).parent.parent / "models" / "en"


def load(model: str | os.PathLike[str] | None = None, *, device: str = "cpu") -> Detector:
    """Open the bundled English model, a model folder, or a Hugging Face repository (`owner/name`)."""
    folder = locate(model)
    manifest = Manifest.read(folder)
    files = manifest.read_files(folder)
    try:
        return _open(manifest, files, device)
    except ModelError as error:
        raise ModelError(f"{folder}: {error}") from error
    except EventNuggetError:
        raise
    except Exception as error:  # onnxruntime, tokenizers and safetensors raise bare Exceptions
        raise ModelError(f"{folder / MANIFEST_FILE}: does not fit the model's files ({error!r}); {REMEDY}") from error


def _open(manifest: Manifest, files: Files, device: str) -> Detector:
    if manifest.architecture == "transformer":
        from eventnugget.detectors.transformer.detector import TransformerDetector

        return TransformerDetector(manifest, files, device)
    if manifest.architecture not in ("bilstm", "maxent"):
        raise ModelError(f"unknown architecture {manifest.architecture!r}; upgrade eventnugget")
    if device != "cpu":
        raise InputError(f"a {manifest.architecture} model runs on the CPU only; use --device cpu")
    with needs_extra("papers"):
        if manifest.architecture == "bilstm":
            from eventnugget.detectors.bilstm.detector import BilstmDetector

            return BilstmDetector(manifest, files)
        from eventnugget.detectors.maxent.detector import MaxentDetector

        return MaxentDetector(manifest, files)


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
