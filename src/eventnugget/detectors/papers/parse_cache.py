"""Parses on disk, so that a corpus is tagged and parsed once for any number of training runs."""

import hashlib
import json
import sqlite3
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path

import platformdirs

from eventnugget.detectors.papers.parsing import Parser, Sentence, Token, load_pipeline
from eventnugget.errors import InputError
from eventnugget.version import __version__


@contextmanager
def caching_parser(pipeline: str, folder: str | None = None) -> Iterator[Parser]:
    versions = f"{pipeline} {load_pipeline(pipeline).nlp.meta['version']} {version('spacy')} {__version__} "
    path = Path(folder or platformdirs.user_cache_dir("eventnugget"), "parses.sqlite")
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
