"""From labelled documents to the files of a model folder."""

import logging
import math
import random
import time
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain
from typing import TypeVar

import regex
import torch

from eventnugget.detectors.manifest import Files, Manifest
from eventnugget.detectors.model import TrainingJob
from eventnugget.detectors.transformer.embeddings import read_tokenizer
from eventnugget.detectors.transformer.settings import TransformerSettings
from eventnugget.detectors.transformer.training.bases import load_base, sentence_vectors, suited_to
from eventnugget.detectors.transformer.training.batches import pieces, plan_epochs
from eventnugget.detectors.transformer.training.examples import Example, ExampleMaker
from eventnugget.detectors.transformer.training.fitting import Checkpoint, Fitter
from eventnugget.detectors.transformer.training.labels import Labels
from eventnugget.detectors.transformer.training.network import Network
from eventnugget.detectors.transformer.training.selection import Selector
from eventnugget.detectors.transformer.training.targets import Lessons
from eventnugget.detectors.transformer.training.teacher import lessons_of
from eventnugget.detectors.transformer.windows import WindowCutter
from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.ontology import TAC_TYPES
from eventnugget.system.progress import tracked, with_estimate
from eventnugget.text import segmentation
from eventnugget.text.view import cleaned

log = logging.getLogger(__name__)

_MOST_EVALUATIONS = 10
_SECONDS_BETWEEN_CHECKPOINTS = 120
_MOST_UNREADABLE_SHARE = 0.2
_WORDS_FOR_EACH_OTHER_PHRASE = 50
_LONGEST_PHRASE = 4
_PHRASE = regex.compile(r"[\p{L} -]+")

Item = TypeVar("Item")


def train(job: TrainingJob, settings: TransformerSettings) -> tuple[Manifest, Files]:
    """Fine-tune the base, and give the model of the best epoch on dev."""
    training = Training(job, settings)
    selector = Selector(training.network, training.base, training.settings, training.job)
    training.run(selector)
    if not selector.best["quality"]:
        training.checkpoint.discard()  # nothing worth going on from
    manifest, files = selector.best_model()
    run = {"epochs": len(training.epochs), "device": training.fitter.device.type}
    return replace(manifest, training=training.settings.record() | run | manifest.training), files


