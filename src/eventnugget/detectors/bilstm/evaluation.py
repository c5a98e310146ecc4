"""Scoring each module by itself, as in the paper's tables 3, 5 and 6."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from eventnugget.detectors.bilstm.classifier import class_averaged_scores
from eventnugget.detectors.bilstm.model import BilstmModel
from eventnugget.detectors.bilstm.tagger import trigger_scores
from eventnugget.detectors.model import Model
from eventnugget.detectors.papers.gold import LabelledSentence, labelled_sentences
from eventnugget.document import Document, labelled
from eventnugget.errors import InputError
from eventnugget.scoring import PRF


class Loaded(Protocol):
    """What `eventnugget.load` returns, which this layer cannot import."""

    @property
    def model(self) -> Model: ...


def module_scores(model: Loaded, gold: Iterable[Document]) -> dict[str, PRF]:
    """Score triggers with double tags ignored, and type and realis on gold triggers, averaged over classes."""
    bilstm = model.model
    if not isinstance(bilstm, BilstmModel):
        raise InputError(f"a {bilstm.manifest.architecture} model has no modules to score; give a bilstm model")
    sentences = labelled_sentences(list(labelled(gold)), bilstm.parser, placeholders=True, name="gold")
    return scores_on_sentences(bilstm, sentences)


def scores_on_sentences(model: BilstmModel, gold: Sequence[LabelledSentence]) -> dict[str, PRF]:
    classified = {name: class_averaged_scores(name, classifier, gold) for name, classifier in model.classifiers.items()}
    return {"triggers": trigger_scores(model.tagger, gold), **classified}
