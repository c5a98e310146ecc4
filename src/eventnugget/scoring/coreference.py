"""The event coreference metrics of TAC KBP: MUC, B-cubed, CEAF-e, BLANC and their average.

The last digit of a truncated score can depend on rounding noise, so everything is added in the official order.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush
from math import comb
from typing import NamedTuple

from eventnugget.scoring.comparison import TYPE, Comparison, running_total
from eventnugget.scoring.mentions import Mention


class Coreference(NamedTuple):
    """The F1 of each metric in percent, truncated to two decimals as the TAC scorer does, and their mean."""

    muc: float
    bcub: float
    ceafe: float
    blanc: float
    average: float


class _Tally(NamedTuple):
    """The numerators and denominators of one metric, which are summed over documents before dividing."""

    recalled: float = 0
    gold: float = 0
    precise: float = 0
    system: float = 0

    @property
    def f1(self) -> float:
        recall = self.recalled / self.gold if self.gold else 0
        precision = self.precise / self.system if self.system else 0
        return 2 * precision * recall / (precision + recall) if precision + recall else 0


def coreference_scores(comparisons: Iterable[Comparison]) -> Coreference:
    """Score how the system groups mentions into happenings. Only mentions of the same span and type align."""
    documents = [_Entities(comparison) for comparison in comparisons]
    muc, bcub, ceafe, links, non_links = (
        _Tally(*map(running_total, zip(*map(metric, documents), strict=True)))
        for metric in (_Entities.muc, _Entities.bcub, _Entities.ceafe, _Entities.links, _Entities.non_links)
    )
    halves = [tally.f1 for tally in (links, non_links) if tally.gold]
    blanc = running_total(halves) / len(halves) if halves else 0
    muc_f1, bcub_f1, ceafe_f1, blanc_f1 = (int(f1 * 10000) / 100 for f1 in (muc.f1, bcub.f1, ceafe.f1, blanc))
    return Coreference(muc_f1, bcub_f1, ceafe_f1, blanc_f1, round((bcub_f1 + ceafe_f1 + muc_f1 + blanc_f1) / 4, 2))


class _Entities:
    """One document's gold and system entities, which are its happenings, and the mentions that they share."""

    def __init__(self, comparison: Comparison) -> None:
        aligned = sorted((g, s) for overlap, s, g in comparison.mappings[TYPE] if overlap == 1)
        gold, system = _entity_numbers(comparison.gold), _entity_numbers(comparison.system)
        self._gold_sizes, self._system_sizes = Counter(gold), Counter(system)
        self._aligned = [(gold[g], system[s]) for g, s in aligned]
        self._shared = Counter(self._aligned)

    def muc(self) -> _Tally:
        found = len(self._aligned) - len(self._shared)
        gold, system = (sizes.total() - len(sizes) for sizes in (self._gold_sizes, self._system_sizes))
        return _Tally(found, gold, found, system)

    def bcub(self) -> _Tally:
        by_system: dict[int, list[int]] = {}
        for gold, system in self._aligned:
            by_system.setdefault(system, []).append(gold)
        rows = [(gold, system, self._shared[gold, system]) for system, golds in by_system.items() for gold in golds]
        return _Tally(
            running_total(shared / self._gold_sizes[gold] for gold, _, shared in rows),
            self._gold_sizes.total(),
            running_total(shared / self._system_sizes[system] for _, system, shared in rows),
            self._system_sizes.total(),
        )

    def ceafe(self) -> _Tally:
        similarity: list[dict[int, float]] = [{} for _ in self._gold_sizes]
        for (gold, system), shared in self._shared.items():
            similarity[gold][system] = 2 * shared / (self._gold_sizes[gold] + self._system_sizes[system])
        # The official scorer minimises costs, and turns each back into a similarity.
        best = running_total(1 - (1 - similarity[gold][system]) for gold, system in _best_assignment(similarity))
        return _Tally(best, len(self._gold_sizes), best, len(self._system_sizes))

    def links(self) -> _Tally:
        found = _pairs_within(self._shared.values())
        return _Tally(
            found, _pairs_within(self._gold_sizes.values()), found, _pairs_within(self._system_sizes.values())
        )

    def non_links(self) -> _Tally:
        links = self.links()
        linked = sum(_pairs_within(Counter(side).values()) for side in zip(*self._aligned, strict=True))
        found = comb(len(self._aligned), 2) - linked + links.recalled
        gold, system = comb(self._gold_sizes.total(), 2), comb(self._system_sizes.total(), 2)
        return _Tally(found, gold - links.gold, found, system - links.system)


def _entity_numbers(mentions: Sequence[Mention]) -> list[int]:
    """Number each mention's entity in order of first mention. A mention with no event is an entity of its own."""
    numbers: dict[int | str, int] = {}
    return [numbers.setdefault(at if m.event is None else m.event, len(numbers)) for at, m in enumerate(mentions)]


def _pairs_within(sizes: Iterable[int]) -> int:
    return sum(comb(size, 2) for size in sizes)


def _best_assignment(weights: Sequence[dict[int, float]]) -> list[tuple[int, int]]:
    """Pair rows with columns one to one for the greatest total weight, and return the pairs by row.

    This is the Hungarian method by shortest augmenting paths. It visits only entities that share mentions, where
    SciPy, a large dependency for one call, would want a matrix of them all.
    """
    # Each row has a column of its own, numbered below zero, which stands for staying unpaired.
    costs = [{**{column: -weight for column, weight in row.items()}, ~at: 0.0} for at, row in enumerate(weights)]
    column_of: dict[int, int] = {}
    row_of: dict[int, int] = {}
    price: dict[int, float] = {}
    for new_row in range(len(costs)):
        queue: list[tuple[float, bool, int, int]] = []
        settled: dict[int, tuple[float, int]] = {}
        row, offset = new_row, 0.0
        while True:
            for column, cost in costs[row].items():
                if column not in settled:
                    heappush(queue, (offset + cost - price.get(column, 0), column in row_of, column, row))
            distance, is_taken, column, reached_from = heappop(queue)
            while column in settled:
                distance, is_taken, column, reached_from = heappop(queue)
            settled[column] = distance, reached_from
            if not is_taken:
                break
            row = row_of[column]
            offset = distance - costs[row][column] + price.get(column, 0)
        for visited, (its_distance, _) in settled.items():
            price[visited] = price.get(visited, 0) + its_distance - distance
        while True:
            row = row_of[column] = settled[column][1]
            column, column_of[row] = column_of.get(row, column), column
            if row == new_row:
                break
    return [(row, column) for row, column in sorted(column_of.items()) if column >= 0]
