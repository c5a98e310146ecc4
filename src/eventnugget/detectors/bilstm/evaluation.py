"""Scoring each module by itself, as in the paper's tables 3, 5 and 6."""

from collections.abc import Iterable, Sequence

from eventnugget.detectors.bilstm.classifier_training import class_averaged_scores
from eventnugget.detectors.bilstm.model import BilstmModel
from eventnugget.detectors.bilstm.tagger_training import trigger_scores
from eventnugget.detectors.papers.gold import LabelledSentence, labelled_sentences
from eventnugget.document import Document, labelled
from eventnugget.scoring import PRF


def module_scores(model: BilstmModel, gold: Iterable[Document]) -> dict[str, PRF]:
    """Triggers with double tags ignored; type and realis on gold triggers, averaged over classes."""
    return scores_on_sentences(
        model, labelled_sentences(list(labelled(gold)), model.parser, model.readable, name="gold")
    )


def scores_on_sentences(model: BilstmModel, gold: Sequence[LabelledSentence]) -> dict[str, PRF]:
    classified = {name: class_averaged_scores(name, classifier, gold) for name, classifier in model.classifiers.items()}
    return {"triggers": trigger_scores(model.tagger, gold), **classified}
