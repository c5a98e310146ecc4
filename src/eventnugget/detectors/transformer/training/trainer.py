"""From labelled documents to the files of a model folder."""

import logging
import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, chain
from pathlib import Path

import torch

from eventnugget.detectors.loading import BUNDLED_MODEL
from eventnugget.detectors.manifest import MANIFEST_FILE, Files, Manifest
from eventnugget.detectors.model import Model, TrainingJob
from eventnugget.detectors.transformer.labels import LabelScheme
from eventnugget.detectors.transformer.model import TransformerModel
from eventnugget.detectors.transformer.settings import TransformerSettings
from eventnugget.detectors.transformer.training.base import Base
from eventnugget.detectors.transformer.training.checkpoint import Checkpoint
from eventnugget.detectors.transformer.training.defaults import USUAL_WINDOW, suited_to, usual_epochs, window_for
from eventnugget.detectors.transformer.training.examples import Example, ExampleMaker, label_scheme
from eventnugget.detectors.transformer.training.exported import from_model
from eventnugget.detectors.transformer.training.fitting import Batch, Fitter, plan_epochs
from eventnugget.detectors.transformer.training.network import GATE_LOGIT, Network
from eventnugget.detectors.transformer.training.pretrained import from_pretrained
from eventnugget.detectors.transformer.training.selection import Selector
from eventnugget.detectors.transformer.windows import WindowCutter
from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.system.cores import available_cores
from eventnugget.system.progress import tracked, with_estimate
from eventnugget.text.markup import readable_text

log = logging.getLogger(__name__)

_MOST_EVALUATIONS = 10
_SECONDS_BETWEEN_CHECKPOINTS = 120
_MOST_UNREADABLE_SHARE = 0.2


def train(job: TrainingJob, settings: TransformerSettings) -> tuple[Manifest, Files]:
    """The best epoch on dev. It is judged as exported, so the scores are those that users get."""
    train, dev, state, teacher, unlabelled, progress = (
        job.train,
        job.dev,
        job.state,
        job.teacher,
        job.unlabelled,
        job.progress,
    )
    scheme, base = label_scheme(train), load_base(settings)
    settings = suited_to(base, settings)
    cutter = WindowCutter(base.tokenizer, window_for(base, settings))
    _check_readable(train, cutter, settings.base)
    if base.scheme and (lost := sorted(set(base.scheme.types) - set(scheme.types))):
        log.warning("The new model will lack the base's types that the documents do not have: %s", ", ".join(lost))
    torch.manual_seed(settings.seed)
    network = Network(base, scheme, settings)
    maker = ExampleMaker(cutter, scheme, _fitting_teacher(teacher, scheme))
    labelled = _prepare(maker, train, "Preparing labelled text", progress)
    if not any(example.expected_events for example in labelled):
        raise InputError("no training nugget covers a word; check the offsets with `eventnugget check`")
    taught = _prepare(maker, unlabelled, "Preparing unlabelled text", progress)
    epochs = plan_epochs(labelled, taught, settings, usual_epochs(base))
    checkpoint = Checkpoint(state, _identity(settings, network, epochs, dev))
    fitter = Fitter(network, settings, sum(map(len, epochs)))

    untuned = Manifest(
        architecture=settings.architecture,
        language=None,
        types=scheme.types,
        realis=[str(value) for value in scheme.realis_values],
        threshold=0.5,
        settings={"type_sets": scheme.type_sets, "window": settings.window, "gate": GATE_LOGIT, "marks_ends": True},
        training={**settings.record(), "epochs": len(epochs), "device": fitter.device.type},
    )
    selector = Selector(untuned, base.tokenizer, job)
    _run(epochs, fitter, selector, checkpoint, progress)
    if not selector.best_quality:
        checkpoint.discard()  # nothing worth going on from
    return selector.best_model()


def load_base(settings: TransformerSettings) -> Base:
    folder = BUNDLED_MODEL if settings.base == "en" and not Path("en", MANIFEST_FILE).exists() else Path(settings.base)
    if (folder / MANIFEST_FILE).exists():
        base = from_model(folder)
    else:
        base = from_pretrained(settings.base, settings.window or USUAL_WINDOW)
    if base.most_pieces < window_for(base, settings):
        raise InputError(f"{settings.base} reads at most {base.most_pieces} pieces; choose a smaller --window")
    if len(base.layers) < 2:
        raise InputError(f"{settings.base} has only one layer; choose a deeper encoder")
    return base


def _run(epochs: list[list[Batch]], fitter: Fitter, selector: Selector, checkpoint: Checkpoint, progress: bool) -> None:
    batches = list(chain.from_iterable(epochs))
    log.info("Training on %s: %d epochs, %d steps", fitter.device, len(epochs), len(batches))
    if state := checkpoint.load():
        fitter.restore(state["fitter"])
        selector.restore(state["selector"])
        log.info("Resuming after step %d", fitter.steps_taken)
    ending = {end: number for number, end in enumerate(accumulate(map(len, epochs)), 1)}
    every = math.ceil(len(epochs) / _MOST_EVALUATIONS)
    remaining, saved = batches[fitter.steps_taken :], time.monotonic()
    for batch in tracked(with_estimate(remaining, "Training"), "Training", len(remaining), show=progress):
        fitter.step(batch)
        epoch = ending.get(fitter.steps_taken, 0)
        is_evaluated = epoch and fitter.has_final_shape and not (len(epochs) - epoch) % every
        if is_evaluated:
            selector.consider(fitter.network, epoch)
        if is_evaluated or time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
            checkpoint.save({"fitter": fitter.state(), "selector": selector.state()})
            saved = time.monotonic()


def _identity(
    settings: TransformerSettings, network: Network, epochs: list[list[Batch]], dev: Sequence[Document]
) -> Iterator[bytes]:
    yield ascii([settings.record(), network.scheme.type_sets, network.scheme.realis_values, dev]).encode()
    yield from (weight.numpy().tobytes() for weight in network.state_dict().values())
    for example in chain.from_iterable(chain.from_iterable(epochs)):
        yield from (array.tobytes() for array in (example.window.pieces, example.words, example.rows))


def _check_readable(documents: Sequence[Document], cutter: WindowCutter, base: str) -> None:
    sample = " ".join(readable_text(document)[:500] for document in documents[:: 1 + len(documents) // 200])
    if (share := cutter.unreadable_share(sample)) > _MOST_UNREADABLE_SHARE:
        raise InputError(
            f"{base} has no vocabulary for {share:.0%} of the training text; choose an encoder for its language, "
            "such as --base sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
        )


def _fitting_teacher(teacher: Model | None, scheme: LabelScheme) -> TransformerModel | None:
    if teacher is None or (
        isinstance(teacher, TransformerModel)
        and (teacher.scheme.type_sets, teacher.scheme.realis_values) == (scheme.type_sets, scheme.realis_values)
    ):
        return teacher
    raise InputError("the teacher has other labels than the corpus; train it on the same documents")


def _prepare(maker: ExampleMaker, documents: Sequence[Document], name: str, progress: bool) -> list[Example]:
    examples: list[Example] = []
    problems: Counter[str] = Counter()
    pool = ThreadPoolExecutor(available_cores())
    try:
        for made, found in tracked(pool.map(maker.examples, documents), name, len(documents), show=progress):
            examples += made
            problems += found
    finally:
        pool.shutdown(cancel_futures=True)
    for problem, count in problems.items():
        log.warning("%d training nuggets %s", count, problem)
    return examples
