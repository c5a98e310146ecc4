"""Precision, recall and F1 from the comparisons. Percent throughout, and None where undefined."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from eventnugget.document import Document
from eventnugget.ontology import NOT_ANNOTATED, TAC_2016_TYPES, canonical_type, label_key
from eventnugget.scoring.comparison import (
    COMBINATIONS,
    PLAIN,
    TYPE,
    TYPE_AND_REALIS,
    Comparison,
    Rules,
    compare,
    running_total,
)
from eventnugget.scoring.mentions import Side
from eventnugget.version import __version__


class PRF(NamedTuple):
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None

    @classmethod
    def of(cls, precision: float | None, recall: float | None) -> Self:
        if precision is None or recall is None:
            return cls(precision, recall)
        return cls(precision, recall, _ratio(2 * precision * recall, precision + recall))

    @classmethod
    def from_counts(cls, percent_credit: float, system: int, gold: int) -> Self:
        return cls.of(_ratio(percent_credit, system), _ratio(percent_credit, gold))


class TypeScore(NamedTuple):
    scores: PRF
    gold: int
    system: int


@dataclass(frozen=True)
class Scores:
    comparisons: list[Comparison]
    rules: Rules
    mode: str
    combinations: tuple[str, ...]
    """Those that can be scored: gold with no realis has no realis score."""

    @property
    def counted(self) -> list[Comparison]:
        """The official scorer forgives false alarms in a document that has no gold mention."""
        return [c for c in self.comparisons if c.gold or (c.system and not self.rules.official)]

    @property
    def micro(self) -> dict[str, PRF]:
        return self.pooled(self.counted)

    @property
    def macro(self) -> dict[str, PRF]:
        counted = self.counted
        with_gold = [c for c in counted if c.gold]
        scores = dict.fromkeys(COMBINATIONS, PRF())
        for name in self.combinations:
            precisions = running_total(100 * c.credit[name] / len(c.system) for c in counted if c.system)
            recalls = running_total(100 * c.credit[name] / len(c.gold) for c in with_gold)
            scores[name] = PRF.of(_ratio(precisions, len(counted)), _ratio(recalls, len(with_gold)))
        return scores

    def pooled(self, comparisons: list[Comparison]) -> dict[str, PRF]:
        system, gold = sum(len(c.system) for c in comparisons), sum(len(c.gold) for c in comparisons)
        scores = dict.fromkeys(COMBINATIONS, PRF())
        for name in self.combinations:
            scores[name] = PRF.from_counts(running_total(100 * c.credit[name] for c in comparisons), system, gold)
        return scores

    @property
    def per_type(self) -> dict[str, TypeScore]:
        """The official table also demands the right realis, and omits types that only the system has."""
        key = self.rules.key
        gold = Counter(mention.type for c in self.comparisons for mention in c.gold)
        system = Counter(mention.type for c in self.comparisons for mention in c.system)
        credit: dict[str, float] = defaultdict(float)
        for c in self.comparisons:
            for overlap, _, position in c.mappings[TYPE_AND_REALIS if self.rules.official else TYPE]:
                credit[c.gold[position].type] += overlap
        spellings = defaultdict(list)
        for name in gold | system:
            spellings[key(name)].append(name)
        table = {}
        for label, names in sorted(spellings.items()):
            in_gold, in_system = sum(gold[name] for name in names), sum(system[name] for name in names)
            if in_gold or not self.rules.official:
                scores = PRF.from_counts(100 * running_total(credit[n] for n in names), in_system, in_gold)
                table[canonical_type(names[0]) or label] = TypeScore(scores, in_gold, in_system)
        return table

    @property
    def signature(self) -> str:
        """Two figures are comparable only if their signatures are equal."""
        metric = "exact" if self.rules.exact else "tac-overlap"
        rules = "official-v1.8" if self.rules.official else "default"
        return f"metric:{metric}|rules:{rules}|mode:{self.mode}|types:{self._types_name()}|version:{__version__}"

    def to_json(self) -> dict[str, Any]:
        return {
            "signature": self.signature,
            "micro": {name: scores._asdict() for name, scores in self.micro.items()},
            "macro": {name: scores._asdict() for name, scores in self.macro.items()},
            "per_type": {
                name: {**row.scores._asdict(), "gold": row.gold, "system": row.system}
                for name, row in self.per_type.items()
            },
        }

    def _types_name(self) -> str:
        if self.rules.types is None:
            return "all"
        keys = sorted(set(map(self.rules.key, self.rules.types)))
        if keys == sorted(map(label_key, TAC_2016_TYPES)):
            return "tac2016"
        return f"{len(keys)}-{hashlib.sha256(' '.join(keys).encode()).hexdigest()[:8]}"


def score(
    gold: Iterable[Document] | Side,
    system: Iterable[Document] | Side,
    *,
    exact: bool = False,
    official: bool = False,
    types: Iterable[str] | None = None,
) -> Scores:
    """The TAC KBP event nugget metric; with `exact`, only identical spans earn credit."""
    gold_side, system_side = (s if isinstance(s, Side) else Side.from_documents(s) for s in (gold, system))
    rules = Rules(exact=exact, official=official, types=None if types is None else frozenset(types))
    realis = {mention.realis for mentions in gold_side.mentions.values() for mention in mentions}
    # The official scorer takes a written NOT_ANNOTATED as agreement, and prints a figure.
    unscored = realis and all(
        value is None or (not official and label_key(value) == label_key(NOT_ANNOTATED)) for value in realis
    )
    combinations = (PLAIN, TYPE) if unscored else COMBINATIONS
    return Scores(compare(gold_side, system_side, rules), rules, gold_side.mode, combinations)


def _ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None
