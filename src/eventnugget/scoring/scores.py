"""The figures of a comparison. All are in percent, and None where they are undefined."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

from eventnugget.document import Document
from eventnugget.ontology import NOT_ANNOTATED, TAC_2016_TYPES, canonical_type, label_key
from eventnugget.scoring.comparison import (
    ARGUMENTS,
    COMBINATIONS,
    PLAIN,
    TYPE,
    TYPE_AND_REALIS,
    Comparison,
    Rules,
    compare,
    running_total,
)
from eventnugget.scoring.coreference import Coreference, coreference_scores
from eventnugget.scoring.mentions import Side
from eventnugget.version import __version__


class PRF(NamedTuple):
    """Precision, recall and F1, in percent."""

    precision: float | None = None
    recall: float | None = None
    f1: float | None = None

    @classmethod
    def of(cls, precision: float | None, recall: float | None) -> Self:
        if precision is None or recall is None:
            return cls(precision, recall)
        return cls(precision, recall, _ratio(2 * precision * recall, precision + recall))

    @classmethod
    def from_counts(cls, percent_credit: float, system: float, gold: float) -> Self:
        return cls.of(_ratio(percent_credit, system), _ratio(percent_credit, gold))


class LabelScore(NamedTuple):
    """The scores of one type or role, and how often each side has it."""

    scores: PRF
    gold: int
    system: int

    def to_json(self) -> dict[str, Any]:
        return {**self.scores._asdict(), "gold": self.gold, "system": self.system}


@dataclass(frozen=True)
class Scores:
    """A system's scores against gold. Each figure is computed when it is asked for."""

    comparisons: list[Comparison]
    rules: Rules
    mode: str
    combinations: tuple[str, ...]
    """Only these combinations can be scored, since gold with no realis has no realis score."""
    gold_side: Side = field(repr=False)

    @property
    def counted(self) -> list[Comparison]:
        """List the documents that count. The official scorer forgives false alarms in one with no gold mention."""
        return [c for c in self.comparisons if c.gold or (c.system and not self.rules.official)]

    @property
    def micro(self) -> dict[str, PRF]:
        return self.pooled(self.counted)

    @property
    def overall(self) -> dict[str, PRF]:
        """Return the micro scores that are defined: those of the combinations, then that of the arguments."""
        micro = self.micro
        return {name: micro[name] for name in self.combinations} | (
            {ARGUMENTS: self.arguments} if self.arguments else {}
        )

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
    def per_type(self) -> dict[str, LabelScore]:
        """Score each type. The official table also demands the right realis, and omits types that gold lacks."""
        combination = TYPE_AND_REALIS if self.rules.official else TYPE
        table = _by_label(
            (mention.type for c in self.comparisons for mention in c.gold),
            (mention.type for c in self.comparisons for mention in c.system),
            ((c.gold[g].type, overlap) for c in self.comparisons for overlap, _, g in c.mappings[combination]),
            self.rules.key,
        )
        return {canonical_type(name): row for name, row in table.items() if row.gold or not self.rules.official}

    @cached_property
    def arguments(self) -> PRF | None:
        """Score the arguments end to end, or return None if gold does not label them."""
        if not self.gold_side.has_arguments:
            return None
        counts = [comparison.argument_counts for comparison in self.counted]
        credit, system, gold = (running_total(each[column] for each in counts) for column in range(3))
        return PRF.from_counts(100 * credit, system, gold)

    @property
    def per_role(self) -> dict[str, LabelScore]:
        """Score the arguments of each role. There are no rows if gold does not label arguments."""
        compared = [each for c in self.counted for each in c.arguments] if self.arguments else []
        return _by_label(
            (argument.role for each in compared for argument in each.in_gold),
            (argument.role for each in compared for argument in each.in_system),
            ((each.in_gold[g].role, overlap) for each in compared for overlap, _, g in each.mapping),
            label_key,
        )

    @cached_property
    def coreference(self) -> Coreference | None:
        """Score coreference, or return None if gold has none. The official scorer always scores a TBF file's."""
        is_scored = self.gold_side.has_coreference or self.gold_side.coreference_lines
        return coreference_scores(self.comparisons) if is_scored else None

    @property
    def signature(self) -> str:
        """Name the rules of the count. Two figures are comparable only if their signatures are equal."""
        metric = "exact" if self.rules.exact else "tac-overlap"
        rules = "official-v1.8" if self.rules.official else "default"
        return f"metric:{metric}|rules:{rules}|mode:{self.mode}|types:{self._types_name()}|version:{__version__}"

    def to_json(self) -> dict[str, Any]:
        report: dict[str, Any] = {
            "signature": self.signature,
            "micro": {name: scores._asdict() for name, scores in self.micro.items()},
            "macro": {name: scores._asdict() for name, scores in self.macro.items()},
            "per_type": {name: row.to_json() for name, row in self.per_type.items()},
        }
        if self.arguments:
            report["arguments"] = self.arguments._asdict()
            report["per_role"] = {name: row.to_json() for name, row in self.per_role.items()}
        if self.coreference:
            report["coreference"] = self.coreference._asdict()
        return report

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
    types: Collection[str] | None = None,
) -> Scores:
    """Score a system with the TAC KBP metrics. `types` names single types, with any filter already resolved."""
    gold_side, system_side = (s if isinstance(s, Side) else Side.from_documents(s) for s in (gold, system))
    rules = Rules(exact=exact, official=official, types=None if types is None else frozenset(types))
    realis = {mention.realis for mentions in gold_side.mentions.values() for mention in mentions}
    # The official scorer takes a written NOT_ANNOTATED as agreement, and prints a figure.
    unscored = realis and all(
        value is None or (not official and label_key(value) == label_key(NOT_ANNOTATED)) for value in realis
    )
    combinations = (PLAIN, TYPE) if unscored else COMBINATIONS
    return Scores(compare(gold_side, system_side, rules), rules, gold_side.mode, combinations, gold_side)


def _by_label(
    gold: Iterable[str], system: Iterable[str], earned: Iterable[tuple[str, float]], key: Callable[[str], str]
) -> dict[str, LabelScore]:
    """Make a row for each label, under the first of its spellings."""
    gold_counts, system_counts = Counter(gold), Counter(system)
    credit: dict[str, float] = defaultdict(float)
    for name, overlap in earned:
        credit[name] += overlap
    spellings = defaultdict(list)
    for name in gold_counts | system_counts:
        spellings[key(name)].append(name)
    table = {}
    for _, names in sorted(spellings.items()):
        in_gold, in_system = sum(gold_counts[name] for name in names), sum(system_counts[name] for name in names)
        scores = PRF.from_counts(100 * running_total(credit[name] for name in names), in_system, in_gold)
        table[names[0]] = LabelScore(scores, in_gold, in_system)
    return table


def _ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None
