"""From labelled documents to the files of a BiLSTM model."""

import logging
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from eventnugget.detectors.bilstm.classifier import Classifier, train_classifier
from eventnugget.detectors.bilstm.evaluation import scores_on_sentences
from eventnugget.detectors.bilstm.model import BilstmModel
from eventnugget.detectors.bilstm.settings import BilstmSettings
from eventnugget.detectors.bilstm.tagger import Tagger, train_epochs, train_tagger
from eventnugget.detectors.bilstm.vectors import WordVectors, check_pipeline_vectors, load_vectors
from eventnugget.detectors.loading import locate, open_model
from eventnugget.detectors.manifest import Manifest
from eventnugget.detectors.model import TrainingJob
from eventnugget.detectors.papers.gold import Event, LabelledSentence, keeping, labelled_sentences
from eventnugget.detectors.papers.parsing import caching_parser
from eventnugget.errors import InputError
from eventnugget.ontology import TAC_2016_TYPES

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Modules:
    tagger: Tagger
    classifiers: dict[str, Classifier]
    """The keys are "type" and, if the corpus has any, "realis"."""

    def files(self) -> dict[str, bytes]:
        files = self.tagger.files() | self.classifiers["type"].vectors.files()
        for attribute, classifier in self.classifiers.items():
            files |= classifier.files(attribute)
        return files


def train(job: TrainingJob, settings: BilstmSettings) -> tuple[Manifest, dict[str, bytes]]:
    reused = _reused(settings)
    if reused and "type" not in settings.modules:  # its output filter belongs to the type module
        settings = replace(settings, output_types=reused.manifest.training["output_types"])
    types = {nugget.type for document in job.train for nugget in document.nuggets or ()}
    if "type" in settings.modules and settings.output_types == "tac2016" and types.isdisjoint(TAC_2016_TYPES):
        raise InputError("no training nugget has one of the 18 types of TAC 2016; add --output-types all")
    if not (reused or settings.vectors):
        check_pipeline_vectors(settings.pipeline)  # before the minutes that parsing takes
    with caching_parser(settings.pipeline, settings.parse_cache or job.state) as parser:
        sentences = labelled_sentences(job.train, parser, placeholders=True, progress=job.progress)
        dev_sentences = labelled_sentences(job.dev, parser, placeholders=True, name="dev", progress=job.progress)
        words = {token.text for sentence in sentences for token in sentence.tokens}
        vectors = reused.vectors if reused else load_vectors(settings, words)
        gold = _of_trained_types(dev_sentences, settings, "dev")

        if reused and "triggers" not in settings.modules:
            tagger, best_epoch = reused.tagger, None
        else:
            tagger, best_epoch, _ = train_tagger(
                _for_tagger(sentences, settings), gold, vectors, settings, progress=job.progress
            )
        modules = _Modules(tagger, _classifiers(sentences, vectors, settings, reused))
        model = BilstmModel(_manifest(modules, settings), modules.files(), parser)
        record = settings.record() | {
            "chosen_epoch": best_epoch,
            "module_scores": _module_scores(model, gold),
            "reused": reused.manifest.training if reused else None,  # how the modules not in "modules" were trained
        }
        only_18 = "tac2016" in (settings.train_types, settings.output_types)
        manifest = model.scored(job, TAC_2016_TYPES if only_18 else None, **record)

    if settings.retrain:
        log.info("Training again on train + dev. The dev scores stay those of the model that had not seen dev")
        sentences += dev_sentences
        if best_epoch:
            shorter = replace(settings, epochs=best_epoch)
            taggers = train_epochs(_for_tagger(sentences, settings), vectors, shorter, progress=job.progress)
            (tagger,) = deque(taggers, maxlen=1)
        modules = _Modules(tagger, _classifiers(sentences, vectors, settings, reused))
        manifest = replace(_manifest(modules, settings), training=manifest.training, dev_scores=manifest.dev_scores)
    return manifest, modules.files()


def _reused(settings: BilstmSettings) -> BilstmModel | None:
    if not settings.reuse:
        return None
    model = open_model(locate(settings.reuse))
    if not isinstance(model, BilstmModel):
        raise InputError(f"{settings.reuse}: a {model.manifest.architecture} model; --reuse takes a bilstm model")
    if (pipeline := model.manifest.settings["pipeline"]) != settings.pipeline:
        raise InputError(f"{settings.reuse}: was trained with another pipeline; add --pipeline {pipeline}")
    return model


def _only(wanted: Callable[[Event], bool], sentences: list[LabelledSentence], others: str) -> list[LabelledSentence]:
    kept = keeping(wanted, sentences)
    if not any(sentence.events for sentence in kept):
        raise InputError(f"all {others}; train without the setting that leaves them out")
    if dropped := sum(len(before.events) - len(after.events) for before, after in zip(sentences, kept, strict=True)):
        log.warning("%d %s, and are left out as asked", dropped, others)
    return kept


def _of_trained_types(sentences: list[LabelledSentence], settings: BilstmSettings, name: str) -> list[LabelledSentence]:
    if settings.train_types == "all":
        return sentences
    return _only(lambda event: event.type in TAC_2016_TYPES, sentences, f"{name} nuggets are outside the 18 types")


def _for_tagger(sentences: list[LabelledSentence], settings: BilstmSettings) -> list[LabelledSentence]:
    typed = _of_trained_types(sentences, settings, "trigger-training")
    if settings.multi_word:
        return typed
    return _only(lambda event: len(event.tokens) == 1, typed, "trigger-training nuggets have several words")


def _classifiers(
    sentences: list[LabelledSentence], vectors: WordVectors, settings: BilstmSettings, reused: BilstmModel | None
) -> dict[str, Classifier]:
    classifiers = dict(reused.classifiers) if reused else {}
    for attribute in ("type", "realis"):
        if attribute not in settings.modules:
            continue
        # Realis is learnt from triggers of every type, also in the paper's 18-type setup.
        gold = _of_trained_types(sentences, settings, "type-training") if attribute == "type" else sentences
        if classifier := train_classifier(attribute, gold, vectors, settings):
            classifiers[attribute] = classifier
        elif reused:
            raise InputError("no training nugget has a realis; leave realis out of --modules")
    return classifiers


def _module_scores(model: BilstmModel, gold: list[LabelledSentence]) -> dict[str, Any]:
    scores = scores_on_sentences(model, gold)
    log.info(
        "Each module alone, dev F1 (type and realis on gold triggers, averaged over classes): %s",
        ", ".join(f"{name} {figures.f1 or 0:.1f}" for name, figures in scores.items()),
    )
    return {name: figures._asdict() for name, figures in scores.items()}


def _manifest(modules: _Modules, settings: BilstmSettings) -> Manifest:
    classes = {attribute: classifier.model.classes for attribute, classifier in modules.classifiers.items()}
    return Manifest(
        architecture=settings.architecture,
        language=None,
        types=[name for name in classes["type"] if settings.output_types == "all" or name in TAC_2016_TYPES],
        realis=classes.get("realis", []),
        threshold=0,
        settings={"pipeline": settings.pipeline},
    )
