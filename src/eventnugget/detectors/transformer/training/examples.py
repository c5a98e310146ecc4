"""Documents as training examples: windows, with the row that the network should give for each word."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from eventnugget.detectors.transformer.labels import LabelScheme
from eventnugget.detectors.transformer.model import TransformerModel
from eventnugget.detectors.transformer.spans import Floats
from eventnugget.detectors.transformer.windows import Integers, Window, WindowCutter
from eventnugget.document import Document, Nugget, Realis, Span
from eventnugget.text.markup import readable_text
from eventnugget.text.segmentation import passages

_TEACHER_SHARE = 0.5
"""Of the target, on text that also has gold labels."""


@dataclass(frozen=True, slots=True)
class Example:
    window: Window
    words: Integers
    """Which of the window's words have a row, at most one for a piece. All other pieces are certainly no event."""
    rows: Floats
    """Each distribution sums to the weight that it gets in the loss: 0 for the realis of a non-event."""

    @property
    def expected_events(self) -> float:
        return float((1 - self.rows[:, 0]).sum())


def label_scheme(documents: Iterable[Document]) -> LabelScheme:
    triggers = [nuggets for document in documents for nuggets in _triggers(document).values()]
    type_sets = {_type_set(nuggets) for nuggets in triggers}
    type_sets |= {(name,) for names in type_sets for name in names}
    seen = {nugget.realis for nuggets in triggers for nugget in nuggets}
    return LabelScheme(sorted(type_sets), [value for value in Realis if value in seen])


class ExampleMaker:
    def __init__(self, cutter: WindowCutter, scheme: LabelScheme, teacher: TransformerModel | None) -> None:
        self._cutter, self._scheme, self._teacher = cutter, scheme, teacher
        self._tag_of = {names: tag for tag, names in enumerate(scheme.type_sets, 1)}

    def examples(self, document: Document) -> tuple[list[Example], Counter[str]]:
        """The document's examples, and counts of the gold nuggets that they cannot express exactly."""
        text = readable_text(document)
        triggers = sorted(_triggers(document).items(), key=lambda item: (-item[0][0], item[0][1]))
        problems = Counter(_inexpressible(nuggets for _, nuggets in triggers))
        examples: list[Example] = []
        for start, end in passages(text):
            offsets, windows = self._cutter.cut(text[start:end])
            rows = self._no_events(len(offsets))
            joints, unread = _joints_inside_pieces(windows), _words_without_pieces(windows)
            while triggers and triggers[-1][0][0] < end:
                span, nuggets = triggers.pop()
                if problem := self._mark(rows, offsets + start, joints, unread, span, nuggets):
                    problems[problem] += len(nuggets)
            if self._teacher:
                share = 1.0 if document.nuggets is None else _TEACHER_SHARE
                rows = (1 - share) * rows + share * self._taught(self._teacher, text[start:end], len(offsets))
            examples += (self._example(window, rows[window.words]) for window in windows)
        return examples, problems

    def _example(self, window: Window, rows: Floats) -> Example:
        """A piece that holds several words, as in Chinese, begins as its first word does and ends as its last."""
        words = np.flatnonzero(rows[:, 0] < 0.999)
        _, firsts, counts = np.unique(window.word_pieces[words], return_index=True, return_counts=True)
        merged = rows[words[firsts]]
        merged[:, self._scheme.ending] = rows[words[firsts + counts - 1], self._scheme.ending]
        return Example(window, words[firsts], merged)

    def _no_events(self, words: int) -> Floats:
        rows = np.zeros((words, self._scheme.width), np.float32)
        rows[:, 0] = 1
        return rows

    def _mark(
        self, rows: Floats, offsets: Integers, joints: set[int], unread: set[int], span: Span, nuggets: list[Nugget]
    ) -> str | None:
        """Write one trigger into the rows, and say what, if anything, went wrong."""
        scheme = self._scheme
        first = int(np.searchsorted(offsets[:, 1], span[0], side="right"))
        last = int(np.searchsorted(offsets[:, 0], span[1], side="left"))
        if first >= last:
            return "cover no word, and are left out"
        if not rows[first:last, 0].all():
            return "overlap another trigger, and are left out"
        rows[first:last, 0] = 0
        rows[first:last, self._tag_of[_type_set(nuggets)]] = 1
        rows[first, scheme.boundary.start] = 1
        rows[first + 1 : last, scheme.boundary.start + 1] = 1
        rows[last - 1, scheme.ending.start] = 1
        rows[first : last - 1, scheme.ending.start + 1] = 1
        for realis in (stated := [nugget.realis for nugget in nuggets if nugget.realis]):
            rows[first:last, scheme.realis.start + scheme.realis_values.index(realis)] += 1 / len(stated)
        if not unread.isdisjoint(range(first, last)):
            return "hold a symbol that the encoder does not read, and cannot be found whole"
        if first in joints or last in joints:
            return "start or end inside one of the encoder's pieces, and are learnt as whole pieces"
        if (offsets[first, 0], offsets[last - 1, 1]) != span:
            return "do not start and end with a word, and are learnt as whole words"
        return None

    def _taught(self, teacher: TransformerModel, passage: str, words: int) -> Floats:
        rows = self._no_events(words)
        if words:
            predictions = teacher.predict(passage)
            taught = predictions.rows.copy()
            taught[:, self._scheme.tags.stop :] *= 1 - taught[:, :1]
            rows[predictions.candidates, : teacher.scheme.width] = taught
        return rows


def _joints_inside_pieces(windows: list[Window]) -> set[int]:
    """The words that are read from the same piece as the word before."""
    return {
        window.first_word + int(before) + 1
        for window in windows
        for before in np.flatnonzero((np.diff(window.word_pieces) == 0) & (window.word_pieces[1:] > 0))
    }


def _words_without_pieces(windows: list[Window]) -> set[int]:
    return {window.first_word + int(word) for window in windows for word in np.flatnonzero(window.word_pieces == 0)}


def _triggers(document: Document) -> dict[Span, list[Nugget]]:
    triggers = defaultdict(list)
    for nugget in document.nuggets or ():
        triggers[max(nugget.spans, key=lambda span: span[1] - span[0])].append(nugget)
    return triggers


def _type_set(nuggets: Sequence[Nugget]) -> tuple[str, ...]:
    return tuple(sorted({nugget.type for nugget in nuggets}))


def _inexpressible(triggers: Iterable[list[Nugget]]) -> Iterator[str]:
    for nuggets in triggers:
        yield from ("are discontinuous, and are learnt as their longest part" for n in nuggets if n.fragments)
        yield from ["repeat a type on one trigger, and are learnt once"] * (len(nuggets) - len(_type_set(nuggets)))
        if len({nugget.realis for nugget in nuggets if nugget.realis}) > 1:
            yield from ["share a trigger but not a realis, and will be given one realis"] * len(nuggets)
