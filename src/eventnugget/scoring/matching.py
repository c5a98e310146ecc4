"""Pairing the system's spans with gold's in one document, as the TAC scorer does."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import groupby
from operator import itemgetter

from eventnugget.document import Span
from eventnugget.errors import InputError
from eventnugget.scoring.mentions import Mention

OVERLAPS_PER_SPAN = 100
"""A document is refused if it has more overlapping pairs than this for each span, as time would grow quadratically."""

Pair = tuple[float, int, int]
"""A pair holds its Dice overlap, the system mention's position and the gold mention's position."""
Spans = tuple[Span, ...]


class Overlaps:
    """Which gold and system spans overlap. Equal spans are compared once, so that repeats do not multiply the pairs."""

    def __init__(self, gold: Sequence[Spans], system: Sequence[Spans], *, exact: bool, document: str) -> None:
        gold_groups, system_groups = _positions(gold), _positions(system)
        limit = OVERLAPS_PER_SPAN * (len(gold) + len(system))
        gold_members, system_members = list(gold_groups.values()), list(system_groups.values())
        # A turn is one system mention choosing among the groups of gold mentions that it overlaps equally well.
        self._turns: list[tuple[float, int, list[list[int]]]] = []
        ranked, choices = _ranked(list(gold_groups), list(system_groups), exact, limit, f"document {document!r}"), 0
        for overlap, pairs in groupby(ranked, itemgetter(0)):
            partners: dict[int, list[list[int]]] = {}
            for _, system_group, gold_group in pairs:
                partners.setdefault(system_group, []).append(gold_members[gold_group])
                choices += len(system_members[system_group])
            if choices > limit:
                raise _too_crowded(f"document {document!r}")
            self._turns += sorted((overlap, s, among) for at, among in partners.items() for s in system_members[at])

    def mapping(self, gold_labels: Sequence[Hashable], accepted: Sequence[Sequence[Hashable]]) -> list[Pair]:
        """Pair one to one, best first, where `accepted` gives the gold labels that each system mention agrees with."""
        pairs: list[Pair] = []
        system_taken: set[int] = set()
        free: dict[int, dict[Hashable, list[int]]] = {}
        for overlap, s, groups in self._turns:
            if s in system_taken:
                continue
            best: list[int] = []
            for group in groups:
                if (by_label := free.get(group[0])) is None:
                    by_label = free[group[0]] = {}
                    for g in reversed(group):
                        by_label.setdefault(gold_labels[g], []).append(g)
                for label in accepted[s]:
                    if (stack := by_label.get(label)) and (not best or stack[-1] < best[-1]):
                        best = stack
            if best:
                system_taken.add(s)
                pairs.append((overlap, s, best.pop()))
        return pairs


def overlapping_pairs(gold: Sequence[Mention], system: Sequence[Mention], *, exact: bool) -> list[Pair]:
    """List every pair that shares a unit, best first. Ties go to the earlier system mention, then gold mention."""
    limit = OVERLAPS_PER_SPAN * (len(gold) + len(system))
    return _ranked([m.spans for m in gold], [m.spans for m in system], exact, limit, "a document")


def greedy_mapping(pairs: Iterable[Pair]) -> list[Pair]:
    """Accept pairs in order while neither mention is taken. The official metric is greedy, not optimal."""
    system_taken, gold_taken, accepted = set(), set(), []
    for pair in pairs:
        _, s, g = pair
        if s not in system_taken and g not in gold_taken:
            system_taken.add(s)
            gold_taken.add(g)
            accepted.append(pair)
    return accepted


def _positions(mentions: Sequence[Spans]) -> dict[Spans, list[int]]:
    groups: dict[Spans, list[int]] = {}
    for position, spans in enumerate(mentions):
        groups.setdefault(spans, []).append(position)
    return groups


def _ranked(gold: Sequence[Spans], system: Sequence[Spans], exact: bool, limit: int, where: str) -> list[Pair]:
    # A sweep over fragments in text order, so that a long document does not cost gold times system.
    fragments = []
    sizes = [0] * len(system), [0] * len(gold)
    for side, mentions in enumerate((system, gold)):
        for position, spans in enumerate(mentions):
            covered = None
            for start, end in sorted(spans):
                # Where a mention's own fragments overlap, a unit counts twice in its size but is shared only once.
                sizes[side][position] += max(end - start, 0)
                if (first := start if covered is None else max(start, covered)) < end:
                    fragments.append((first, end, side, position))
                    covered = end
    fragments.sort()
    shared: dict[tuple[int, int], int] = {}
    reaching: list[list[tuple[int, int]]] = [[], []]
    for start, end, side, position in fragments:
        reaching[side].append((end, position))
        if others := reaching[1 - side]:
            reaching[1 - side] = others = [other for other in others if other[0] > start]
            for other_end, other in others:
                key = (other, position) if side else (position, other)
                shared[key] = shared.get(key, 0) + min(end, other_end) - start
            if len(shared) > limit:
                raise _too_crowded(where)
    ranked = [(-2.0 * units / (sizes[0][s] + sizes[1][g]), s, g) for (s, g), units in shared.items()]
    ranked.sort()
    return [(-negated, s, g) for negated, s, g in ranked if not exact or negated == -1]


def _too_crowded(where: str) -> InputError:
    return InputError(
        f"{where}: its spans overlap too much to score (the limit is {OVERLAPS_PER_SPAN} overlapping pairs for each "
        "span); check their offsets"
    )
