"""Training a model folder: the steps that every architecture shares."""

import logging
import os
import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from eventnugget import atomic
from eventnugget.checking import CorpusSummary
from eventnugget.corpus import labelled, unique
from eventnugget.detectors import Detector, Manifest, load
from eventnugget.detectors.bilstm.settings import BilstmSettings
from eventnugget.detectors.manifest import MANIFEST_FILE, Files
from eventnugget.detectors.maxent.settings import MaxentSettings
from eventnugget.detectors.settings import Settings
from eventnugget.detectors.transformer.settings import TransformerSettings
from eventnugget.document import Document
from eventnugget.errors import InputError, needs_extra
from eventnugget.formats.report import Report
from eventnugget.language import corpus_language
from eventnugget.markup import readable_text
from eventnugget.scoring.comparison import PLAIN
from eventnugget.unfinished import CHECKPOINTS, SCRATCH, job_folder
from eventnugget.version import __version__

log = logging.getLogger(__name__)

_HELD_OUT_SHARE = 0.1


def train(
    documents: Iterable[Document],
    output: str | os.PathLike[str],
    *,
    dev: Iterable[Document] | None = None,
    settings: Settings | None = None,
    teacher: Detector | None = None,
    unlabelled: Iterable[Document] = (),
    progress: bool = False,
) -> Detector:
    """Train on labelled documents, write the model folder, and return the model.

    The class of `settings` chooses the architecture. Without `dev`, a tenth of the documents is held out.
    A `teacher` (a larger transformer with the same labels) is distilled, over the training text and `unlabelled`.
    """
    folder, settings = Path(output), settings or TransformerSettings()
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
    if teacher and not isinstance(settings, TransformerSettings):
        raise InputError(f"a {settings.architecture} model cannot learn from a teacher; leave it out")

    # Entered first, so that a folder that cannot be written fails now and not after the training.
    with job_folder(folder.resolve(), CHECKPOINTS) as state, atomic.replacing(folder, state / SCRATCH) as draft:
        manifest, files = _fit(training_set, dev_set, settings, state, teacher, extra_text, progress)
        if not manifest.dev_scores["micro"][PLAIN]["f1"]:
            raise InputError(
                "the trained model finds none of the dev nuggets, so it was not saved; "
                "label more documents, train for more epochs, or choose a base or pipeline for this language"
            )
        record = manifest.training | {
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


def _fit(
    documents: list[Document],
    dev: list[Document],
    settings: Settings,
    state: Path,
    teacher: Detector | None,
    unlabelled: list[Document],
    progress: bool,
) -> tuple[Manifest, Files]:
    if isinstance(settings, TransformerSettings):
        with needs_extra("train"):
            from eventnugget.detectors.transformer.training.trainer import train_transformer

        return train_transformer(
            documents, dev, settings, state, teacher=teacher, unlabelled=unlabelled, progress=progress
        )
    with needs_extra("papers"):
        if isinstance(settings, BilstmSettings):
            from eventnugget.detectors.bilstm.trainer import train_bilstm

            return train_bilstm(documents, dev, settings, progress=progress)
        if isinstance(settings, MaxentSettings):
            from eventnugget.detectors.maxent.trainer import train_maxent

            return train_maxent(documents, dev, settings, progress=progress)
    raise TypeError("settings must be TransformerSettings, BilstmSettings or MaxentSettings")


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
    types = [{nugget.type for nugget in document.nuggets or ()} for document in documents]
    left, held = Counter(name for names in types for name in names), set()
    for number in chance.sample(with_events, len(with_events)):
        # The last document with a type stays, or the model would lose that type.
        if len(held) < max(1, round(_HELD_OUT_SHARE * len(with_events))) and all(left[n] > 1 for n in types[number]):
            held.add(number)
            left.subtract(types[number])
    if not held:
        raise InputError("each document has a type that no other has, so none can be held out; label more")
    held.update(chance.sample(without, round(_HELD_OUT_SHARE * len(without))))
    log.info("No dev set was given: holding out %d of %d documents", len(held), len(documents))
    dev = [replace(documents[number], id=str(number)) for number in sorted(held)]
    return [document for number, document in enumerate(documents) if number not in held], dev


def _check_split(training_set: list[Document], dev_set: list[Document]) -> None:
    for name, documents in (("training", training_set), ("dev", dev_set)):
        if not any(document.nuggets for document in documents):
            raise InputError(f"the {name} documents have no nuggets; give documents with labelled events")
    summary = CorpusSummary("train", training_set, Report())
    counts, overlap = summary.to_json(), CorpusSummary("dev", dev_set, Report()).against(summary)
    if all(nugget.type in overlap["unseen_types"] for document in dev_set for nugget in document.nuggets or ()):
        raise InputError("the dev documents have none of the training types; give a dev set with the same labels")
    log.info("Training data: %(documents)d documents, %(words)d words, %(nuggets)d nuggets", counts)
    for warning in counts["warnings"]:
        log.warning("%s", warning)
    if overlap["unseen_types"]:
        log.warning("Types that only dev has, and that the model cannot learn: %s", ", ".join(overlap["unseen_types"]))
    if shared := len(overlap["shared_documents"]):
        log.warning("%d dev documents are also in the training set, so dev scores will read too high", shared)
