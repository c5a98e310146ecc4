"""Running an exported transformer with onnxruntime."""

import numpy as np
import onnxruntime

from eventnugget.detectors.detector import Detector
from eventnugget.detectors.manifest import Files, Manifest
from eventnugget.detectors.transformer.labels import LabelScheme, Predictions
from eventnugget.detectors.transformer.windows import WindowCutter
from eventnugget.document import Nugget
from eventnugget.errors import InputError

GRAPH_FILE = "model.onnx"
TOKENIZER_FILE = "tokenizer.json"

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


class TransformerDetector(Detector):
    def __init__(self, manifest: Manifest, files: Files, device: str = "cpu") -> None:
        super().__init__(manifest)
        self.scheme = LabelScheme.of(manifest)
        self._cutter = WindowCutter(files[TOKENIZER_FILE].decode(), manifest.settings["window"])
        self._gate = np.array(manifest.settings["gate"], np.float32)
        self._session = _start_session(files[GRAPH_FILE], device)
        if self._session.get_outputs()[1].shape[1] != self.scheme.width:
            raise ValueError("its labels are not those of the network")

    def find(self, passage: str, threshold: float) -> list[Nugget]:
        return self.scheme.decode(passage, self.predict(passage), threshold)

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


def _start_session(graph: bytes, device: str) -> onnxruntime.InferenceSession:
    if device not in _PROVIDERS:
        raise InputError(f"unknown device {device!r}; choose from {', '.join(_PROVIDERS)}")
    if _PROVIDERS[device] not in onnxruntime.get_available_providers():
        raise InputError(
            "this onnxruntime has no CUDA provider; run pip uninstall onnxruntime && "
            "pip install onnxruntime-gpu, or use --device cpu"
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # windows are too small to split; threads take one each
    options.enable_mem_pattern = False  # shapes change with every window
    options.log_severity_level = 3
    # From bytes, not from a path: a graph then cannot name other files to read.
    session = onnxruntime.InferenceSession(graph, options, providers=[_PROVIDERS[device]])
    # onnxruntime falls back to the CPU when the provider cannot start.
    if _PROVIDERS[device] not in session.get_providers():
        raise InputError("CUDA did not start; check the GPU, its driver and cuDNN, or use --device cpu")
    return session
