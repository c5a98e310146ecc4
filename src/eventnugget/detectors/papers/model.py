"""What the published systems do alike at detection time."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from eventnugget.detectors.manifest import Manifest
from eventnugget.detectors.model import Findings, Model, TrainingJob
from eventnugget.detectors.papers.parsing import Parser, Sentence
from eventnugget.document import Nugget, Realis
from eventnugget.scoring import score


class Trigger(NamedTuple):
    sentence: Sentence
    tokens: range


class Prediction(NamedTuple):
    trigger: Trigger
    type: str
    realis: str | None
    score: float


class ParsingModel(Model):
    """A model that reads parsed sentences. Its threshold is 0, as the papers take each classifier's best class."""

    def __init__(self, manifest: Manifest, parser: Parser) -> None:
        super().__init__(manifest)
        self.parser = parser

    @abstractmethod
    def predict(self, sentences: list[Sentence]) -> Iterable[Prediction]: ...

    def find(self, passages: Sequence[str], threshold: float, *, triggers_only: bool = False) -> list[Findings]:
        return [Findings(self._nuggets(passage, threshold)) for passage in passages]

    def _nuggets(self, passage: str, threshold: float) -> list[Nugget]:
        nuggets = []
        for (sentence, tokens), name, realis, probability in self.predict(self.parser(passage)):
            start, end, rounded = sentence[tokens[0]].start, sentence[tokens[-1]].end, round(probability, 4)
            if rounded >= threshold and name in self.manifest.types:
                nuggets.append(
                    Nugget(start, end, passage[start:end], name, Realis(realis) if realis else None, rounded)
                )
        return nuggets

    def scored(self, job: TrainingJob, types: Collection[str] | None = None, **training: Any) -> Manifest:
        """The manifest, with this model's scores on the job's dev set and a record of its training."""
        return replace(
            self.manifest,
            dev_scores=score(job.dev, job.detect(self, job.dev, 0), types=types).to_json(),
            training=training,
        )
