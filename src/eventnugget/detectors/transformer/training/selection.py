"""From a network to a model: choosing the epoch, the precision of the weights and the thresholds, on dev."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from eventnugget.detectors.manifest import Files, Manifest
from eventnugget.detectors.model import TrainingJob
from eventnugget.detectors.transformer.arguments import OPEN_TYPE
from eventnugget.detectors.transformer.design import ArgumentDesign, Design, Shapes
from eventnugget.detectors.transformer.embeddings import TOKENIZER_FILE, Embeddings, read_tokenizer
from eventnugget.detectors.transformer.linking.training import LinkExample, train_linker
from eventnugget.detectors.transformer.model import TransformerModel
from eventnugget.detectors.transformer.packing import Integers
from eventnugget.detectors.transformer.settings import TransformerSettings
from eventnugget.detectors.transformer.training.bases import Base
from eventnugget.detectors.transformer.training.export import export
from eventnugget.detectors.transformer.training.fitting import Fitter
from eventnugget.detectors.transformer.training.link_lessons import link_lessons
from eventnugget.detectors.transformer.training.network import GATE_LOGIT, Network
from eventnugget.detectors.transformer.training.targets import Lessons
from eventnugget.detectors.transformer.windows import WindowCutter
from eventnugget.detectors.tuning import LOWEST_THRESHOLD, Tuning, noise, quality, tune
from eventnugget.document import Document, Nugget
from eventnugget.scoring import score
from eventnugget.text.segmentation import passages
from eventnugget.text.view import cleaned

log = logging.getLogger(__name__)

_MOST_POINTS_LOST_TO_INT8 = 0.5
_SHARE_STOPPED_BY_GATE = 0.002
_NARROWEST_GATE = math.log(0.05 / 0.95)
_SAMPLED_DOCUMENTS, _SAMPLED_CHARACTERS, _SAMPLED_TOKENS = 300, 2000, 8000

Item = TypeVar("Item")


class Selector:
    """Every candidate is judged as exported and through the pipeline, so the scores are those that users get."""

    def __init__(self, network: Network, base: Base, settings: TransformerSettings, job: TrainingJob) -> None:
        self._network, self._tokenizer, self._job, self._seed = network, base.tokenizer, job, settings.seed
        self._design = untuned_design(network, base, settings)
        self._untuned = Manifest(
            architecture=settings.architecture,
            language=None,
            types=network.scheme.types,
            realis=[str(value) for value in network.scheme.realis_values],
            roles=self._design.arguments.roles if self._design.arguments else {},
            threshold=LOWEST_THRESHOLD,
            settings=self._design.to_json(),
        )
        self.best: dict[str, Any] = {"quality": -1.0, "peak": -1.0}
        """The best epoch so far, in a form that a checkpoint can hold."""

    def consider(self, fitter: Fitter, epoch: int) -> None:
        """Epochs are compared in float, because int8 can ruin some encoders and would then hide the best one."""
        _, threshold, _, scores = self._tuned(self._files(int8=False))
        f1 = {name: scores.micro[name] for name in scores.combinations} | {"arguments": scores.arguments}
        listed = ", ".join(f"{name} {figures.f1 or 0:.1f}" for name, figures in f1.items() if figures)
        log.info("Epoch %d: dev F1 at threshold %.2f: %s", epoch, threshold, listed)
        # Later epochs are usually better, so an earlier one stays only if it clearly is.
        reached = quality(scores)
        peak = max(self.best["peak"], reached)
        if reached >= peak - (2 * noise(self._job.dev) if reached else 0):
            self.best = {"peak": peak, "epoch": epoch, "quality": reached, "weights": fitter.weights()}

    def best_model(self) -> tuple[Manifest, Files]:
        self._network.load_state_dict(self.best["weights"], strict=False)
        in_float = self.best["quality"]
        weights, files = "int8", self._files(int8=True)
        tuning = self._tuned(files)
        if (lost := in_float - quality(tuning.scores)) > _MOST_POINTS_LOST_TO_INT8:
            log.info("int8 would cost %.1f points on dev, so the model keeps float weights: larger and slower", lost)
            weights, files = "float", self._files(int8=False)
            tuning = self._tuned(files)
        arguments = self._design.arguments and replace(self._design.arguments, threshold=tuning.argument_threshold)
        design = replace(self._design, gate=self._gate(files), calibration=tuning.calibration, arguments=arguments)
        manifest = replace(self._untuned, threshold=tuning.threshold, settings=design.to_json())

        linker, linker_files = self._linker(manifest, files)
        manifest, files = replace(manifest, settings=replace(design, linker=linker).to_json()), files | linker_files
        found = self._job.detect(TransformerModel(manifest, files), self._job.dev, manifest.threshold)
        training = {"chosen_epoch": self.best["epoch"], "weights": weights}
        return replace(manifest, training=training, dev_scores=score(self._job.dev, found).to_json()), files

    def _files(self, *, int8: bool) -> dict[str, bytes]:
        return export(self._network, self._sample() if int8 else ()) | {TOKENIZER_FILE: self._tokenizer}

    def _sample(self) -> list[Integers]:
        """Take windows from all over the training text, to fix the int8 scales on."""
        cutter = WindowCutter(read_tokenizer(self._tokenizer), self._design.window)
        texts = [
            cleaned(document).text[:_SAMPLED_CHARACTERS] for document in _spread(self._job.train, _SAMPLED_DOCUMENTS)
        ]
        windows = [window.tokens for window in cutter.cut(*texts).windows]
        return _spread(windows, len(windows) * _SAMPLED_TOKENS // sum(map(len, windows)))

    def _tuned(self, files: Files) -> Tuning:
        dev = self._job.dev
        return tune(dev, self._job.detect(TransformerModel(self._untuned, files), dev, LOWEST_THRESHOLD))

    def _gate(self, files: Files) -> float:
        """Choose the narrowest gate that stops next to none of the words that the upper layers take for triggers."""
        model, texts = TransformerModel(self._untuned, files), (cleaned(document).text for document in self._job.dev)
        passes = (model.encode([text[start:end]]) for text in texts for start, end in passages(text))
        margins = np.concatenate([encoded.gate_margins[encoded.rows[:, 0] < 0.5] for encoded in passes])
        if len(margins) < 1 / _SHARE_STOPPED_BY_GATE:  # too few to show so small a loss
            return GATE_LOGIT
        return min(GATE_LOGIT + float(np.quantile(margins, _SHARE_STOPPED_BY_GATE)), _NARROWEST_GATE)

    def _linker(self, manifest: Manifest, files: Files) -> tuple[dict[str, Any], dict[str, bytes]]:
        """It learns from what the finished encoder finds, mistakes and all, as that is what it will be given."""
        job, documents = self._job, list(filter(teaches_links, self._job.train))
        if not documents:
            return {}, {}
        log.info("Learning coreference from %d documents", len(documents))
        model = TransformerModel(manifest, files)
        found: dict[str, tuple[list[Nugget], NDArray[np.float16]]] = {}

        def record(batch: Sequence[tuple[str, list[Nugget], NDArray[np.float16]]]) -> list[list[Nugget]]:
            found.update((text, (nuggets, states)) for text, nuggets, states in batch if nuggets)
            return [nuggets for _, nuggets, _ in batch]

        model.linker = record

        def find(labelled: Sequence[Document]) -> list[LinkExample]:
            job.detect(model, labelled, manifest.threshold)
            return [LinkExample(d, *found[d.text]) for d in map(cleaned, labelled) if d.text in found]

        lessons = link_lessons(Lessons.read(*job.lessons), job.unlabelled) if job.lessons else ()
        head = self._network.pairs.state_dict() if self._network.pairs else {}
        pair_head = {name: weight.float().cpu().numpy() for name, weight in head.items()}
        embeddings = Embeddings.from_files(files)
        return train_linker(documents, find, embeddings, self._seed, lessons=lessons, pair_head=pair_head)


def untuned_design(network: Network, base: Base, settings: TransformerSettings) -> Design:
    assert settings.window
    tagger, arguments = network.arguments, None
    if tagger:
        arguments = ArgumentDesign(
            columns=tagger.roles.columns,
            roles={name: allowed for name, allowed in tagger.roles.roles.items() if name != OPEN_TYPE},
            open_roles=tagger.roles.roles[OPEN_TYPE],
            whole_window=tagger.roles.whole_window,
            threshold=LOWEST_THRESHOLD,
        )
    shapes = Shapes(
        head_width=base.head_width,
        epsilon=base.epsilon,
        lower_layers=len(network.lower),
        upper_layers=len(network.upper),
        argument_layers=len(tagger.layers) if tagger else 0,
        activation=settings.activation or base.activation,
    )
    type_sets = list(map(list, network.scheme.type_sets))
    return Design(type_sets=type_sets, window=settings.window, gate=GATE_LOGIT, shapes=shapes, arguments=arguments)


def _spread(items: Sequence[Item], count: int) -> list[Item]:
    """Take at most so many of the items, evenly spaced."""
    count = min(count, len(items))
    return [items[number * len(items) // count] for number in range(count)]


def teaches_links(document: Document) -> bool:
    nuggets = document.nuggets or ()
    return any(n.event is not None or any(each.refers_to for each in n.arguments or ()) for n in nuggets)