class Training:
    """A network, and the batches that it learns from."""

    def __init__(self, job: TrainingJob, settings: TransformerSettings, *, is_teacher: bool = False) -> None:
        """A teacher learns coreference itself, with no linker, and need not learn to place new names."""
        self.base = base = load_base(settings)
        self.settings = settings = suited_to(base, settings)
        assert settings.window
        documents, unlabelled = list(map(cleaned, job.train)), list(map(cleaned, job.unlabelled))
        tokenizer = read_tokenizer(base.tokenizer)
        self.cutter = WindowCutter(tokenizer, settings.window)
        _check_readable(documents, self.cutter, settings.base)
        lessons = Lessons.read(*job.lessons) if job.lessons else None
        self.labels = labels = (
            lessons.labels if lessons else Labels.of(documents, has_open_types=bool(settings.type_encoder))
        )
        if job.teacher:
            lessons = lessons_of(job.teacher, job, documents + unlabelled, labels)
        self.job = _without_open_types(job) if labels.open_types else job

        maker = ExampleMaker(self.cutter, labels, lessons, gold_links=is_teacher)
        examples = self._examples(maker.examples, documents, "Preparing labelled text")
        for problem, count in maker.problems.items():
            log.warning("%d training %s", count, problem)
        if not any(example.has_row.any() for example in examples):
            raise InputError("no training nugget covers a word; check the offsets with `eventnugget check`")
        taught, meanings = self._examples(maker.examples, unlabelled, "Preparing unlabelled text"), None
        if settings.type_encoder and labels.open_types:
            names = [regex.sub(r"[._-]", " ", name) for name in labels.type_names]
            phrases = names if is_teacher else [*names, *_sample_phrases(documents, settings.seed)]
            tokens = [] if is_teacher else [[token] for token in range(len(base.weights["embeddings"]))]
            meanings = sentence_vectors(settings.type_encoder, phrases + tokenizer.decode_batch(tokens))
            examples += self._examples(maker.phrase, list(enumerate(phrases)), "Preparing names")
        # Arguments take longer to learn than triggers, and so does a small encoder.
        self.epochs = plan_epochs(examples, taught, settings, usual_count=4 if base.is_small or labels.roles else 3)

        torch.manual_seed(settings.seed)
        has_pairs = is_teacher or bool(lessons and lessons.has_links)
        self.network = Network(base, labels, settings, meanings, has_pairs=has_pairs)
        self.checkpoint = Checkpoint(job.state, self._identity([*examples, *taught]))
        self.fitter = Fitter(self.network, settings, sum(map(len, self.epochs)))

    def run(self, selector: Selector | None = None) -> None:
        """Take all steps that the checkpoint lacks. A `selector` is shown some of the epochs."""
        fitter, epochs, batches = self.fitter, self.epochs, list(chain.from_iterable(self.epochs))
        log.info("Training on %s: %d epochs, %d steps", fitter.device, len(epochs), len(batches))
        if state := self.checkpoint.load():
            fitter.restore(state["fitter"])
            if selector:
                selector.best = state["best"]
            log.info("Resuming after step %d", fitter.steps_taken)
        ending = {end: number for number, end in enumerate(accumulate(map(len, epochs)), 1)}
        every = math.ceil(len(epochs) / _MOST_EVALUATIONS)
        remaining, saved = batches[fitter.steps_taken :], time.monotonic()
        for batch in tracked(with_estimate(remaining, "Training"), "Training", len(remaining), show=self.job.progress):
            fitter.step(batch)
            epoch = ending.get(fitter.steps_taken, 0)
            is_evaluated = selector and epoch and fitter.has_final_shape and not (len(epochs) - epoch) % every
            if selector and is_evaluated:
                selector.consider(fitter, epoch)
            if is_evaluated or time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
                self.checkpoint.save({"fitter": fitter.state(), "best": selector and selector.best})
                saved = time.monotonic()

    def _examples(self, make: Callable[[Item], Iterable[Example]], items: Sequence[Item], name: str) -> list[Example]:
        whole = chain.from_iterable(map(make, tracked(items, name, len(items), show=self.job.progress)))
        return [piece for example in whole for piece in pieces(example, self.settings.batch_pieces)]

    def _identity(self, examples: Sequence[Example]) -> Iterator[bytes]:
        """All that the trained weights depend on."""
        yield ascii([self.settings.record(), self.labels.to_json(), self.job.dev]).encode()
        yield from (
            weight.detach().numpy().tobytes() for weight in (*self.network.buffers(), *self.network.parameters())
        )
        yield from (array.tobytes() for example in examples for array in example)


def _sample_phrases(documents: Sequence[Document], seed: int) -> list[str]:
    """Runs of a few words, most of them around a trigger, as the names that users give to types are."""
    rng, phrases = random.Random(seed), set()
    for document in documents:
        words = segmentation.words(document.text)
        triggers = [bisect_left(words, (nugget.start,)) for nugget in document.nuggets or ()]
        for anchor in triggers + rng.sample(range(len(words)), len(words) // _WORDS_FOR_EACH_OTHER_PHRASE):
            length = rng.randint(1, _LONGEST_PHRASE)
            if run := words[max(0, anchor - rng.randrange(length)) :][:length]:
                phrases.add(document.text[run[0][0] : run[-1][1]].lower())
    return sorted(filter(_PHRASE.fullmatch, phrases), key=lambda phrase: (len(phrase), phrase))


def _check_readable(documents: Sequence[Document], cutter: WindowCutter, base: str) -> None:
    sample = " ".join(document.text[:500] for document in documents[:: 1 + len(documents) // 200])
    if (share := cutter.unreadable_share(sample)) > _MOST_UNREADABLE_SHARE:
        raise InputError(
            f"{base} has no vocabulary for {share:.0%} of the training text; choose an encoder for its language, "
            "such as --base sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
        )


def _without_open_types(job: TrainingJob) -> TrainingJob:
    """A model is scored on the types that it reports. Its linker still learns from the open types in train."""
    dev = [replace(d, nuggets=tuple(n for n in d.nuggets or () if n.type in TAC_TYPES)) for d in job.dev]
    if not any(document.nuggets for document in dev):
        raise InputError("the dev documents have open types only, which a model does not report; add TAC events")
    return replace(job, dev=dev)
