"""Documents as training examples: windows, with what the network should say of their words and events."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eventnugget.detectors.transformer.arguments import OPEN_TYPE
from eventnugget.detectors.transformer.spans import Floats
from eventnugget.detectors.transformer.training.labels import Labels, by_trigger, type_set, with_depths
from eventnugget.detectors.transformer.triggers import Predictions
from eventnugget.detectors.transformer.windows import Context, Integers, Tokenized, Window, WindowCutter, words_covered
from eventnugget.document import Document, Nugget, Span
from eventnugget.text.segmentation import passages

_TEACHER_SHARE = 0.5
"""The teacher's part in the target, on text that also has gold labels."""


class Event(NamedTuple):
    """A nugget whose arguments are labelled."""

    context: Context
    trigger: int
    """The position of its first token in the window."""
    type_number: int
    arguments: list[tuple[int, int, int]]
    """The column of each argument's role, and its first and last word in the context."""


@dataclass(frozen=True, slots=True)
class Example:
    window: Window
    words: Integers
    """Which of the window's words have a row, at most one for a token. All other words are certainly no event."""
    rows: Floats
    """Each distribution sums to the weight that it gets in the loss: 0 for the realis of a non-event."""
    events: list[Event]
    typed_tokens: list[tuple[int, int]]
    """Each trigger's tokens, with the number of their type among the reported and the open types."""
    has_open_labels: bool
    """Elsewhere, an unlabelled word may well be an event of an open type."""

    @property
    def expected_events(self) -> float:
        return float((1 - self.rows[:, 0]).sum())


