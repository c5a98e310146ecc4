"""From the scores of pairs of mentions to happenings."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator

ScoredPairs = list[tuple[int, int, float]]
"""The numbers of an earlier and a later nugget, and the probability that they are one happening."""

# Chosen on dev. A lower one would find more links, but a wrong merge is worse than a repeated row.
_THRESHOLD = 0.48


def clusters(count: int, blocks: Iterable[ScoredPairs]) -> list[int]:
    """For each nugget, the number of the first mention of its happening."""
    parents = list(range(count))

    def first(mention: int) -> int:
        while parents[mention] != mention:
            parents[mention] = parents[parents[mention]]
            mention = parents[mention]
        return mention

    for pairs in blocks:
        for kept, absorbed in _merges([(first(a), b, probability) for a, b, probability in pairs]):
            parents[absorbed] = kept
    return list(map(first, range(count)))


def _merges(pairs: ScoredPairs) -> Iterator[tuple[int, int]]:
    """Average linkage: merge the two groups whose pairs score best on average, for as long as that is high enough.

    One likely pair therefore cannot join two happenings that their other mentions tell apart.
    """
    between: defaultdict[int, dict[int, list[float]]] = defaultdict(dict)
    queue: list[tuple[float, int, int, int]] = []

    def add(a: int, b: int, probabilities: list[float]) -> None:
        scores = between[a][b] = between[b][a] = between[a].get(b, []) + probabilities
        if (mean := sum(scores) / len(scores)) >= _THRESHOLD:
            heapq.heappush(queue, (-mean, min(a, b), max(a, b), len(scores)))

    for a, b, probability in pairs:
        add(a, b, [probability])
    while queue:
        _, kept, absorbed, size = heapq.heappop(queue)
        if len(between[kept].get(absorbed, ())) != size:  # one of the two has changed since
            continue
        yield kept, absorbed
        for other, probabilities in between.pop(absorbed).items():
            del between[other][absorbed]
            if other != kept:
                add(kept, other, probabilities)
