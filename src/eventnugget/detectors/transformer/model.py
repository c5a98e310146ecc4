"""Running a trained transformer: triggers, then their arguments, and for the whole document, coreference."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from eventnugget.detectors.manifest import Files, Manifest, set_aside
from eventnugget.detectors.model import Findings, Model
from eventnugget.detectors.transformer import migration
from eventnugget.detectors.transformer.arguments import ArgumentFinder
from eventnugget.detectors.transformer.blas import one_blas_thread
from eventnugget.detectors.transformer.design import (
    ARGUMENTS_FILE,
    LOWER_FILE,
    TAUGHT_FILE,
    TYPE_SPACE_FILE,
    UPPER_FILE,
    Design,
)
from eventnugget.detectors.transformer.embeddings import EMBEDDINGS_FILE, TOKENIZER_FILE, read_tokenizer
from eventnugget.detectors.transformer.encoder import Encoded, Encoder, ExtraGate
from eventnugget.detectors.transformer.packing import portions
from eventnugget.detectors.transformer.teaching.space import TypeSpace
from eventnugget.detectors.transformer.teaching.taught import Learnt, TaughtTypes
from eventnugget.detectors.transformer.triggers import Predictions, Trigger, TriggerScheme
from eventnugget.detectors.transformer.windows import Tokenized, WindowCutter
from eventnugget.document import Nugget

_CHARACTERS_AT_ONCE = 12_000
"""The states of all tokens of a batch are in memory together, so a longer list of passages is cut up."""


class TransformerModel(Model):
    """A transformer's model folder, opened. Its parts for arguments and coreference open when first needed."""

    def __init__(self, manifest: Manifest, files: Files) -> None:
        super().__init__(manifest)
        is_old = manifest.format_version == 1
        self.design = design = migration.design_of(manifest) if is_old else Design.from_json(manifest.settings)
        self.scheme = TriggerScheme(design.type_sets, manifest.realis)
        self._encoder: Callable[[Tokenized, ExtraGate | None], Encoded]
        if is_old:
            tokenizer, self._encoder = read_tokenizer(files[TOKENIZER_FILE]), migration.OldEncoder(manifest, files)
        else:
            self._encoder = encoder = Encoder(files, design.gate, self.scheme.width)
            self._embeddings, tokenizer = encoder.embeddings, encoder.embeddings.tokenizer
        self._cutter = WindowCutter(tokenizer, design.window, keeps_bare_spaces=is_old)
        self._for_teaching = set_aside(files, TYPE_SPACE_FILE) if TYPE_SPACE_FILE in files else {}
        opened = (migration.GRAPH_FILE, LOWER_FILE, UPPER_FILE, EMBEDDINGS_FILE, TOKENIZER_FILE, TAUGHT_FILE)
        self._files = {name: files[name] for name in files if name not in (*opened, TYPE_SPACE_FILE)}
        self._opened_finder: ArgumentFinder | None = None
        self._opening = threading.Lock()
        self.taught = self._taught_types(files[TAUGHT_FILE]) if TAUGHT_FILE in files else None
        if not (self.taught or self.scheme.types == manifest.types):
            raise ValueError("its labels are not those of the network")

    def _taught_types(self, content: bytes) -> TaughtTypes:
        learnt = Learnt.from_bytes(content)
        return TaughtTypes(learnt, self.type_space, self.scheme, self.design.calibration, self.manifest.types)

    @cached_property
    def type_space(self) -> TypeSpace:
        """Only a model that has the file of that name can be taught."""
        return TypeSpace(self._for_teaching[TYPE_SPACE_FILE], self._embeddings)

    @cached_property
    def linker(self) -> Callable[[Sequence[tuple[str, list[Nugget], NDArray[np.float16]]]], list[list[Nugget]]] | None:
        """Takes some documents, each as its text, its nuggets and their triggers' states."""
        if not self.design.linker:
            return None
        from eventnugget.detectors.transformer.linking.linker import Linker

        return Linker(self.design.linker, self._files, self._embeddings).link

    def _argument_finder(self) -> ArgumentFinder:
        with self._opening:
            if self._opened_finder is None:
                assert self.design.arguments
                self._opened_finder = ArgumentFinder(self.design.arguments, self._files[ARGUMENTS_FILE])
                del self._files[ARGUMENTS_FILE]
            return self._opened_finder

    @one_blas_thread()
    def find(self, passages: Sequence[str], threshold: float, *, triggers_only: bool = False) -> list[Findings]:
        batches = (passages[part] for part in portions(list(map(len, passages)), _CHARACTERS_AT_ONCE))
        return [findings for batch in batches for findings in self._findings(batch, threshold, triggers_only)]

    @one_blas_thread()
    def link(self, texts: Sequence[str], findings: Sequence[Findings]) -> list[list[Nugget]]:
        if not (findings and self.linker):
            return super().link(texts, findings)
        return self.linker(
            [
                (text, nuggets, np.frombuffer(evidence, np.float16).reshape(len(nuggets), -1))
                for text, (nuggets, evidence) in zip(texts, findings, strict=True)
            ]
        )

    def predict(self, passage: str) -> Predictions:
        """Give the probabilities behind the nuggets, which a student learns from."""
        encoded = self.encode([passage])
        return Predictions(encoded.tokenized.word_offsets, encoded.candidates, encoded.rows)

    def encode(
        self, passages: Sequence[str], extra_gate: ExtraGate | None = None, *, all_sentences: bool = False
    ) -> Encoded:
        """Run the encoder. Arguments can be found afterwards only with `all_sentences`."""
        encoded = self._encoder(self._cutter.cut(*passages, all_sentences=all_sentences), extra_gate)
        self.scheme.join_within_tokens(encoded.rows, np.flatnonzero(np.diff(encoded.token_rows) == 0))
        return encoded

    def triggers(self, encoded: Encoded, threshold: float) -> list[Trigger]:
        """Decode the trained types' nuggets, without arguments, from the candidates that passed the model's gate."""
        own = np.flatnonzero(encoded.gate_margins > 0)
        words, calibration = encoded.tokenized.words, self.design.calibration
        found = self.scheme.decode(words, encoded.candidates[own], encoded.rows[own], calibration, threshold)
        return [Trigger(own.item(candidate), nugget) for candidate, nugget in found]

    def _findings(self, passages: Sequence[str], threshold: float, triggers_only: bool) -> Iterator[Findings]:
        wants_arguments = bool(self.design.arguments) and not triggers_only
        if taught := self.taught:
            encoded = self.encode(passages, taught.learnt.gate.passes, all_sentences=wants_arguments)
            triggers = taught.triggers(self, encoded, threshold)
        else:
            encoded = self.encode(passages, all_sentences=wants_arguments)
            triggers = self.triggers(encoded, threshold)
        nuggets = self._with_arguments(encoded, triggers) if wants_arguments else [each.nugget for each in triggers]
        candidates = np.array([trigger.candidate for trigger in triggers], np.int64)
        wants_evidence = triggers and not triggers_only and self.linker
        evidence = encoded.states[candidates if wants_evidence else candidates[:0]].astype(np.float16)
        passage_numbers = encoded.tokenized.words.passage_numbers[encoded.candidates[candidates]]
        limits = passage_numbers.searchsorted(np.arange(len(passages) + 1)).tolist()
        return (Findings(nuggets[own], evidence[own].tobytes()) for own in map(slice, limits, limits[1:]))

    def _with_arguments(self, encoded: Encoded, triggers: list[Trigger]) -> list[Nugget]:
        nuggets = [trigger.nugget for trigger in triggers]
        if tagged := [number for number, nugget in enumerate(nuggets) if nugget.type in self.manifest.roles]:
            found = self._argument_finder()(encoded, [triggers[number] for number in tagged])
            for number, arguments in zip(tagged, found, strict=True):
                nuggets[number] = replace(nuggets[number], arguments=arguments)
        return nuggets
