"""Tagging each token with a type, then each trigger with a realis."""

import json
from collections.abc import Iterator
from statistics import fmean

from eventnugget.detectors.manifest import Files, Manifest
from eventnugget.detectors.maxent.classifier import Classifier
from eventnugget.detectors.maxent.features import FeatureExtractor
from eventnugget.detectors.maxent.lexicons import load_wordnet
from eventnugget.detectors.papers import bio
from eventnugget.detectors.papers.model import ParsingModel, Prediction, Trigger
from eventnugget.detectors.papers.parsing import Parser, Sentence, load_pipeline

FEATURES_FILE = "feature-sets.json"


class MaxentModel(ParsingModel):
    def __init__(self, manifest: Manifest, files: Files, parser: Parser | None = None) -> None:
        super().__init__(manifest, parser or load_pipeline(manifest.settings["pipeline"]))
        self._features = FeatureExtractor(**json.loads(files[FEATURES_FILE]))
        self._tagger = Classifier.from_files(files, "tags")
        self._realis = Classifier.from_files(files, "realis") if manifest.realis else None
        if "FS4" in self._features.sets:
            load_wordnet()

    def predict(self, sentences: list[Sentence]) -> Iterator[Prediction]:
        for sentence in sentences:
            tagged = self._tagger.predict(self._features.of_tokens(sentence, range(len(sentence))))
            for tokens, name in bio.decode([tag for tag, _ in tagged]):
                confidence = fmean(tagged[position][1] for position in tokens)
                yield Prediction(Trigger(sentence, tokens), name, self._realis_of(sentence, tokens), confidence)

    def _realis_of(self, sentence: Sentence, tokens: range) -> str | None:
        return self._realis.predict([self._features.of_trigger(sentence, tokens)])[0][0] if self._realis else None
