"""What went wrong: misses, false alarms and confused labels, of nuggets and of their arguments."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Literal, NamedTuple, TypeVar

from eventnugget.document import Argument
from eventnugget.ontology import canonical_type
from eventnugget.scoring.comparison import TYPE, TYPE_AND_REALIS, Comparison
from eventnugget.scoring.matching import Overlaps, Spans
from eventnugget.scoring.mentions import Mention
from eventnugget.scoring.scores import Scores

Item = TypeVar("Item")


class Mistake(NamedTuple):
    """A gold mention, a system mention or a pair of them that earns less than full credit."""

    document: str
    kind: Literal["miss", "false alarm", "wrong type", "wrong realis", "other span"]
    gold: Mention | None
    system: Mention | None

    @property
    def mention(self) -> Mention:
        mention = self.gold or self.system
        assert mention is not None
        return mention


class ArgumentMistake(NamedTuple):
    """An argument that earns less than full credit, and the mention that it belongs to."""

    document: str
    kind: Literal["miss", "false alarm", "wrong role", "other span", "nugget missed", "nugget is false"]
    mention: Mention
    gold: Argument | None
    system: Argument | None

    @property
    def argument(self) -> Argument:
        argument = self.gold or self.system
        assert argument is not None
        return argument


def mistakes(scores: Scores) -> Iterator[Mistake]:
    """List the nuggets that earn less than full credit for type and realis, by document and in text order."""
    for comparison in scores.comparisons:
        yield from sorted(mistakes_in(comparison), key=lambda mistake: mistake.mention.spans)


def argument_mistakes(scores: Scores) -> Iterator[ArgumentMistake]:
    """List the arguments that earn less than full credit, by document and in the order of their triggers."""
    for comparison in scores.counted if scores.arguments else ():
        yield from sorted(_argument_mistakes_in(comparison), key=lambda each: (each.mention.spans, each.argument.start))


def confusions(scores: Scores) -> Counter[tuple[str, str]]:
    """Count how often the system gave one label (the second) to a trigger that has another (the first)."""
    counts: Counter[tuple[str, str]] = Counter()
    for _, kind, gold, system in mistakes(scores):
        if gold and system and kind == "wrong type":
            counts[canonical_type(gold.type), canonical_type(system.type)] += 1
        elif gold and system and kind == "wrong realis":
            counts[str(gold.realis), str(system.realis or "no realis")] += 1
    return counts


def role_confusions(scores: Scores) -> Counter[tuple[str, str]]:
    """Count how often the system gave one role (the second) to an argument that has another (the first)."""
    return Counter(
        (gold.role, system.role)
        for _, kind, _, gold, system in argument_mistakes(scores)
        if gold and system and kind == "wrong role"
    )


def mistakes_in(comparison: Comparison) -> Iterator[Mistake]:
    """List one document's mistakes, so that each mention is part of one at most."""
    gold, system = dict(enumerate(comparison.gold)), dict(enumerate(comparison.system))
    for overlap, s, g in comparison.mappings[TYPE_AND_REALIS]:
        if overlap < 1:
            yield Mistake(comparison.id, "other span", gold[g], system[s])
        del system[s], gold[g]
    for _, s, g in comparison.mappings[TYPE]:
        if s in system and g in gold:
            yield Mistake(comparison.id, "wrong realis", gold.pop(g), system.pop(s))
    for g, s in _paired_by_span(gold, system, lambda mention: mention.spans, comparison):
        same_type = canonical_type(gold[g].type) == canonical_type(system[s].type)
        yield Mistake(comparison.id, "wrong realis" if same_type else "wrong type", gold.pop(g), system.pop(s))
    yield from (Mistake(comparison.id, "miss", mention, None) for mention in gold.values())
    yield from (Mistake(comparison.id, "false alarm", None, mention) for mention in system.values())


def _argument_mistakes_in(comparison: Comparison) -> Iterator[ArgumentMistake]:
    for compared in comparison.arguments:
        mention = compared.gold or compared.system
        assert mention is not None
        gold, system = dict(enumerate(compared.in_gold)), dict(enumerate(compared.in_system))
        for overlap, s, g in compared.mapping:
            if overlap < 1:
                yield ArgumentMistake(comparison.id, "other span", mention, gold[g], system[s])
            del system[s], gold[g]
        for g, s in _paired_by_span(gold, system, lambda argument: ((argument.start, argument.end),), comparison):
            yield ArgumentMistake(comparison.id, "wrong role", mention, gold.pop(g), system.pop(s))
        for argument in gold.values():
            yield ArgumentMistake(
                comparison.id, "miss" if compared.system else "nugget missed", mention, argument, None
            )
        for argument in system.values():
            yield ArgumentMistake(
                comparison.id, "false alarm" if compared.gold else "nugget is false", mention, None, argument
            )


def _paired_by_span(
    gold: Mapping[int, Item], system: Mapping[int, Item], spans: Callable[[Item], Spans], comparison: Comparison
) -> list[tuple[int, int]]:
    """Pair what found no partner with the right label, whatever its label, and return the keys of each pair."""
    gold_keys, system_keys = list(gold), list(system)
    gold_spans, system_spans = ([spans(item) for item in side.values()] for side in (gold, system))
    overlaps = Overlaps(gold_spans, system_spans, exact=comparison.exact, document=comparison.id)
    return [(gold_keys[g], system_keys[s]) for _, s, g in overlaps.mapping([None] * len(gold), [[None]] * len(system))]
