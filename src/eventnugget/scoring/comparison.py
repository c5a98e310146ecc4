"""Gold against system, document by document. Every table and test is derived from this one pass."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product, zip_longest
from typing import NamedTuple

from eventnugget.document import Argument
from eventnugget.errors import InputError
from eventnugget.ontology import NOT_ANNOTATED, label_key
from eventnugget.scoring.matching import Overlaps, Pair
from eventnugget.scoring.mentions import CoreferenceLine, Mention, Side, without_repeats

PLAIN, TYPE, REALIS, TYPE_AND_REALIS = COMBINATIONS = (
    "plain",
    "mention_type",
    "realis_status",
    "mention_type+realis_status",
)
ARGUMENTS = "arguments"
_AGREES_WITH_ALL = label_key(NOT_ANNOTATED)

Label = tuple[str, ...]
"""A label holds the keys that one combination compares: none, the type's, the realis's, or both."""


@dataclass(frozen=True, kw_only=True)
class Rules:
    """The choices that decide how a corpus is counted."""

    exact: bool = False
    official: bool = False
    types: frozenset[str] | None = None
    """Only these types are scored. They may be in any spelling."""

    def key(self, label: str) -> str:
        return _key(label, self.official)


class ArgumentComparison(NamedTuple):
    """The arguments of a gold and a system mention that are matched by type, or of one that has no match."""

    gold: Mention | None
    system: Mention | None
    mapping: list[Pair]

    @property
    def in_gold(self) -> Sequence[Argument]:
        return (self.gold and self.gold.arguments) or ()

    @property
    def in_system(self) -> Sequence[Argument]:
        return (self.system and self.system.arguments) or ()


@dataclass(frozen=True)
class Comparison:
    """One document's mentions, and how they pair up under each combination of labels."""

    id: str
    gold: list[Mention]
    system: list[Mention]
    mappings: dict[str, list[Pair]]
    credit: dict[str, float]
    """The true positives of a combination are the sum of its mapping's overlaps."""
    exact: bool

    @cached_property
    def arguments(self) -> list[ArgumentComparison]:
        """Compare the arguments, leaving out the system's wherever gold does not say what is right."""
        if self.gold and all(mention.arguments is None for mention in self.gold):
            return []
        partners = {g: s for _, s, g in self.mappings[TYPE]}
        matched = set(partners.values())
        compared = [
            self._compare_arguments(mention, self.system[partners[g]] if g in partners else None)
            for g, mention in enumerate(self.gold)
            if mention.arguments is not None
        ]
        return compared + [ArgumentComparison(None, m, []) for s, m in enumerate(self.system) if s not in matched]

    @property
    def argument_counts(self) -> tuple[float, int, int]:
        """Return the credit that the arguments earn, and how many the system and gold have."""
        return (
            running_total(overlap for each in self.arguments for overlap, _, _ in each.mapping),
            sum(len(each.in_system) for each in self.arguments),
            sum(len(each.in_gold) for each in self.arguments),
        )

    def _compare_arguments(self, gold: Mention, system: Mention | None) -> ArgumentComparison:
        if not (gold.arguments and system and system.arguments):
            return ArgumentComparison(gold, system, [])
        gold_spans, system_spans = ([((a.start, a.end),) for a in side] for side in (gold.arguments, system.arguments))
        mapping = Overlaps(gold_spans, system_spans, exact=self.exact, document=self.id).mapping(
            [label_key(argument.role) for argument in gold.arguments],
            [[label_key(argument.role)] for argument in system.arguments],
        )
        return ArgumentComparison(gold, system, mapping)


def compare(gold: Side, system: Side, rules: Rules) -> list[Comparison]:
    """Compare every document that the rules score, in the order of their ids."""
    _check_comparable(gold, system)
    # The official scorer never looks at documents that only the system has.
    ids = gold.mentions.keys() if rules.official else gold.mentions.keys() | system.mentions.keys()
    listed = None if rules.types is None else set(map(rules.key, rules.types))

    def selected(side: Side, document_id: str) -> list[Mention]:
        mentions = side.mentions.get(document_id, [])
        if listed is not None:
            mentions = [mention for mention in mentions if rules.key(mention.type) in listed]
        if lines := side.coreference_lines.get(document_id):
            mentions = _with_events(mentions, lines, rules)
        return mentions if rules.official else without_repeats(mentions)

    return [_compare_one(id_, selected(gold, id_), selected(system, id_), rules) for id_ in sorted(ids)]


def running_total(values: Iterable[float]) -> float:
    """Add from left to right. From Python 3.12 on, `sum` rounds otherwise than the official scorer."""
    total = 0.0
    for value in values:
        total += value
    return total


def _with_events(mentions: list[Mention], lines: list[CoreferenceLine], rules: Rules) -> list[Mention]:
    """Give the mentions of a TBF document the happenings that its `@Coreference` lines list."""
    if rules.types is not None:
        remaining = {mention.id for mention in mentions}
        lines = [line._replace(ids=[name for name in line.ids if name in remaining]) for line in lines]
        lines = [line for line in lines if len(line.ids) > 1]
    events: dict[str, str] = {}
    for line in lines:
        for name in line.ids:
            if events.setdefault(name, line.where) != line.where:
                raise InputError(f"{line.where}: mention {name!r} is in two @Coreference lines; list it in one only")
    return [mention._replace(event=events.get(mention.id)) for mention in mentions]


def _compare_one(document_id: str, gold: list[Mention], system: list[Mention], rules: Rules) -> Comparison:
    overlaps = Overlaps([m.spans for m in gold], [m.spans for m in system], exact=rules.exact, document=document_id)
    labels = [_gold_labels(mention.type, mention.realis, rules.official) for mention in gold]
    accepted = [_accepted_labels(mention.type, mention.realis, rules.official) for mention in system]
    mappings = {
        name: overlaps.mapping([each[number] for each in labels], [each[number] for each in accepted])
        for number, name in enumerate(COMBINATIONS)
    }
    credit = {name: running_total([pair[0] for pair in mapping]) for name, mapping in mappings.items()}
    return Comparison(document_id, gold, system, mappings, credit, rules.exact)


@lru_cache(maxsize=4096)
def _key(label: str, official: bool) -> str:
    return label_key(label.encode("ascii", "ignore").decode() if official else label)


@lru_cache(maxsize=4096)
def _gold_labels(type_name: str, realis: str | None, official: bool) -> tuple[Label, ...]:
    """Return a gold mention's label under each combination."""
    type_key, realis_key = _key(type_name, official), _AGREES_WITH_ALL if realis is None else _key(realis, official)
    return (), (type_key,), (realis_key,), (type_key, realis_key)


@lru_cache(maxsize=4096)
def _accepted_labels(type_name: str, realis: str | None, official: bool) -> tuple[list[Label], ...]:
    """Return the gold labels that a system mention agrees with under each combination."""
    types = [_key(type_name, official), _AGREES_WITH_ALL]
    realises = [_AGREES_WITH_ALL] if realis is None else [_key(realis, official), _AGREES_WITH_ALL]
    return [()], list(product(types)), list(product(realises)), list(product(types, realises))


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
