"""The trigger module: the network, with its vocabularies."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Self

import safetensors.torch
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from eventnugget.detectors.bilstm.network import TAGS, Batch, Design, Network
from eventnugget.detectors.manifest import Files
from eventnugget.detectors.papers import bio
from eventnugget.detectors.papers.parsing import Sentence
from eventnugget.text.markup import PLACEHOLDERS

_TOKENS_AT_ONCE = 2048


class Tagger:
    def __init__(self, design: Design) -> None:
        self.network = Network(design)
        self._word_rows, self._tag_rows, self._relation_rows = (
            {name: row for row, name in enumerate(names, 1)} for names in (design.words, design.tags, design.relations)
        )

    def encode(self, sentence: Sentence) -> Tensor:
        """(tokens, the fields of a `Batch`)"""
        words, tags, relations = self._word_rows, self._tag_rows, self._relation_rows
        return torch.tensor(
            [(words.get(t.text, 0), tags.get(t.tag, 0), relations.get(t.relation, 0), t.head, 1) for t in sentence]
        )

    def logits(self, encoded: list[Tensor]) -> Tensor:
        words, tags, relations, heads, present = pad_sequence(encoded, batch_first=True).unbind(dim=-1)
        logits: Tensor = self.network(Batch(words, tags, relations, heads, present.bool()))
        return logits

    def triggers(self, sentences: Sequence[Sentence]) -> list[list[tuple[range, float]]]:
        """The triggers of each sentence, with their mean probability of being no O."""
        found: list[list[tuple[range, float]]] = [[] for _ in sentences]
        for numbers in _batches(sentences):
            with torch.inference_mode():
                batch = self.logits([self.encode(sentences[number]) for number in numbers]).softmax(dim=-1).numpy()
            for number, probabilities in zip(numbers, batch, strict=True):
                best = zip(sentences[number], probabilities.argmax(axis=1), strict=False)
                tags = [bio.OUTSIDE if token.text in PLACEHOLDERS.values() else TAGS[tag] for token, tag in best]
                found[number] = [(tokens, 1 - float(probabilities[tokens, 0].mean())) for tokens, _ in bio.decode(tags)]
        return found

    def files(self) -> dict[str, bytes]:
        return {
            "triggers.json": json.dumps(asdict(self.network.design)).encode(),
            "triggers.safetensors": safetensors.torch.save(self.network.state_dict()),
        }

    @classmethod
    def from_files(cls, files: Files) -> Self:
        tagger = cls(Design(**json.loads(files["triggers.json"])))
        tagger.network.load_state_dict(safetensors.torch.load(files["triggers.safetensors"]))
        return tagger


def _batches(sentences: Sequence[Sentence]) -> Iterator[list[int]]:
    batch: list[int] = []
    for number in sorted(range(len(sentences)), key=lambda number: len(sentences[number])):
        if batch and (len(batch) + 1) * len(sentences[number]) > _TOKENS_AT_ONCE:
            yield batch
            batch = []
        batch.append(number)
    if batch:
        yield batch
