"""Pairing system mentions with gold mentions in one document, as the TAC scorer does."""

from collections.abc import Iterable, Sequence

from eventnugget.scoring.mentions import Mention

Pair = tuple[float, int, int]
"""Overlap, the system mention's position, the gold mention's position."""


def overlapping_pairs(gold: Sequence[Mention], system: Sequence[Mention], *, exact: bool) -> list[Pair]:
    """Every pair that shares a unit, best first; ties go to the earlier system, then gold, mention."""
    # A sweep over fragments in text order, so that a long document does not cost gold times system.
    fragments = [
        (start, end, side, position)
        for side, mentions in enumerate((system, gold))
        for position, mention in enumerate(mentions)
        for start, end in mention.spans
    ]
    fragments.sort()
    shared: dict[tuple[int, int], int] = {}
    reaching: list[tuple[int, int, int]] = []
    reach = 0
    sizes = [0] * len(system), [0] * len(gold)
    for start, end, side, position in fragments:
        sizes[side][position] += end - start
        if start >= reach:
            reaching.clear()
        elif reaching:
            reaching = [earlier for earlier in reaching if earlier[0] > start]
            for other_end, other_side, other in reaching:
                if other_side != side:
                    key = (other, position) if side else (position, other)
                    shared[key] = shared.get(key, 0) + min(end, other_end) - start
        reaching.append((end, side, position))
        if end > reach:
            reach = end
    ranked = [(-2.0 * units / (sizes[0][s] + sizes[1][g]), s, g) for (s, g), units in shared.items()]
    ranked.sort()
    return [(-negated, s, g) for negated, s, g in ranked if not exact or negated == -1]


def greedy_mapping(pairs: Iterable[Pair]) -> list[Pair]:
    """One to one, best first. The official metric is greedy, not optimal."""
    system_taken, gold_taken, accepted = set(), set(), []
    for pair in pairs:
        _, s, g = pair
        if s not in system_taken and g not in gold_taken:
            system_taken.add(s)
            gold_taken.add(g)
            accepted.append(pair)
    return accepted
