"""Running a trained transformer: triggers, then their arguments, and for the whole document, coreference."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eventnugget.detectors.manifest import Files, Manifest
from eventnugget.detectors.model import Findings, Model
from eventnugget.detectors.transformer import migration
from eventnugget.detectors.transformer.arguments import RoleScheme
from eventnugget.detectors.transformer.design import ARGUMENTS_FILE, GRAPH_FILE, Design
from eventnugget.detectors.transformer.embeddings import TOKENIZER_FILE, Embeddings, read_tokenizer
from eventnugget.detectors.transformer.encoder import Encoded, open_encoder
from eventnugget.detectors.transformer.linking.linker import Linker
from eventnugget.detectors.transformer.runtime import start_session
from eventnugget.detectors.transformer.spans import Floats
from eventnugget.detectors.transformer.triggers import Predictions, TriggerScheme
from eventnugget.detectors.transformer.windows import Integers, Tokenized, Window, WindowCutter
from eventnugget.document import Nugget, Span


class _Pass(NamedTuple):
    """What the encoder made of a passage. `states` and `windows` have an entry for each candidate."""

    tokenized: Tokenized
    predictions: Predictions
    states: Floats
    windows: Integers
    token_states: list[Floats]


class TransformerModel(Model):
    def __init__(self, manifest: Manifest, files: Files) -> None:
        super().__init__(manifest)
        is_old = manifest.format_version == 1
        self.design = design = migration.design_of(manifest) if is_old else Design.from_json(manifest.settings)
        self.scheme = TriggerScheme(design.type_sets, manifest.realis)
        self.linker: Callable[[str, list[Nugget], NDArray[np.float16]], list[Nugget]] | None = None
        """Takes a document's text, its nuggets and their triggers' states."""
        if is_old:
            tokenizer = read_tokenizer(files[TOKENIZER_FILE])
            self._encode = migration.encoder_of(manifest, files, self.scheme)
        else:
            embeddings = Embeddings.from_files(files)
            tokenizer, self._encode = embeddings.tokenizer, open_encoder(files[GRAPH_FILE], embeddings)
            self.linker = Linker(design.linker, files, embeddings).link if design.linker else None
        self._cutter = WindowCutter(tokenizer, design.window)
        if arguments := design.arguments:
            self._roles = RoleScheme.of(arguments, manifest.roles)
            self._tag_arguments = start_session(files[ARGUMENTS_FILE])
        # The longest window fails now, and not in the middle of a job, if the network has fewer positions.
        trial = self._run(Window(np.zeros(design.window, np.int64), 0, 0, np.empty(0, np.int64)))
        if trial.rows.shape[1] != self.scheme.width or self.scheme.types != manifest.types:
            raise ValueError("its labels are not those of the network")

    def find(self, passages: Sequence[str], threshold: float, *, triggers_only: bool = False) -> list[Findings]:
        return [self._findings(passage, threshold, triggers_only) for passage in passages]

    def link(self, text: str, nuggets: list[Nugget], evidence: bytes) -> list[Nugget]:
        if not (self.linker and nuggets):
            return nuggets
        return self.linker(text, nuggets, np.frombuffer(evidence, np.float16).reshape(len(nuggets), -1))

    def predict(self, passage: str) -> Predictions:
        """The probabilities behind the nuggets, which a student learns from."""
        return self._pass(passage).predictions

    def _findings(self, passage: str, threshold: float, triggers_only: bool) -> Findings:
        encoded = self._pass(passage)
        found = list(self.scheme.decode(passage, encoded.predictions, self.design.calibration, threshold))
        if triggers_only or not found:
            return Findings([nugget for _, nugget in found])
        nuggets = self._with_arguments(passage, encoded, found)
        if not self.linker:
            return Findings(nuggets)
        return Findings(nuggets, encoded.states[[candidate for candidate, _ in found]].astype(np.float16).tobytes())

    def _pass(self, passage: str) -> _Pass:
        tokenized = self._cutter.cut(passage)
        words, rows, states, token_states = [], [], [], []
        # One window a call: int8 scales are computed over the whole input, so in a batch
        # a window's result would depend on its neighbours.
        for window in tokenized.windows:
            encoded = self._run(window)
            row_of_token = np.zeros(len(window.tokens), np.int64)
            row_of_token[encoded.candidates] = np.arange(len(encoded.candidates))
            row_of_word = row_of_token[window.word_tokens]
            passed = np.flatnonzero(row_of_word)
            words.append(passed + window.first_word)
            rows.append(encoded.rows[row_of_word[passed]])
            states.append(encoded.candidate_states[row_of_word[passed]])
            token_states.append(encoded.token_states)
            if len(passed) >= len(encoded.candidates):  # more words than tokens
                self.scheme.join_within_tokens(rows[-1], np.flatnonzero(np.diff(row_of_word[passed]) == 0))
        if not words:
            no_words, no_rows = np.empty(0, np.int64), np.empty((0, self.scheme.width), np.float32)
            return _Pass(tokenized, Predictions(tokenized.word_offsets, no_words, no_rows), no_rows, no_words, [])
        predictions = Predictions(tokenized.word_offsets, np.concatenate(words), np.concatenate(rows))
        windows = np.repeat(np.arange(len(words)), list(map(len, words)))
        return _Pass(tokenized, predictions, np.concatenate(states), windows, token_states)

    def _run(self, window: Window) -> Encoded:
        gates = np.full((len(window.tokens), 2), np.inf, np.float32)
        gates[window.word_tokens, 0] = self.design.gate
        gates[0] = -np.inf  # the opening token always passes, so no tensor is ever empty
        return self._encode(window.tokens, gates)

    def _with_arguments(self, passage: str, encoded: _Pass, found: list[tuple[int, Nugget]]) -> list[Nugget]:
        nuggets, tokenized = [nugget for _, nugget in found], encoded.tokenized
        if not self.design.arguments:
            return nuggets
        by_context: dict[tuple[int, Span], list[int]] = defaultdict(list)
        candidates = np.array([candidate for candidate, _ in found], np.int64)
        words = encoded.predictions.candidates[candidates]
        for number, (window_number, word) in enumerate(zip(encoded.windows[candidates].tolist(), words, strict=True)):
            if nuggets[number].type in self.manifest.roles:
                window = tokenized.windows[window_number]
                tokens = tokenized.context_range(window, word, whole_window=self._roles.whole_window)
                by_context[window_number, tokens].append(number)
        for (window_number, tokens), numbers in by_context.items():
            window = tokenized.windows[window_number]
            context = tokenized.context(window, *tokens)
            inputs: dict[str, np.ndarray] = {
                "states": encoded.token_states[window_number][context.tokens],
                "trigger_states": encoded.states[candidates[numbers]],
                "distances": context.distances(window.word_tokens[words[numbers] - window.first_word]),
                "types": np.array([self._roles.type_numbers[nuggets[number].type] for number in numbers], np.int64),
            }
            (probabilities,) = self._tag_arguments(inputs)
            for number, of_event in zip(numbers, probabilities.swapaxes(0, 1), strict=True):
                nugget, least = nuggets[number], self.design.arguments.threshold
                arguments = self._roles.decode(passage, context, nugget.type, of_event, least)
                nuggets[number] = replace(nugget, arguments=arguments)
        return nuggets
