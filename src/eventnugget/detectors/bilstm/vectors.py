"""Word vectors: from a word2vec file, from the spaCy pipeline, or random."""

import json
import logging
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from eventnugget.detectors.bilstm.settings import RANDOM_VECTORS, BilstmSettings
from eventnugget.detectors.manifest import Files
from eventnugget.detectors.papers.linear import Floats
from eventnugget.detectors.papers.parsing import load_pipeline
from eventnugget.errors import InputError

log = logging.getLogger(__name__)

# A model carries its vectors, and Google News has three million. Tables list the commonest words first.
_COMMON_ROWS = 100_000
_RANDOM_DEVIATION = 0.1
_MOST_WORDS_A_VECTOR = 5


@dataclass(frozen=True)
class WordVectors:
    rows: dict[str, int]
    table: NDArray[np.float16]
    centroid: Floats
    """The mean of the whole source table, which stands in for unknown words."""

    def row(self, word: str) -> int | None:
        return self.rows.get(word, self.rows.get(word.lower()))

    def files(self) -> dict[str, bytes]:
        return {
            "vectors.json": json.dumps(self.rows).encode(),
            "vectors.safetensors": safetensors.numpy.save({"table": self.table, "centroid": self.centroid}),
        }

    @classmethod
    def from_files(cls, files: Files) -> Self:
        arrays = safetensors.numpy.load(files["vectors.safetensors"])
        return cls(json.loads(files["vectors.json"]), arrays["table"], arrays["centroid"])


def load_vectors(settings: BilstmSettings, words: Collection[str]) -> WordVectors:
    """The vectors of the commonest words, and of all `words`."""
    if settings.vectors == RANDOM_VECTORS:
        rows = {word: row for row, word in enumerate(sorted(words))}
        shape = (len(rows), settings.vector_size)
        table = np.random.default_rng(settings.seed).normal(0, _RANDOM_DEVIATION, shape).astype(np.float32)
    else:
        rows, table = _from_word2vec(Path(settings.vectors)) if settings.vectors else _from_spacy(settings.pipeline)
    needed = {rows[form] for word in words for form in (word, word.lower()) if form in rows}
    if not needed:
        raise InputError(f"{settings.vectors or settings.pipeline}: has no vector for any training word; choose others")
    kept = sorted(needed.union(range(min(_COMMON_ROWS, len(table)))))
    new_row = {old: new for new, old in enumerate(kept)}
    kept_rows = {word: new_row[row] for word, row in rows.items() if row in new_row}
    return WordVectors(kept_rows, table[kept].astype(np.float16), table.mean(axis=0, dtype=np.float32))


def check_pipeline_vectors(pipeline: str) -> None:
    """Refuse a pipeline with no word vectors, and warn of one whose words share a few, as in spaCy's medium ones."""
    vectors = load_pipeline(pipeline).nlp.vocab.vectors
    if not vectors.key2row:
        raise InputError(f"{pipeline} has no table of word vectors; choose a larger pipeline, or give --vectors")
    if len(vectors.key2row) > _MOST_WORDS_A_VECTOR * vectors.shape[0]:
        log.warning(
            f"{pipeline} has only {vectors.shape[0]:,} distinct vectors for {len(vectors.key2row):,} words, so the "
            "model will be much less accurate; choose a large pipeline such as en_core_web_lg, or give --vectors"
        )


def _from_spacy(pipeline: str) -> tuple[dict[str, int], Floats]:
    vocabulary = load_pipeline(pipeline).nlp.vocab
    rows = {vocabulary.strings[key]: row for key, row in vocabulary.vectors.key2row.items()}
    return rows, np.asarray(vocabulary.vectors.data)


def _from_word2vec(path: Path) -> tuple[dict[str, int], Floats]:
    from gensim.models import KeyedVectors

    if not path.is_file():  # gensim would also fetch a URL
        raise InputError(f"{path}: no such file; give a word2vec file, or {RANDOM_VECTORS}")
    binary = ".bin" in (suffix.lower() for suffix in path.suffixes[-2:])
    try:
        vectors = KeyedVectors.load_word2vec_format(
            path.resolve(), binary=binary, encoding="utf-8-sig", unicode_errors="replace"
        )
    except (ValueError, EOFError, MemoryError) as error:
        raise InputError(
            f"{path}: not in word2vec's {'binary' if binary else 'text'} format ({error}); the first line must give "
            "the number of words and their size, and a binary file must be named .bin"
        ) from error
    if not np.isfinite(vectors.vectors.sum(dtype=np.float64)):
        raise InputError(f"{path}: holds a value that is no finite number; mend or remove that vector")
    return vectors.key_to_index, vectors.vectors
