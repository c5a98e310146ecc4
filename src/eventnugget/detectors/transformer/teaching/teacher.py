"""From a model and a table of clues to the files of a taught model, and a check of how well it has learnt."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eventnugget.detectors.manifest import Files
from eventnugget.detectors.stack import Layer
from eventnugget.detectors.transformer.design import TAUGHT_FILE
from eventnugget.detectors.transformer.model import TransformerModel
from eventnugget.detectors.transformer.teaching.boundaries import Boundaries
from eventnugget.detectors.transformer.teaching.clues import Kind, Table
from eventnugget.detectors.transformer.teaching.corrections import Corrections
from eventnugget.detectors.transformer.teaching.gate import Gate
from eventnugget.detectors.transformer.teaching.scorer import Doubles, Network, Scorer
from eventnugget.detectors.transformer.teaching.space import TypeSpace, Views
from eventnugget.detectors.transformer.teaching.sureness import THRESHOLD, Sureness
from eventnugget.detectors.transformer.teaching.taught import Learnt, taught_scores, trained_logits
from eventnugget.detectors.transformer.teaching.topics import Topics

SCORER_FILE = Path(__file__).with_name("scorer.json")

_MOST_FOLDS, _CALIBRATION_FOLDS = 10, 4
_ROWS_AT_ONCE = 500


class Trial(NamedTuple):
    """What became of an example that was left out of the clues."""

    type: str
    given: list[str]
    """The taught types that it got, without those that other examples give to the same words."""


def taught_model(
    model: TransformerModel, files: Files, table: Table, names: Sequence[str], shown: Sequence[str]
) -> Layer:
    """The model with these clues in the place of any that it had. It reports the types in `shown`."""
    learnt = _learn(table, names, len(model.scheme.types), model.type_space, _shipped_network())
    design = model.design.arguments
    roles = {name: design.roles.get(name, design.open_roles) for name in shown} if design else {}
    manifest = replace(model.manifest, types=list(shown), roles=roles)
    return manifest, {**files, TAUGHT_FILE: learnt.to_bytes()}


def _learn(table: Table, names: Sequence[str], trained_types: int, space: TypeSpace, network: Network) -> Learnt:
    """Fit every part to the clues. `names` lists the trained types and then the taught ones."""
    native = table[table["is_native"]]
    labelled = native[native["kind"] >= Kind.EXAMPLE]
    logits, centres = np.zeros((len(labelled), len(names))), np.empty((0, len(space.early_bias)), np.float32)
    logits[:, :trained_types] = trained_logits(labelled["trained_scores"])
    vocabulary = space.vocabulary()
    topics, sureness = Topics.fitted(vocabulary, table), Sureness()
    if names[trained_types:]:
        scorer = Scorer(table, space, network, topics)
        centres = scorer.meanings
        logits[:, trained_types:] = _logits(scorer, labelled)
        sureness = _sureness(table, trained_types, lambda rest: Scorer(rest, space, network, topics))
    corrections, used = Corrections.fitted(labelled, logits, trained_types)

    is_taught = (native["type"] >= trained_types) & (native["kind"] != Kind.COUNTER_EXAMPLE)
    sought = np.concatenate([native[is_taught & native["is_head"] & (native["weight"] > 0)], labelled[used]])
    gate = Gate.fitted(space, vocabulary, sought, centres)
    boundaries = Boundaries.fitted(native[is_taught & (native["kind"] == Kind.EXAMPLE)])
    return Learnt(list(names), table, network, topics, gate, corrections, boundaries, sureness)


def _sureness(table: Table, trained_types: int, scorer_of: Callable[[Table], Scorer]) -> Sureness:
    """Score a part of the corrected rows at a time from all other clues, and compare that with what the rows say."""
    rows = table[table["is_correction"] & table["is_head"]]
    is_example = rows["kind"] == Kind.EXAMPLE
    stated = set(rows[is_example][["key", "type"]].tolist())
    # A row that only confirms a trained type says nothing about the taught ones.
    rows = rows[~is_example | (rows["type"] >= trained_types)]
    rows = rows[np.unique(rows["key"], return_index=True)[1]]
    logits, is_right = np.empty(len(rows)), np.empty(len(rows), bool)
    for fold in range(min(len(rows), _CALIBRATION_FOLDS)):
        own = slice(fold, None, _CALIBRATION_FOLDS)
        of_types = _logits(scorer_of(table[~np.isin(table["key"], rows["key"][own])]), rows[own])
        given = zip(rows["key"][own].tolist(), (trained_types + of_types.argmax(axis=1)).tolist(), strict=True)
        logits[own], is_right[own] = of_types.max(axis=1), [each in stated for each in given]
    return Sureness.fitted(logits, is_right)


def left_out(model: TransformerModel, table: Table, names: Sequence[str]) -> Iterator[Trial]:
    """Try each example of a taught type in the model's own language on clues that lack it.

    Each round leaves out one example of every type, or a tenth of them if the type has more than ten.
    """
    space, trained_types = model.type_space, len(model.scheme.types)
    is_tried = table["is_native"] & (table["kind"] == Kind.EXAMPLE) & (table["type"] >= trained_types)
    heads, network = table[is_tried & table["is_head"]], _shipped_network()
    topics = Topics.fitted(space.vocabulary(), table)
    stated = set(heads[["key", "type"]].tolist())
    folds = np.zeros(len(heads), int)
    for number in np.unique(heads["type"]):
        folds[heads["type"] == number] = np.arange(np.sum(heads["type"] == number)) % _MOST_FOLDS
    for fold in np.unique(folds):
        tried = heads[folds == fold]
        scorer = Scorer(table[~np.isin(table["key"], tried["key"])], space, network, topics)
        scores = taught_scores(scorer, _logits(scorer, tried), Sureness())
        for (key, own), of_types in zip(tried[["key", "type"]].tolist(), scores, strict=True):
            given = scorer.types[of_types >= THRESHOLD].tolist()
            yield Trial(names[own], [names[n] for n in given if n == own or (key, n) not in stated])


def _shipped_network() -> Network:
    return Network.of(json.loads(SCORER_FILE.read_bytes()))


def _logits(scorer: Scorer, rows: Table) -> Doubles:
    logits = np.empty((len(rows), len(scorer.types)))
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some = rows[start : start + _ROWS_AT_ONCE]
        views = Views(*(some[field].astype(np.float32) for field in Views._fields))
        logits[start : start + len(some)] = scorer(views, some["event"], some["surroundings"])
    return logits
