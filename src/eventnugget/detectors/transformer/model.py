"""Running an exported transformer with onnxruntime."""

from collections.abc import Sequence

import numpy as np
import onnxruntime

from eventnugget.detectors.manifest import Files, Manifest
from eventnugget.detectors.model import Findings, Model
from eventnugget.detectors.transformer.labels import LabelScheme, Predictions
from eventnugget.detectors.transformer.windows import WindowCutter

GRAPH_FILE = "model.onnx"
TOKENIZER_FILE = "tokenizer.json"


class TransformerModel(Model):
    def __init__(self, manifest: Manifest, files: Files) -> None:
        super().__init__(manifest)
        self.scheme = LabelScheme.of(manifest)
        self._cutter = WindowCutter(files[TOKENIZER_FILE].decode(), manifest.settings["window"])
        self._gate = np.array(manifest.settings["gate"], np.float32)
        self._session = _start_session(files[GRAPH_FILE])
        if self._session.get_outputs()[1].shape[1] != self.scheme.width:
            raise ValueError("its labels are not those of the network")

    def find(self, passages: Sequence[str], threshold: float, *, triggers_only: bool = False) -> list[Findings]:
        return [Findings(self.scheme.decode(passage, self.predict(passage), threshold)) for passage in passages]

    def predict(self, passage: str) -> Predictions:
        word_offsets, windows = self._cutter.cut(passage)
        candidates, rows = [np.empty(0, np.int64)], [np.empty((0, self.scheme.width), np.float32)]
        # One window a call: int8 scales are computed over the whole input, so in a batch
        # a window's result would depend on its neighbours.
        for window in windows:
            gates = np.full(len(window.pieces), np.inf, np.float32)
            gates[window.word_pieces] = self._gate
            gates[0] = -np.inf  # the opening token always passes, so no tensor is ever empty
            kept, probabilities = self._session.run(None, {"pieces": window.pieces, "gates": gates})
            row_of_piece = np.zeros(len(window.pieces), np.int64)
            row_of_piece[kept] = np.arange(len(kept))
            row_of_word = row_of_piece[window.word_pieces]
            passed = np.flatnonzero(row_of_word)
            candidates.append(passed + window.first_word)
            rows.append(probabilities[row_of_word[passed]])
            if len(passed) >= len(kept):  # more words than pieces
                self.scheme.inside_piece(rows[-1], np.flatnonzero(np.diff(row_of_word[passed]) == 0))
        return Predictions(word_offsets, np.concatenate(candidates), np.concatenate(rows))


def _start_session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # windows are too small to split; threads take one each
    options.enable_mem_pattern = False  # shapes change with every window
    options.log_severity_level = 3
    # From bytes, not from a path: a graph then cannot name other files to read.
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
