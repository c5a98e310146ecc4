"""Brown clusters, NOMLEX and WordNet."""

import threading
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import regex

from eventnugget.errors import InputError
from eventnugget.formats.input_file import InputFile

BROWN_PREFIXES = (11, 13, 16)

_BROWN_LINE = regex.compile(r"\s*(?P<bits>[01]+)\s+(?P<word>\S+)(?:\s+\d+)?\s*")
_NOMLEX_ENTRY = regex.compile(r"\(NOM\w*\s+(?=:)", regex.IGNORECASE)
_WORDNET_CLASSES = {"NOUN": "n", "PROPN": "n", "VERB": "v", "AUX": "v", "ADJ": "a", "ADV": "r"}
_WORDNET_LOCK = threading.Lock()  # NLTK seeks about in files that all threads share


def read_brown(path: str) -> dict[str, str]:
    """Each word's cluster, as far down the tree as the longest prefix goes."""
    file, clusters = InputFile(Path(path)), {}
    for number, line in file.lines():
        if match := _BROWN_LINE.fullmatch(line):
            clusters[match["word"]] = match["bits"][: max(BROWN_PREFIXES)]
        elif line.strip():
            raise InputError(f"{file.at(number)}: not a Brown cluster; write a bit path, a tab and a word")
    if not clusters:
        raise InputError(f"{file}: holds no Brown cluster; write a bit path, a tab and a word on each line")
    return clusters


def read_nomlex(path: str) -> dict[str, str]:
    """The verb behind each nominalisation. A verb maps to itself, so that the two share a feature."""
    file, verbs = InputFile(Path(path)), {}
    for entry in _NOMLEX_ENTRY.split(file.text()):
        noun, verb = (regex.search(rf'(?i):{key}\s+"([^"]+)"', entry) for key in ("ORTH", "VERB"))
        if noun and verb:
            verbs[noun[1].lower()] = verb[1].lower()
    if not verbs:
        raise InputError(f'{file}: holds no entry like (NOM :ORTH "arrival" :VERB "arrive"); give the NOMLEX file')
    return {verb: verb for verb in verbs.values()} | verbs


@cache
def load_wordnet() -> Any:
    from nltk.corpus import wordnet

    try:
        wordnet.ensure_loaded()
    except LookupError as error:
        raise InputError("WordNet is not installed; run python -m nltk.downloader wordnet") from error
    return wordnet


@lru_cache(maxsize=100_000)
def synonyms_and_hypernyms(lemma: str, word_class: str) -> tuple[list[str], list[str]]:
    """Over all senses of the word in its part of speech, as the paper names no way to choose one."""
    if word_class not in _WORDNET_CLASSES:
        return [], []
    with _WORDNET_LOCK:
        senses = load_wordnet().synsets(lemma, _WORDNET_CLASSES[word_class])
        synonyms = {name.lower() for sense in senses for name in sense.lemma_names()}
        hypernyms = {above.name() for sense in senses for above in sense.hypernyms()}
    return sorted(synonyms), sorted(hypernyms)
