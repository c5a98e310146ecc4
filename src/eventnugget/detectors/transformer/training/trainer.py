"""From labelled documents to the files of a model folder."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain

import regex
import torch

from eventnugget.detectors.manifest import Files, Manifest
from eventnugget.detectors.model import TrainingJob
from eventnugget.detectors.transformer.embeddings import read_tokenizer
from eventnugget.detectors.transformer.settings import TransformerSettings
from eventnugget.detectors.transformer.training.bases import Base, load_base, sentence_vectors, suited_to
from eventnugget.detectors.transformer.training.examples import Example, ExampleMaker
from eventnugget.detectors.transformer.training.fitting import Checkpoint, Fitter, plan_epochs
from eventnugget.detectors.transformer.training.labels import Labels
from eventnugget.detectors.transformer.training.loss import Batch
from eventnugget.detectors.transformer.training.network import Network
from eventnugget.detectors.transformer.training.selection import Selector, teaches_links
from eventnugget.detectors.transformer.training.teacher import teachers_predictions
from eventnugget.detectors.transformer.windows import WindowCutter
from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.ontology import TAC_TYPES
from eventnugget.system.progress import tracked, with_estimate
from eventnugget.text.view import cleaned

log = logging.getLogger(__name__)

_MOST_EVALUATIONS = 10
_SECONDS_BETWEEN_CHECKPOINTS = 120
_MOST_UNREADABLE_SHARE = 0.2


def train(job: TrainingJob, settings: TransformerSettings) -> tuple[Manifest, Files]:
    """Fine-tune the base, and give the model of the best epoch on dev."""
    base = load_base(settings)
    settings = suited_to(base, settings)
    assert settings.window
    documents, unlabelled = list(map(cleaned, job.train)), list(map(cleaned, job.unlabelled))
    cutter = WindowCutter(read_tokenizer(base.tokenizer), settings.window)
    _check_readable(documents, cutter, settings.base)
    labels = Labels.of(documents, has_open_types=bool(settings.type_encoder))
    _say_what_is_lost(base, labels, documents)
    type_vectors = None
    if settings.type_encoder and labels.open_types:
        names = [regex.sub(r"[._-]", " ", name) for name in (*labels.triggers.types, *labels.open_types)]
        type_vectors = sentence_vectors(settings.type_encoder, names)
        job = replace(job, train=list(map(_without_open_types, job.train)), dev=list(map(_without_open_types, job.dev)))
        if not any(document.nuggets for document in job.dev):
            raise InputError("the dev documents have open types only, which a model does not report; add TAC events")

    maker = ExampleMaker(cutter, labels, teachers_predictions(job, documents + unlabelled, labels.triggers))
    examples = _examples(maker, documents, "Preparing labelled text", job.progress)
    for problem, count in maker.problems.items():
        log.warning("%d training %s", count, problem)
    if not any(example.expected_events for example in examples):
        raise InputError("no training nugget covers a word; check the offsets with `eventnugget check`")
    taught = _examples(maker, unlabelled, "Preparing unlabelled text", job.progress)
    epochs = plan_epochs(examples, taught, settings, usual_count=4 if base.is_small else 3)

    torch.manual_seed(settings.seed)
    network = Network(base, labels, settings, type_vectors)
    checkpoint = Checkpoint(job.state, _identity(settings, network, epochs, job.dev))
    fitter, selector = Fitter(network, settings, sum(map(len, epochs))), Selector(network, base, settings, job)
    _run(epochs, fitter, selector, checkpoint, job.progress)
    if not selector.best["quality"]:
        checkpoint.discard()  # nothing worth going on from
    manifest, files = selector.best_model()
    record = {**settings.record(), "epochs": len(epochs), "device": fitter.device.type, **manifest.training}
    return replace(manifest, training=record), files


def _run(epochs: list[list[Batch]], fitter: Fitter, selector: Selector, checkpoint: Checkpoint, progress: bool) -> None:
    batches = list(chain.from_iterable(epochs))
    log.info("Training on %s: %d epochs, %d steps", fitter.device, len(epochs), len(batches))
    if state := checkpoint.load():
        fitter.restore(state["fitter"])
        selector.best = state["best"]
        log.info("Resuming after step %d", fitter.steps_taken)
    ending = {end: number for number, end in enumerate(accumulate(map(len, epochs)), 1)}
    every = math.ceil(len(epochs) / _MOST_EVALUATIONS)
    remaining, saved = batches[fitter.steps_taken :], time.monotonic()
    for batch in tracked(with_estimate(remaining, "Training"), "Training", len(remaining), show=progress):
        fitter.step(batch)
        epoch = ending.get(fitter.steps_taken, 0)
        is_evaluated = epoch and fitter.has_final_shape and not (len(epochs) - epoch) % every
        if is_evaluated:
            selector.consider(fitter, epoch)
        if is_evaluated or time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
            checkpoint.save({"fitter": fitter.state(), "best": selector.best})
            saved = time.monotonic()


def _identity(
    settings: TransformerSettings, network: Network, epochs: list[list[Batch]], dev: Sequence[Document]
) -> Iterator[bytes]:
    """All that the trained weights depend on."""
    roles = network.arguments and (network.arguments.roles.columns, network.arguments.roles.roles)
    yield ascii([settings.record(), network.scheme.column_names(), roles, dev]).encode()
    yield from (weight.detach().numpy().tobytes() for weight in (network.embeddings, *network.parameters()))
    for example in chain.from_iterable(chain.from_iterable(epochs)):
        yield from (array.tobytes() for array in (example.window.tokens, example.words, example.rows))
        yield ascii([[event[1:] for event in example.events], example.typed_tokens]).encode()


def _check_readable(documents: Sequence[Document], cutter: WindowCutter, base: str) -> None:
    sample = " ".join(document.text[:500] for document in documents[:: 1 + len(documents) // 200])
    if (share := cutter.unreadable_share(sample)) > _MOST_UNREADABLE_SHARE:
        raise InputError(
            f"{base} has no vocabulary for {share:.0%} of the training text; choose an encoder for its language, "
            "such as --base sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
        )


def _say_what_is_lost(base: Base, labels: Labels, documents: Sequence[Document]) -> None:
    if base.scheme and (lost := sorted(set(base.scheme.types) - set(labels.triggers.types))):
        log.warning("The new model will lack the base's types that the documents do not have: %s", ", ".join(lost))
    if base.roles and not labels.roles:
        log.warning("The new model will find no arguments, as the documents have none")
    if base.has_linker and not any(map(teaches_links, documents)):
        log.warning("The new model will find no coreference, as the documents have none")


def _without_open_types(document: Document) -> Document:
    return replace(document, nuggets=tuple(nugget for nugget in document.nuggets or () if nugget.type in TAC_TYPES))


def _examples(maker: ExampleMaker, documents: Sequence[Document], name: str, progress: bool) -> list[Example]:
    return [example for d in tracked(documents, name, len(documents), show=progress) for example in maker.examples(d)]
