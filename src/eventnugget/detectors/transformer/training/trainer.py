"""From labelled documents to the files of a model folder."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from statistics import fmean

import torch

from eventnugget.detectors.detector import Detector
from eventnugget.detectors.manifest import Manifest
from eventnugget.detectors.sharding import available_cores
from eventnugget.detectors.transformer.detector import GRAPH_FILE, TOKENIZER_FILE, TransformerDetector
from eventnugget.detectors.transformer.labels import LabelScheme
from eventnugget.detectors.transformer.settings import TransformerSettings
from eventnugget.detectors.transformer.training.examples import Example, ExampleMaker, label_scheme
from eventnugget.detectors.transformer.training.export import export
from eventnugget.detectors.transformer.training.fitting import Fitter, plan_epochs
from eventnugget.detectors.transformer.training.network import GATE_LOGIT, Network, load_base
from eventnugget.detectors.transformer.windows import WindowCutter
from eventnugget.detectors.tuning import best_threshold, quality
from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.progress import tracked

log = logging.getLogger(__name__)

_MOST_EVALUATIONS = 10


def train_transformer(
    train: Sequence[Document],
    dev: Sequence[Document],
    settings: TransformerSettings,
    *,
    teacher: Detector | None,
    unlabelled: Sequence[Document],
    progress: bool,
) -> tuple[Manifest, dict[str, bytes]]:
    """The best checkpoint on dev. Each is judged as exported, so the scores are those that users get."""
    torch.manual_seed(settings.seed)
    scheme = label_scheme(train)
    encoder, tokenizer = load_base(settings.base)
    network = Network(encoder, scheme, settings)
    maker = ExampleMaker(WindowCutter(tokenizer, settings.window), scheme, _fitting_teacher(teacher, scheme))
    labelled = _prepare(maker, train, "Preparing labelled text", progress)
    if not any(example.expected_events for example in labelled):
        raise InputError("no training nugget covers a word; check the offsets with `eventnugget check`")
    epochs = plan_epochs(labelled, _prepare(maker, unlabelled, "Preparing unlabelled text", progress), settings)
    steps = sum(map(len, epochs))
    fitter = Fitter(network, settings, steps)
    log.info("Training on %s: %d epochs, %d steps", fitter.device, len(epochs), steps)

    used = replace(settings, epochs=len(epochs), learning_rate=fitter.learning_rate, full_layers=len(network.lower))
    untuned = Manifest(
        architecture=settings.architecture,
        language=None,
        types=scheme.types,
        realis=[str(value) for value in scheme.realis_values],
        threshold=0.5,
        settings={"type_sets": scheme.type_sets, "window": settings.window, "gate": GATE_LOGIT},
    )
    best_quality, best_manifest, best_files = -1.0, untuned, {}
    for number, batches in enumerate(epochs, 1):
        name = f"Epoch {number} of {len(epochs)}"
        loss = fmean(tracked(fitter.run(batches), name, len(batches), show=progress))
        if not fitter.has_final_shape or (len(epochs) - number) % math.ceil(len(epochs) / _MOST_EVALUATIONS):
            continue
        files = {GRAPH_FILE: export(network), TOKENIZER_FILE: tokenizer.encode()}
        threshold, scores = best_threshold(TransformerDetector(untuned, files), dev)
        f1 = ", ".join(f"{c} {scores.micro[c].f1 or 0:.1f}" for c in scores.combinations)
        log.info("%s: loss %.4f; dev F1 at threshold %.2f: %s", name, loss, threshold, f1)
        if quality(scores) >= best_quality:
            training = {**used.record(), "chosen_epoch": number, "device": fitter.device.type}
            best_manifest = replace(untuned, threshold=threshold, training=training, dev_scores=scores.to_json())
            best_quality, best_files = quality(scores), files
    return best_manifest, best_files


def _fitting_teacher(teacher: Detector | None, scheme: LabelScheme) -> TransformerDetector | None:
    if teacher is None or (
        isinstance(teacher, TransformerDetector)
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
