"""Between `Nugget.event` and the lists of linked mentions that TBF, brat and DyGIE++ hold."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from eventnugget.document import Nugget


def event_names(mentions: Sequence[Hashable], links: Iterable[Iterable[Hashable]]) -> list[str]:
    """Give each mention its event: e1, e2 and so on. Links that share a mention make one event."""
    parents: dict[Hashable, Hashable] = {}

    def root(mention: Hashable) -> Hashable:
        while (parent := parents[mention]) != mention:
            parents[mention] = mention = parents[parent]
        return mention

    for link in links:
        members = [parents.setdefault(mention, mention) for mention in link]
        for member in members[1:]:
            parents[root(member)] = root(members[0])
    # Mentions that no link lists stand alone, even if a file gives two of them the same id.
    groups = [(True, root(mention)) if mention in parents else (False, place) for place, mention in enumerate(mentions)]
    names = {group: f"e{number}" for number, group in enumerate(dict.fromkeys(groups), 1)}
    return [names[group] for group in groups]


def clusters(nuggets: Iterable[Nugget]) -> list[list[int]]:
    """List the events that have several mentions, each as the numbers of its nuggets, counted from 1."""
    members = defaultdict(list)
    for number, nugget in enumerate(nuggets, 1):
        if nugget.event is not None:
            members[nugget.event].append(number)
    return [numbers for numbers in members.values() if len(numbers) > 1]
