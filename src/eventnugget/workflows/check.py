"""What is in a corpus, and what about it would spoil training or scoring."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any

from eventnugget.document import Document, Nugget, happenings
from eventnugget.formats.report import Report
from eventnugget.ontology import TAC_TYPES, label_key
from eventnugget.text.segmentation import word_count
from eventnugget.text.view import view_of

RARE_BELOW = 10
_MOST_LISTED = 40
_NO_REALIS = "no realis"
_COUNTS = (
    *("documents", "unlabelled_documents", "documents_without_events", "words", "nuggets"),
    *("triggers", "multi_word_triggers", "double_tagged_triggers", "discontinuous_triggers"),
    *("arguments", "arguments_with_referent", "nuggets_with_unlabelled_arguments"),
    *("happenings", "happenings_mentioned_again"),
)


class CorpusSummary:
    """The counts of one corpus, gathered in a single pass over its documents."""

    def __init__(self, name: str, documents: Iterable[Document], reading: Report) -> None:
        self._name, self._reading = name, reading
        self._counts: Counter[str] = Counter()
        self._labels: dict[str, Counter[str]] = defaultdict(Counter)
        self._roles: Counter[str] = Counter()
        self._triggers: Counter[str] = Counter()
        self._ids: Counter[str] = Counter()
        self._ids_by_text: dict[bytes, list[str]] = defaultdict(list)
        for document in documents:
            self._add(document)

    @property
    def faults(self) -> list[str]:
        repeated = (f"the id {name!r} is used {n} times" for name, n in self._ids.items() if n > 1)
        return [*self._reading.bad, *repeated]

    def to_json(self) -> dict[str, Any]:
        realis = sum(self._labels.values(), Counter[str]())
        by_size = sorted(self._labels.items(), key=lambda item: (-item[1].total(), item[0]))
        return {
            "name": self._name,
            **{key: self._counts[key] for key in _COUNTS},
            "types": {name: dict(by_realis) for name, by_realis in by_size},
            "realis": dict(sorted(realis.items())),
            "roles": dict(self._roles.most_common()),
            "notes": dict(self._reading.counts),
            "warnings": list(self._warnings(realis)),
            "faults": self.faults,
        }

    def against(self, first: "CorpusSummary") -> dict[str, Any]:
        """Judge this corpus as a test set for `first`, by what the two share and what `first` never shows."""
        unseen = {trigger: n for trigger, n in self._triggers.most_common() if trigger not in first._triggers}
        total = self._triggers.total()
        return {
            "shared_ids": [name for name in self._ids if name in first._ids],
            "shared_documents": [
                n for text, ids in self._ids_by_text.items() if text in first._ids_by_text for n in ids
            ],
            "unseen_types": sorted(self._labels.keys() - first._labels.keys()),
            "unseen_triggers": unseen,
            "unseen_trigger_percent": 100 * sum(unseen.values()) / total if total else None,
        }

    def _add(self, document: Document) -> None:
        text = view_of(document).shown
        words = text.split()
        self._ids[document.id] += 1
        if words:
            self._ids_by_text[hashlib.sha256(" ".join(words).encode(errors="replace")).digest()].append(document.id)
        self._counts.update(
            documents=1,
            words=word_count(text),
            unlabelled_documents=int(document.nuggets is None),
            documents_without_events=int(document.nuggets == ()),
        )
        for happening in happenings(document.nuggets or ()):
            self._counts.update(happenings=1, happenings_mentioned_again=int(len(happening.mentions) > 1))
        triggers: dict[object, list[Nugget]] = defaultdict(list)
        for nugget in document.nuggets or ():
            triggers[nugget.spans].append(nugget)
            self._labels[nugget.type][str(nugget.realis or _NO_REALIS)] += 1
            self._triggers[" ".join(nugget.text.lower().split())] += 1
            self._counts["nuggets_with_unlabelled_arguments"] += nugget.arguments is None
            for argument in nugget.arguments or ():
                self._roles[argument.role] += 1
                self._counts.update(arguments=1, arguments_with_referent=int(argument.refers_to is not None))
        for nuggets in triggers.values():
            types = {nugget.type for nugget in nuggets}
            self._counts.update(
                triggers=1,
                nuggets=len(nuggets),
                repeats=len(nuggets) - len(types),
                multi_word_triggers=int(word_count(nuggets[0].text) > 1),
                double_tagged_triggers=int(len(types) > 1),
                discontinuous_triggers=int(bool(nuggets[0].fragments)),
            )

    def _warnings(self, realis: Counter[str]) -> Iterator[str]:
        sizes = {name: by_realis.total() for name, by_realis in sorted(self._labels.items())}
        stated = {name: n for name, n in realis.items() if name != _NO_REALIS}
        if rare := [f"{name} ({n})" for name, n in (sizes | stated).items() if n < RARE_BELOW]:
            yield f"Rare labels, with under {RARE_BELOW} nuggets: {_some(rare)}"
        if rare := [f"{name} ({n})" for name, n in sorted(self._roles.items()) if n < RARE_BELOW]:
            yield f"Rare roles, with under {RARE_BELOW} arguments: {_some(rare)}"
        spellings = defaultdict(list)
        for kind, names in (("type", sizes), ("role", self._roles)):
            for name in names:
                spellings[kind, label_key(name)].append(name)
        for (kind, _), alike in spellings.items():
            if len(alike) > 1:
                yield f"One {kind} in several spellings: {', '.join(alike)}"
        for name in sorted(sizes.keys() - set(TAC_TYPES)):
            if sizes[name] < RARE_BELOW and (like := get_close_matches(name.replace("_", "."), TAC_TYPES, 1, 0.85)):
                yield f"{name} is a type of its own; did you mean {like[0]}?"
        if stated and realis[_NO_REALIS]:
            yield f"Nuggets with no realis, where others have one: {realis[_NO_REALIS]}"
        if self._counts["repeats"]:
            yield f"Nuggets that repeat the span and type of another: {self._counts['repeats']}"
        if copies := [ids for ids in self._ids_by_text.values() if len(ids) > 1]:
            yield f"Texts that occur more than once: {len(copies)}, such as {' and '.join(copies[0][:2])}"


def _some(names: list[str]) -> str:
    """An open set of types can have hundreds of rare ones, which would bury the other warnings."""
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f", and {more} more" if more > 0 else "")
