"""What labelled documents have to teach: the types that they name, and a clue for each label."""

import logging
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence

from eventnugget.detectors.model_set import Code, ModelSet
from eventnugget.detectors.transformer.teaching.clues import ALL_TYPES, Clue, Kind, in_its_sentence
from eventnugget.detectors.transformer.teaching.names import as_a_name, levels, other_forms, readings
from eventnugget.display.glossary import Note
from eventnugget.document import Document, Span
from eventnugget.errors import InputError
from eventnugget.formats.tables.labels import NONE, REJECTED, ROW_PLACE, TYPE_DESCRIPTION, TYPE_NAME
from eventnugget.ontology import label_key
from eventnugget.pipeline.language import Router
from eventnugget.text.segmentation import passages
from eventnugget.text.view import view_of

log = logging.getLogger(__name__)

MOST_TYPES, MOST_CLUES = 2_000, 50_000
_LEAST_SCORE = 0.15
"""A row of a table may score far less in its sentence alone than it did in its document."""


class Syllabus:
    """Collects clues, each for the model of its language. Types are numbered by their place in `names`."""

    def __init__(self, models: ModelSet, names: Sequence[str], trained_types: int, closed: Sequence[str] = ()) -> None:
        """`names` lists the types that the models were trained on, and then any that they have been taught.

        The types in `closed` belong to a network that `train` has added, which clues cannot reach.
        """
        self._closed = set(map(label_key, closed))
        self.names, self._trained_types = list(names), trained_types
        self.named: set[str] = set()
        """The types that the documents have."""
        self.notes: dict[str, Note] = {}
        self._models, self._router = models, Router(models)
        self._numbers = {label_key(name): number for number, name in enumerate(names)}
        self._first_seen: dict[int, str] = {}
        self._respelt: set[str] = set()
        self._foreign: set[str] = set()
        self._clues: dict[tuple[str, Span, Kind, int], tuple[Code, Clue]] = {}
        self._first_label: dict[tuple[str, Span], Clue] = {}
        self._corrected: list[tuple[Code, Clue, str]] = []
        """Each row of a corrected table, with the mention that it is about."""

    def add(self, document: Document) -> None:
        if isinstance(name := document.extra.get(TYPE_NAME), str) and name.lower() != NONE:
            self._add_row(document, self._number(name, document.where))
        is_corrected = isinstance(document.extra.get(REJECTED), list)
        labels = [(nugget.type, max(nugget.spans, key=lambda s: s[1] - s[0])) for nugget in document.nuggets or ()]
        labels += [(NONE, (start, end)) for start, end in (document.extra[REJECTED] if is_corrected else ())]
        if not labels:
            return
        view = view_of(document)
        route = self._router(view.text)
        if route.foreign and route.foreign not in self._foreign:
            self._foreign.add(route.foreign)
            log.warning(
                "%s: the model does not read this language (%s), so such examples teach little",
                document.where,
                route.foreign,
            )
        parts = [
            (start + first, view.text[start + first : start + last], language)
            for start, end, language in route.stretches
            for first, last in passages(view.text[start:end])
        ]
        for name, raw_span in labels:
            start, end = view.from_raw(raw_span)
            offset, passage, language = parts[bisect_right(parts, start, key=lambda part: part[0]) - 1]
            passage, span = in_its_sentence(passage, (start - offset, end - offset))
            clue = Clue(passage, span, Kind.COUNTER_EXAMPLE, ALL_TYPES, document.where, is_corrected)
            if name.strip().lower() != NONE:
                clue = clue._replace(kind=Kind.EXAMPLE, type=self._number(name, document.where))
            if is_corrected:  # one row of a double tag may be blanked, and the other kept
                mention = f"{document.extra.get(ROW_PLACE, document.id)} {raw_span}"
                self._corrected.append((language, clue, mention))
            else:
                self._refuse_contradiction(clue)
            self._keep(language, clue)

    def clues(self) -> dict[Code, list[Clue]]:
        """All clues, by the language of the model that is to read them."""
        by_language: dict[Code, list[Clue]] = {language: [] for language in self._models.members}
        for language, clue in (*self._clues.values(), *self._names(), *self._replaced_types()):
            by_language[language].append(clue)
        return by_language

    def _number(self, name: str, where: str) -> int:
        """Names that differ only in case or punctuation are one type, as they are when scoring or filtering."""
        if not (key := label_key(name)):
            raise InputError(f"{where}: the type {name!r} has no letter or digit; give it a name")
        if key in self._closed:
            raise InputError(
                f"{where}: the base has {name!r} from `train`, so only `train` can change it; remove the row"
            )
        if key not in self._numbers:
            if len(self.names) - self._trained_types >= MOST_TYPES:
                raise InputError(f"{where}: over {MOST_TYPES:,} types; check that the column type holds their names")
            self._numbers[key], self._first_seen[len(self.names)] = len(self.names), where
            self.names.append(name)
        number = self._numbers[key]
        if name != self.names[number] and name not in self._respelt:
            self._respelt.add(name)
            log.warning("%s: %r is taken to be the type %r", where, name, self.names[number])
        self.named.add(self.names[number])
        return number

    def _add_row(self, row: Document, number: int) -> None:
        """Take from a row of a table of examples what describes its type."""
        if number < self._trained_types:
            if TYPE_DESCRIPTION in row.extra:
                log.warning(
                    "%s: a description does not change the built-in type %r; only examples do",
                    row.where,
                    self.names[number],
                )
            return
        note = self.notes.setdefault(self.names[number], {})
        if isinstance(description := row.extra.get(TYPE_DESCRIPTION), str):
            note.setdefault("definition", description)
            text = view_of(Document(row.id, description)).text
            language = self._router.language_of(text)
            self._keep(language, Clue(text, (0, len(text)), Kind.DESCRIPTION, number, row.where))
            if name := as_a_name(text, language):
                for clue in _name_clues(name, language, number, row.where):
                    self._keep(language, clue)
        for nugget in row.nuggets or ():
            note.setdefault("example", f"{row.text[: nugget.start]}[{nugget.text}]{row.text[nugget.end :]}")

    def _keep(self, language: Code, clue: Clue) -> None:
        self._clues.setdefault(clue[:4], (language, clue))
        if len(self._clues) > MOST_CLUES:
            raise InputError(f"{clue.where}: over {MOST_CLUES:,} examples; take fewer, or use `eventnugget train`")

    def _refuse_contradiction(self, clue: Clue) -> None:
        first = self._first_label.setdefault((clue.passage, clue.span), clue)
        if first.kind != clue.kind:
            trigger, name = clue.passage[slice(*clue.span)], self.names[max(first.type, clue.type)]
            raise InputError(
                f"{clue.where}: {trigger!r} in this sentence is both {name!r} and {NONE} (see {first.where}); "
                "remove one of the two"
            )

    def _names(self) -> Iterator[tuple[Code, Clue]]:
        """Each new name, in all its readings. A code is read only for want of a description, to hold its place."""
        shown = {clue.type for _, clue in self._clues.values()}
        for number, where in self._first_seen.items():
            name = self.names[number]
            language = self._router.language_of(levels(name)[-1])
            clues = _name_clues(name, language, number, where)
            if clues[0].is_code and number not in shown:
                log.warning("%s: the name %r says nothing by itself; add examples or a description", where, name)
            if not (clues[0].is_code and "definition" in self.notes.get(name, {})):
                yield from ((language, clue) for clue in clues)

    def _replaced_types(self) -> Iterator[tuple[Code, Clue]]:
        """A corrected row with none of the types that the model gives its trigger is a counter-example to those.

        So is the second of two rows with one type about one mention, which was a double tag. A sentence may also stand
        in several documents, and a row that is merely gone says nothing.
        """
        for language, member in self._models.members.items():
            rows: dict[tuple[str, Span], list[Clue]] = {}
            mentions: dict[tuple[str, Span], list[str]] = {}
            for _, clue, mention in (row for row in self._corrected if row[0] == language):
                rows.setdefault((clue.passage, clue.span), []).append(clue)
                mentions.setdefault((clue.passage, clue.span), []).append(mention)
            texts = list(dict.fromkeys(passage for passage, _ in rows))
            given: dict[tuple[str, Span], set[int]] = {}
            for text, findings in zip(texts, member.open().find(texts, _LEAST_SCORE, triggers_only=True), strict=True):
                for nugget in findings.nuggets:
                    given.setdefault((text, (nugget.start, nugget.end)), set()).add(self.names.index(nugget.type))
            for place in filter(rows.__contains__, given):
                stated, most_rows = {clue.type for clue in rows[place]}, max(Counter(mentions[place]).values())
                if stated.isdisjoint(given[place]) or most_rows >= len(given[place]):
                    counter = rows[place][0]._replace(kind=Kind.COUNTER_EXAMPLE)
                    yield from ((language, counter._replace(type=n)) for n in sorted(given[place] - stated))


def _name_clues(name: str, language: Code, number: int, where: str) -> list[Clue]:
    ways = (Kind.NAME, readings), (Kind.FORM, other_forms)
    return [Clue(*reading, kind, number, where) for kind, read in ways for reading in read(name, language)]
