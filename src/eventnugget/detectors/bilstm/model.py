"""Detection with the three modules in turn: triggers, then their type and their realis."""

from collections.abc import Iterator

from eventnugget.detectors.bilstm.classifier import Classifier
from eventnugget.detectors.bilstm.tagger import Tagger
from eventnugget.detectors.bilstm.vectors import WordVectors
from eventnugget.detectors.manifest import Files, Manifest
from eventnugget.detectors.papers.model import ParsingModel, Prediction, Trigger
from eventnugget.detectors.papers.parsing import Parser, Sentence, load_pipeline


class BilstmModel(ParsingModel):
    reads_placeholders = True

    def __init__(self, manifest: Manifest, files: Files, parser: Parser | None = None) -> None:
        super().__init__(manifest, parser or load_pipeline(manifest.settings["pipeline"]))
        self.vectors = WordVectors.from_files(files)
        self.tagger = Tagger.from_files(files)
        attributes = ("type", "realis") if manifest.realis else ("type",)
        self.classifiers = {name: Classifier.from_files(files, name, self.vectors) for name in attributes}

    def predict(self, sentences: list[Sentence]) -> Iterator[Prediction]:
        for sentence, found in zip(sentences, self.tagger.triggers(sentences), strict=True):
            for tokens, trigger_probability in found:
                trigger = Trigger(sentence, tokens)
                best = {name: classifier.predict([trigger])[0] for name, classifier in self.classifiers.items()}
                (name, type_probability), (realis, _) = best["type"], best.get("realis", (None, 0))
                yield Prediction(trigger, name, realis, trigger_probability * type_probability)
