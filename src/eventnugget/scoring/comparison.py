"""Gold against system, document by document. Every table and test is derived from this one pass."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest

from eventnugget.errors import InputError
from eventnugget.ontology import NOT_ANNOTATED, label_key
from eventnugget.scoring.matching import Pair, greedy_mapping, overlapping_pairs
from eventnugget.scoring.mentions import Mention, Side

PLAIN, TYPE, REALIS, TYPE_AND_REALIS = COMBINATIONS = (
    "plain",
    "mention_type",
    "realis_status",
    "mention_type+realis_status",
)
_AGREES_WITH_ALL = label_key(NOT_ANNOTATED)


@dataclass(frozen=True, kw_only=True)
class Rules:
    exact: bool = False
    official: bool = False
    types: frozenset[str] | None = None
    """The whitelist, in any spelling."""

    def key(self, label: str) -> str:
        return _ascii_key(label) if self.official else label_key(label)


@dataclass(frozen=True)
class Comparison:
    id: str
    gold: list[Mention]
    system: list[Mention]
    mappings: dict[str, list[Pair]]
    credit: dict[str, float]
    """True positives by combination: the sum of the mapping's overlaps."""


def compare(gold: Side, system: Side, rules: Rules) -> list[Comparison]:
    _check_comparable(gold, system)
    # The official scorer never looks at documents that only the system has.
    ids = gold.mentions.keys() if rules.official else gold.mentions.keys() | system.mentions.keys()
    listed = None if rules.types is None else set(map(rules.key, rules.types))

    def selected(side: Side, document_id: str) -> list[Mention]:
        mentions = side.mentions.get(document_id, [])
        return mentions if listed is None else [m for m in mentions if rules.key(m.type) in listed]

    return [_compare_one(id_, selected(gold, id_), selected(system, id_), rules) for id_ in sorted(ids)]


def running_total(values: Iterable[float]) -> float:
    """Plain left-to-right addition. From Python 3.12 on, `sum` rounds otherwise than the official scorer."""
    total = 0.0
    for value in values:
        total += value
    return total


def _compare_one(document_id: str, gold: list[Mention], system: list[Mention], rules: Rules) -> Comparison:
    pairs = overlapping_pairs(gold, system, exact=rules.exact)
    agree = _agree_officially if rules.official else _agree
    same_type = [pair for pair in pairs if agree(gold[pair[2]].type, system[pair[1]].type)]
    same_realis, same_both = (
        [pair for pair in among if agree(gold[pair[2]].realis, system[pair[1]].realis)] for among in (pairs, same_type)
    )
    # Where no mention has two partners, as in most documents, there is nothing to choose.
    is_contested = len(greedy_mapping(pairs)) < len(pairs)
    eligible = zip(COMBINATIONS, (pairs, same_type, same_realis, same_both), strict=True)
    mappings = {name: greedy_mapping(among) if is_contested else among for name, among in eligible}
    credit = {name: running_total([pair[0] for pair in mapping]) for name, mapping in mappings.items()}
    return Comparison(document_id, gold, system, mappings, credit)


@lru_cache(maxsize=4096)
def _ascii_key(label: str) -> str:
    return label_key(label.encode("ascii", "ignore").decode())


@lru_cache(maxsize=65536)
def _agree(gold: str | None, system: str | None) -> bool:
    if gold is None or label_key(gold) == _AGREES_WITH_ALL:
        return True
    return system is not None and label_key(gold) == label_key(system)


@lru_cache(maxsize=65536)
def _agree_officially(gold: str | None, system: str | None) -> bool:
    return _agree(gold and _ascii_key(gold), system and _ascii_key(system))


def _check_comparable(gold: Side, system: Side) -> None:
    if gold.mode != system.mode:
        raise InputError("one side counts tokens and the other characters; read both the same way")
    if gold.mentions and system.mentions and gold.mentions.keys().isdisjoint(system.mentions):
        raise InputError(
            f"gold and system share no document id (gold has {min(gold.mentions)!r}, system has "
            f"{min(system.mentions)!r}); run the system on the gold documents, keeping their ids"
        )
    for document_id, text in gold.texts.items():
        other = system.texts.get(document_id, text)
        if other != text:
            offset = next(i for i, (a, b) in enumerate(zip_longest(text, other)) if a != b)
            raise InputError(
                f"document {document_id!r}: the gold and system texts differ from character "
                f"{offset} on; run the system on the gold text"
            )
