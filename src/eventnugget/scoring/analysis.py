"""What went wrong: misses, false alarms and confused labels."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from eventnugget.ontology import canonical_type
from eventnugget.scoring.comparison import TYPE, TYPE_AND_REALIS, Comparison
from eventnugget.scoring.matching import greedy_mapping, overlapping_pairs
from eventnugget.scoring.mentions import Mention
from eventnugget.scoring.scores import Scores


class Mistake(NamedTuple):
    document: str
    kind: Literal["miss", "false alarm", "wrong type", "wrong realis", "other span"]
    gold: Mention | None
    system: Mention | None

    @property
    def mention(self) -> Mention:
        mention = self.gold or self.system
        assert mention is not None
        return mention


def mistakes(scores: Scores) -> Iterator[Mistake]:
    """Every mention that earns less than full credit for type and realis, by document and in text order."""
    for comparison in scores.comparisons:
        yield from sorted(mistakes_in(comparison, scores.rules.exact), key=lambda mistake: mistake.mention.spans)


def confusions(scores: Scores) -> Counter[tuple[str, str]]:
    """How often the system gave one label (the second) to a trigger that has another (the first)."""
    counts: Counter[tuple[str, str]] = Counter()
    for _, kind, gold, system in mistakes(scores):
        if gold and system and kind == "wrong type":
            counts[canonical_type(gold.type), canonical_type(system.type)] += 1
        elif gold and system and kind == "wrong realis":
            counts[str(gold.realis), str(system.realis or "no realis")] += 1
    return counts


def mistakes_in(comparison: Comparison, exact: bool) -> Iterator[Mistake]:
    gold, system = dict(enumerate(comparison.gold)), dict(enumerate(comparison.system))
    for overlap, s, g in comparison.mappings[TYPE_AND_REALIS]:
        if overlap < 1:
            yield Mistake(comparison.id, "other span", gold[g], system[s])
        del system[s], gold[g]
    for _, s, g in comparison.mappings[TYPE]:
        if s in system and g in gold:
            yield Mistake(comparison.id, "wrong realis", gold.pop(g), system.pop(s))
    pairs = overlapping_pairs(comparison.gold, comparison.system, exact=exact)
    for _, s, g in greedy_mapping(pair for pair in pairs if pair[1] in system and pair[2] in gold):
        same_type = canonical_type(gold[g].type) == canonical_type(system[s].type)
        yield Mistake(comparison.id, "wrong realis" if same_type else "wrong type", gold.pop(g), system.pop(s))
    yield from (Mistake(comparison.id, "miss", mention, None) for mention in gold.values())
    yield from (Mistake(comparison.id, "false alarm", None, mention) for mention in system.values())