class ExampleMaker:
    def __init__(self, cutter: WindowCutter, labels: Labels, taught: Mapping[str, Predictions]) -> None:
        """`taught` has a teacher's predictions for each passage, or nothing."""
        self._cutter, self._scheme, self._roles, self._taught = cutter, labels.triggers, labels.roles, taught
        self._open_types = set(labels.open_types)
        self._tag_of = {names: tag for tag, names in enumerate([(), *self._scheme.type_sets])}
        self._type_numbers = {name: n for n, name in enumerate([*self._scheme.types, *labels.open_types])}
        self.problems: Counter[str] = Counter()
        """Counts of the gold labels that the examples cannot express exactly."""

    def examples(self, document: Document) -> Iterator[Example]:
        """The document must be cleaned."""
        triggers = sorted(by_trigger(document).items(), key=lambda item: (-item[0][0], item[0][1]))
        self.problems.update(problem for _, nuggets in triggers for problem in _inexpressible(nuggets))
        has_open_labels = any(nugget.type in self._open_types for nugget in document.nuggets or ())
        for start, end in passages(document.text):
            passage = document.text[start:end]
            tokenized = self._cutter.cut(passage)
            rows, marked = self._no_events(len(tokenized.word_offsets)), {}
            while triggers and (triggers[-1][0][0] < end or end == len(document.text)):
                (first, last), nuggets = triggers.pop()
                if words := self._mark(rows, tokenized, (first - start, last - start), nuggets):
                    marked[words.start] = (words, nuggets)
            if taught := self._taught.get(passage):
                share = 1.0 if document.nuggets is None else _TEACHER_SHARE
                rows = (1 - share) * rows + share * self._teachers_rows(taught)
            for window in tokenized.windows:
                own = [marked[word] for word in range(window.words.start, window.words.stop) if word in marked]
                events = [e for words, nuggets in own for e in self._events(tokenized, window, words, nuggets, start)]
                typed_tokens = [
                    (token, self._type_numbers[name])
                    for words, nuggets in own
                    for token in window.word_tokens[words.start - window.first_word : words.stop - window.first_word]
                    for name in type_set(nuggets)
                    if token and self._open_types
                ]
                yield Example(window, *self._by_token(window, rows), events, typed_tokens, has_open_labels)

    def _by_token(self, window: Window, rows: Floats) -> tuple[Integers, Floats]:
        """A token that holds several words, as in Chinese, begins as its first word does and ends as its last."""
        rows = rows[window.words]
        words = np.flatnonzero(rows[:, self._scheme.boundary].sum(axis=1) > 0.001)
        _, firsts, counts = np.unique(window.word_tokens[words], return_index=True, return_counts=True)
        merged = rows[words[firsts]]
        merged[:, self._scheme.ending] = rows[words[firsts + counts - 1], self._scheme.ending]
        return words[firsts], merged

    def _no_events(self, words: int) -> Floats:
        rows = np.zeros((words, self._scheme.width), np.float32)
        rows[:, 0] = 1
        return rows

    def _mark(self, rows: Floats, tokenized: Tokenized, span: Span, nuggets: list[Nugget]) -> slice | None:
        """Write one trigger into the rows, and give its words, unless it has to be left out."""
        scheme, words = self._scheme, words_covered(tokenized.word_offsets, span)
        own = rows[words]
        if span[0] == span[1] or not len(own) or own[:, scheme.boundary].any():
            cause = "overlap another trigger" if own[:, scheme.boundary].any() else "cover no word"
            self.problems[f"nuggets {cause}, and are left out"] += len(nuggets)
            return None
        own[:, 0] = 0
        own[:, self._tag_of[type_set(nugget for nugget in nuggets if nugget.type not in self._open_types)]] = 1
        own[0, scheme.boundary.start] = own[1:, scheme.boundary.start + 1] = 1
        own[-1, scheme.ending.start] = own[:-1, scheme.ending.start + 1] = 1
        for realis in (stated := [nugget.realis for nugget in nuggets if nugget.realis]):
            own[:, scheme.realis.start + scheme.realis_values.index(realis)] += 1 / len(stated)
        if problem := _misfit(tokenized, words, span):
            self.problems[f"nuggets {problem}"] += len(nuggets)
        return words

    def _events(
        self, tokenized: Tokenized, window: Window, words: slice, nuggets: list[Nugget], shift: int
    ) -> Iterator[Event]:
        """Nuggets that repeat a type on one trigger are one event, with the arguments of all."""
        roles = self._roles
        labelled = [nugget for nugget in nuggets if nugget.arguments is not None]
        if not (roles and labelled and tokenized.has_token[words.start]):
            return
        context = tokenized.context(
            window, *tokenized.context_range(window, words.start, whole_window=roles.whole_window)
        )
        trigger = int(window.word_tokens[words.start - window.first_word])
        for name in type_set(labelled):
            arguments = []
            for depth, argument in with_depths(a for n in labelled if n.type == name for a in n.arguments or ()):
                covered = words_covered(context.word_offsets, (argument.start - shift, argument.end - shift))
                columns = [column for column, role in enumerate(roles.columns) if role == argument.role]
                if covered.start < covered.stop and depth < len(columns):
                    arguments.append((columns[depth], covered.start, covered.stop - 1))
                    first, last = context.word_offsets[0, 0] + shift, context.word_offsets[-1, 1] + shift
                    if argument.start < first - 1 or argument.end > last + 1:
                        self.problems[
                            "arguments reach beyond their trigger's sentence or window, and are learnt in part"
                        ] += 1
                else:
                    self.problems["arguments lie too far from their trigger or cover no word, and are left out"] += 1
            yield Event(
                context, trigger, roles.type_numbers[OPEN_TYPE if name in self._open_types else name], arguments
            )

    def _teachers_rows(self, taught: Predictions) -> Floats:
        rows = self._no_events(len(taught.word_offsets))
        rows[taught.candidates] = taught.rows
        rows[:, self._scheme.tags.stop :] *= 1 - rows[:, :1]
        return rows


def _misfit(tokenized: Tokenized, words: slice, span: Span) -> str | None:
    """Why the network cannot give exactly this trigger, if it cannot."""
    if not tokenized.has_token[words].all():
        return "hold a symbol that the encoder does not read, and cannot be found whole"
    for word in (words.start, words.stop):
        pair = slice(max(word - 1, 0), word + 1)
        tokens = tokenized.first_tokens[pair][tokenized.has_token[pair]]
        if len(tokens) == 2 and tokens[0] == tokens[1]:
            return "start or end inside one of the encoder's tokens, and are learnt as whole tokens"
    if (tokenized.word_offsets[words.start, 0], tokenized.word_offsets[words.stop - 1, 1]) != span:
        return "do not start and end with a word, and are learnt as whole words"
    return None


def _inexpressible(nuggets: Sequence[Nugget]) -> Iterator[str]:
    """What is lost of the nuggets of one trigger, whatever the text."""
    yield from ("nuggets are discontinuous, and are learnt as their longest part" for n in nuggets if n.fragments)
    yield from ["nuggets repeat a type on one trigger, and are learnt once"] * (len(nuggets) - len(type_set(nuggets)))
    if len({nugget.realis for nugget in nuggets if nugget.realis}) > 1:
        yield from ["nuggets share a trigger but not a realis, and will be given one realis"] * len(nuggets)
