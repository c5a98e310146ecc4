"""Training a model folder: the steps that every architecture shares."""

import logging
import os
import random
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from eventnugget import atomic
from eventnugget.corpus import labelled, unique
from eventnugget.detectors import Detector, Manifest, load
from eventnugget.detectors.manifest import MANIFEST_FILE
from eventnugget.detectors.transformer.settings import TrainingSettings
from eventnugget.document import Document
from eventnugget.errors import InputError, needs_extra
from eventnugget.language import corpus_language
from eventnugget.markup import readable_text
from eventnugget.version import __version__

log = logging.getLogger(__name__)

_HELD_OUT_SHARE = 0.1


def train(
    documents: Iterable[Document],
    output: str | os.PathLike[str],
    *,
    dev: Iterable[Document] | None = None,
    settings: TrainingSettings | None = None,
    teacher: Detector | None = None,
    unlabelled: Iterable[Document] = (),
    progress: bool = False,
) -> Detector:
    """Train on labelled documents, write the model folder, and return the model.

    Without `dev`, a tenth of the documents is held out. A `teacher` (a larger model with the same
    labels) is distilled, over the training text and over `unlabelled`.
    """
    folder, settings = Path(output), settings or TrainingSettings()
    _check_output(folder)
    training_set = list(labelled(documents))
    if dev is None:
        training_set, dev_set = _hold_out(training_set, settings.seed)
    else:
        dev_set = list(unique(labelled(dev)))
    _check_split(training_set, dev_set)
    extra_text = [replace(document, nuggets=None) for document in unlabelled]
    if extra_text and teacher is None:
        raise InputError("unlabelled text needs a teacher to label it; give one, or leave the text out")

    with needs_extra("train"):
        from eventnugget.detectors.transformer.training.trainer import train_transformer

    # Entered first, so that a folder that cannot be written fails now and not after the training.
    with atomic.replacing(folder) as draft:
        manifest, files = train_transformer(
            training_set, dev_set, settings, teacher=teacher, unlabelled=extra_text, progress=progress
        )
        record = manifest.training | {
            "base": _without_folders(settings.base),
            "eventnugget": __version__,
            "documents": len(training_set),
            "nuggets": sum(len(document.nuggets or ()) for document in training_set),
            "dev_documents": len(dev_set),
            "unlabelled_documents": len(extra_text),
            "teacher": teacher.manifest.training if teacher else None,
        }
        language = corpus_language(map(readable_text, training_set))
        replace(manifest, language=language, training=record).write(draft, files)
        _check_output(folder)
    return load(folder)


def _check_output(folder: Path) -> None:
    """Training replaces the whole folder, so it must hold nothing but a model."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder}: is a file, and a model is a folder; choose another name")
    own = {MANIFEST_FILE, *Manifest.read(folder).files} if (folder / MANIFEST_FILE).exists() else set()
    if others := sorted(path.name for path in folder.iterdir() if path.name not in own):
        raise InputError(f"{folder}: holds {others[0]}, which is no part of a model; choose another folder")


def _hold_out(documents: list[Document], seed: int) -> tuple[list[Document], list[Document]]:
    with_events = [number for number, document in enumerate(documents) if document.nuggets]
    without = [number for number, document in enumerate(documents) if not document.nuggets]
    if len(with_events) < 2:
        raise InputError("fewer than two documents have nuggets, so none can be held out; label more")
    chance = random.Random(seed)
    held = {
        *chance.sample(with_events, max(1, round(_HELD_OUT_SHARE * len(with_events)))),
        *chance.sample(without, round(_HELD_OUT_SHARE * len(without))),
    }
    log.info("No dev set was given: holding out %d of %d documents", len(held), len(documents))
    dev = [replace(documents[number], id=str(number)) for number in sorted(held)]
    return [document for number, document in enumerate(documents) if number not in held], dev


def _check_split(training_set: list[Document], dev_set: list[Document]) -> None:
    for name, documents in (("training", training_set), ("dev", dev_set)):
        if not any(document.nuggets for document in documents):
            raise InputError(f"the {name} documents have no nuggets; give documents with labelled events")
    texts = {document.text for document in training_set}
    if shared := sum(document.text in texts for document in dev_set):
        log.warning("%d dev documents are also in the training set, so dev scores will read too high", shared)


def _without_folders(base: str) -> str:
    """A model gets passed on, and should not tell where on its maker's disk the encoder lay."""
    return Path(base).name if Path(base).exists() else base
