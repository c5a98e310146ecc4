"""Sentences with tags and dependencies, and a cache of them. spaCy stands in for the papers' Stanford CoreNLP."""

import hashlib
import json
import sqlite3
import sys
import threading
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from importlib.metadata import version
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, Protocol

import regex
import spacy
from spacy.language import Language
from spacy.pipeline import Lemmatizer
from spacy.tokens import Doc

from eventnugget.errors import InputError
from eventnugget.version import __version__

_MOST_LEMMAS_KEPT = 100_000
_PARAGRAPH_BREAK = regex.compile(r"\n\s*\n")
# spaCy would make tokens of white space, refuse surrogates, and leave a word joined to an emoji.
_CHUNK = regex.compile(r"[^\s\p{Cc}\p{Cs}\p{So}\u200b\ufeff\ufe0f]+")


class Token(NamedTuple):
    start: int
    end: int
    text: str
    lemma: str
    tag: str
    """The fine part of speech: a Penn Treebank tag in English."""
    word_class: str
    """The Universal Dependencies part of speech."""
    entity: str
    relation: str
    head: int
    """The governor's position in the sentence. The root has its own position."""


Sentence = list[Token]


class Parser(Protocol):
    name: str

    def __call__(self, passage: str) -> list[Sentence]: ...


class Pipeline:
    """An installed spaCy pipeline, which threads may share."""

    def __init__(self, name: str, nlp: Language) -> None:
        self.name, self.nlp = name, nlp
        self._lock = threading.Lock()

    def __call__(self, passage: str) -> list[Sentence]:
        paragraphs, position = [], 0
        for end in [*(gap.start() for gap in _PARAGRAPH_BREAK.finditer(passage)), len(passage)]:
            if chunks := list(_CHUNK.finditer(passage, position, end)):
                paragraphs.append(chunks)
            position = end
        texts = [" ".join(chunk[0] for chunk in chunks) for chunks in paragraphs]
        # Outside a memory zone, spaCy keeps every word that it has ever seen. Its lemmatiser does so even inside.
        with self._lock, self.nlp.memory_zone():
            for _, component in self.nlp.pipeline:
                if isinstance(component, Lemmatizer) and len(component.cache) > _MOST_LEMMAS_KEPT:
                    component.cache.clear()
            parsed = zip(self.nlp.pipe(texts), paragraphs, strict=True)
            return [sentence for doc, chunks in parsed for sentence in _sentences(doc, chunks)]


@cache
def load_pipeline(name: str) -> Pipeline:
    # Only installed pipelines: a name from a manifest must not import any other package, nor point at a path.
    if name not in spacy.util.get_installed_models():
        if not name.isidentifier():
            raise InputError(f"{name}: not the name of a spaCy pipeline; install a folder with python -m spacy package")
        raise InputError(f"the spaCy pipeline {name} is not installed; run python -m spacy download {name}")
    nlp = spacy.load(name)
    if not nlp("One.").has_annotation("DEP"):
        raise InputError(f"the spaCy pipeline {name} has no dependency parser; choose one that has")
    return Pipeline(name, nlp)


def dependents(sentence: Sentence) -> list[list[int]]:
    """For each token, the positions of the tokens that it governs."""
    governed: list[list[int]] = [[] for _ in sentence]
    for position, token in enumerate(sentence):
        if token.head != position:
            governed[token.head].append(position)
    return governed


def _sentences(doc: Doc, chunks: list[regex.Match[str]]) -> list[Sentence]:
    chunk_starts = list(accumulate((len(chunk[0]) + 1 for chunk in chunks), initial=0))

    def in_passage(offset: int) -> int:
        number = bisect_right(chunk_starts, offset) - 1
        return chunks[number].start() + offset - chunk_starts[number]

    return [
        [
            Token(
                start=in_passage(token.idx),
                end=in_passage(token.idx + len(token) - 1) + 1,
                text=token.text,
                lemma=(token.lemma_ or token.text).lower(),
                tag=token.tag_ or token.pos_,
                word_class=token.pos_,
                entity=token.ent_type_,
                relation=token.dep_,
                head=(token.head.i if sentence.start <= token.head.i < sentence.end else token.i) - sentence.start,
            )
            for token in sentence
        ]
        for sentence in doc.sents
    ]


@contextmanager
def caching_parser(pipeline: str, folder: str | Path) -> Iterator[Parser]:
    """A parser that keeps its results in the folder, so that a later run need not parse the same text again."""
    versions = f"{pipeline} {load_pipeline(pipeline).nlp.meta['version']} {version('spacy')} {__version__} "
    path = Path(folder, "parses.sqlite")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o600)  # it holds the user's text
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)) as database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute("CREATE TABLE IF NOT EXISTS parses (key BLOB PRIMARY KEY, sentences TEXT)")
            yield _CachingParser(pipeline, versions, database)
    except sqlite3.Error as error:
        raise InputError(f"{path}: {error}; delete it, or name another folder with --parse-cache") from error


class _CachingParser:
    def __init__(self, name: str, versions: str, database: sqlite3.Connection) -> None:
        self.name, self._versions, self._database = name, versions, database
        self._lock = threading.Lock()

    def __call__(self, passage: str) -> list[Sentence]:
        key = hashlib.sha256((self._versions + passage).encode(errors="surrogatepass")).digest()
        with self._lock:
            if stored := self._database.execute("SELECT sentences FROM parses WHERE key = ?", [key]).fetchone():
                return [[_token(*fields) for fields in sentence] for sentence in json.loads(stored[0])]
            sentences = load_pipeline(self.name)(passage)
            self._database.execute("REPLACE INTO parses VALUES (?, ?)", [key, json.dumps(sentences)])
            return sentences


def _token(start: int, end: int, *rest: str) -> Token:
    *strings, head = rest
    return Token._make([start, end, *map(sys.intern, strings), head])  # a corpus repeats few strings many times
