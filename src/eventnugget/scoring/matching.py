"""Pairing the system's spans with gold's in one document, as the TAC scorer does."""

from collections import Counter
from collections.abc import Hashable, Sequence
from operator import itemgetter

from eventnugget.document import Span
from eventnugget.errors import InputError

OVERLAPS_PER_SPAN = 100
"""A document is refused if it has more overlapping pairs than this for each span, as time would grow quadratically."""

Pair = tuple[float, int, int]
"""A pair holds its Dice overlap, the system mention's position and the gold mention's position."""
Spans = tuple[Span, ...]


class Overlaps:
    """Which gold and system spans overlap. Equal spans are compared once, so that repeats do not multiply the pairs."""

    def __init__(self, gold: Sequence[Spans], system: Sequence[Spans], *, exact: bool, document: str) -> None:
        where, limit = f"document {document!r}", OVERLAPS_PER_SPAN * (len(gold) + len(system))
        gold_groups, system_groups = _positions(gold), _positions(system)
        ranked = _ranked(list(gold_groups), list(system_groups), exact, limit, where)
        gold_members, system_members = list(gold_groups.values()), list(system_groups.values())
        if sum(len(system_members[group]) for _, group, _ in ranked) > limit:
            raise _too_crowded(where)
        # Most mentions have one possible partner, and so nothing to choose.
        system_pairs, gold_pairs = Counter(map(itemgetter(1), ranked)), Counter(map(itemgetter(2), ranked))
        self._uncontested: list[Pair] = []
        turns: dict[tuple[float, int], list[list[int]]] = {}
        for overlap, system_group, gold_group in ranked:
            systems, golds = system_members[system_group], gold_members[gold_group]
            if len(systems) == len(golds) == system_pairs[system_group] == gold_pairs[gold_group] == 1:
                self._uncontested.append((overlap, systems[0], golds[0]))
            else:
                for s in systems:
                    turns.setdefault((overlap, s), []).append(golds)
        # In a turn, one system mention chooses among the groups of gold mentions that it overlaps equally well.
        self._turns = sorted(((*turn, groups) for turn, groups in turns.items()), key=_best_first)

    def mapping(self, gold_labels: Sequence[Hashable], accepted: Sequence[Sequence[Hashable]]) -> list[Pair]:
        """Pair one to one, best first, where `accepted` gives the gold labels that each system mention agrees with."""
        pairs = [pair for pair in self._uncontested if gold_labels[pair[2]] in accepted[pair[1]]]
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
        return sorted(pairs, key=_best_first) if system_taken else pairs


def _best_first(pair: tuple[float, int, object]) -> tuple[float, int]:
    return -pair[0], pair[1]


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
            for start, end in sorted(spans) if len(spans) > 1 else spans:
                # Where a mention's own fragments overlap, a unit counts twice in its size but is shared only once.
                first = start if covered is None or start > covered else covered
                if start < end:
                    sizes[side][position] += end - start
                if first < end:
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
