"""The portions in which work is handed out and recorded.

A shard is a list of passages. It may hold many short documents or part of a long one, so every core
stays busy and little is lost on a stop, whatever the input looks like.
"""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterator
from typing import NamedTuple

from eventnugget.detectors.model import Findings, Model
from eventnugget.detectors.model_set import Code, ModelSet
from eventnugget.formats.codec import nugget_from_record, nuggets_json
from eventnugget.pipeline.options import Search


class Passage(NamedTuple):
    """A stretch of cleaned text, and the language of the model that reads it."""

    text: str
    language: Code
    is_whole: bool
    """It is all of its document, so the worker links its nuggets too. One process could not link for a cluster."""


Shard = list[Passage]
Found = list[Findings]
"""What the model found in each passage of a shard."""

# Journals are matched shard by shard, so changing these makes unfinished jobs start again.
SHARD_CHARACTERS = 4000
SHARD_PASSAGES = 100


def languages_in(shard: Shard) -> list[Code]:
    return list(dict.fromkeys(passage.language for passage in shard))


def find(models: ModelSet, search: Search, shard: Shard) -> Found:
    """Give each model its passages in one batch, and put the results back in the shard's order."""
    results = {
        language: _find(models.members[language].open(), search, [each for each in shard if each.language == language])
        for language in languages_in(shard)
    }
    return [next(results[passage.language]) for passage in shard]


def _find(model: Model, search: Search, passages: Shard) -> Iterator[Findings]:
    texts, threshold = [passage.text for passage in passages], search.by(model.manifest).threshold
    found = model.find(texts, threshold, triggers_only=search.triggers_only)
    whole = [n for n, passage in enumerate(passages) if passage.is_whole and found[n].nuggets]
    if whole and not search.triggers_only:
        linked = model.link([texts[n] for n in whole], [found[n] for n in whole])
        for n, nuggets in zip(whole, linked, strict=True):
            found[n] = Findings(nuggets)
    return iter(found)


def encode(found: Found) -> bytes:
    """Write a shard's results as one line of JSON, for the journal and for the way back from a cluster."""
    rows = (
        f'[[{nuggets_json(nuggets)}], "{b64encode(evidence).decode()}"]' if nuggets else '[[], ""]'
        for nuggets, evidence in found
    )
    return f"[{', '.join(rows)}]".encode()


def decode(encoded: bytes, shard: Shard) -> Found:
    """Give back the results that `encode` was given for this shard."""
    return [
        Findings([nugget_from_record(record, passage.text) for record in records], b64decode(evidence))
        for (records, evidence), passage in zip(json.loads(encoded), shard, strict=True)
    ]
