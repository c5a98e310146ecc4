"""An encoder's tokenizer and its table of token vectors, which all parts of a model read."""

import io
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from tokenizers import Tokenizer

from eventnugget.detectors.manifest import Files

TOKENIZER_FILE = "tokenizer.json"
EMBEDDINGS_FILE = "embeddings.npz"


@dataclass(frozen=True)
class Embeddings:
    tokenizer: Tokenizer
    table: NDArray[np.int8]
    scales: NDArray[np.float32]
    """Each row of the table has a scale of its own, so that int8 loses next to nothing."""

    @property
    def width(self) -> int:
        return int(self.table.shape[1])

    def vectors(self, ids: ArrayLike) -> NDArray[np.float32]:
        rows = np.asarray(ids, np.intp)
        vectors = self.table.take(rows, axis=0).astype(np.float32)
        vectors *= self.scales[rows, None]
        return vectors

    @classmethod
    def from_files(cls, files: Files) -> Self:
        with np.load(io.BytesIO(files[EMBEDDINGS_FILE]), allow_pickle=False) as arrays:
            table, scales = arrays["table"], arrays["scales"]
        del arrays  # it holds the file's content, whose room the tokenizer can use
        return cls(read_tokenizer(files[TOKENIZER_FILE]), table, scales)


def read_tokenizer(content: bytes) -> Tokenizer:
    tokenizer = Tokenizer.from_buffer(content)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text is only text
    return tokenizer
