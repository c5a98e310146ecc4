"""Documents as training examples: windows, with the targets moved from words to tokens."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from eventnugget.detectors.transformer.packing import Floats, Integers
from eventnugget.detectors.transformer.training.gold import GoldTargets
from eventnugget.detectors.transformer.training.labels import Labels, by_trigger
from eventnugget.detectors.transformer.training.targets import MEANING, Lessons, Records, Targets
from eventnugget.detectors.transformer.windows import Tokenized, WindowCutter
from eventnugget.document import Document
from eventnugget.text.segmentation import passages

_NEGLIGIBLE = 0.001

EVENT = np.dtype([(name, np.int32) for name in ("token", "type", "start", "end")])
"""`start` and `end` bound the tokens in which its arguments are looked for."""
ARGUMENT = np.dtype(
    [(name, np.int32) for name in ("event", "token", "column")]
    + [(name, np.float32) for name in ("inside", "begins", "ends")]
)
TYPED = np.dtype([("token", np.int32), ("type", np.int32), ("weight", np.float32)])
LINK = np.dtype([("token", np.int32), ("later", np.int32), ("distance", np.int32), ("probability", np.float32)])
_TOKEN_FIELDS = {"token", "start", "end", "later"}


class Example(NamedTuple):
    """Some windows, laid end to end, and the `Targets` of their tokens. A batch is several examples joined."""

    lengths: Integers
    """Of each window."""
    tokens: Integers
    starts_word: NDArray[np.bool_]
    is_labelled: NDArray[np.bool_]
    """For each token, whether it is known to be or not to be an event of a reported type, and of any type."""
    has_row: NDArray[np.bool_]
    rows: Floats
    meanings: Records
    events: Records
    arguments: Records
    links: Records

    @classmethod
    def joined(cls, examples: Sequence[Self]) -> Self:
        shifts = {
            name: np.cumsum([0, *(len(getattr(e, name)) for e in examples[:-1])]) for name in ("tokens", "events")
        }
        wholes = []
        for parts in zip(*examples, strict=True):
            # As plain bytes, since NumPy joins records field by field, and slowly.
            whole = np.frombuffer(bytearray().join(part.tobytes() for part in parts), parts[0].dtype)
            for field in {"event", *_TOKEN_FIELDS}.intersection(whole.dtype.names or ()):
                whole[field] += np.repeat(shifts["events" if field == "event" else "tokens"], list(map(len, parts)))
            wholes.append(whole.reshape(-1, *parts[0].shape[1:]))
        return cls(*wholes)

    def part(self, first: int, last: int) -> "Example":
        """From the window `first` to the one before `last`. Links to other windows are left out."""
        start, end = self.lengths[:first].sum(), self.lengths[:last].sum()

        def within(records: Records) -> NDArray[np.bool_]:
            last_field = "later" if records.dtype == LINK else "token"
            inside: NDArray[np.bool_] = (start <= records["token"]) & (records[last_field] < end)
            return inside

        def moved(records: Records) -> Records:
            records = records[within(records)]
            for field in _TOKEN_FIELDS.intersection(records.dtype.names or ()):
                records[field] -= start
            return records

        arguments = moved(self.arguments)
        arguments["event"] = within(self.events).cumsum()[arguments["event"]] - 1
        return Example(
            self.lengths[first:last],
            self.tokens[start:end],
            self.starts_word[start:end],
            self.is_labelled[start:end],
            self.has_row[start:end],
            self.rows[self.has_row[:start].sum() : self.has_row[:end].sum()],
            moved(self.meanings),
            moved(self.events),
            arguments,
            moved(self.links),
        )


class Layout:
    """Where the words of a passage, which targets name by their offsets, are among the tokens of its windows."""

    def __init__(self, tokenized: Tokenized) -> None:
        self._tokenized, self.word_starts = tokenized, tokenized.word_offsets[:, 0]
        self.tokens, self.lengths = tokenized.tokens, tokenized.lengths
        self.word_tokens = np.where(tokenized.has_token, tokenized.word_rows, -1)
        """In the window that answers for the word. Negative for a word with no token."""
        # Where windows overlap, a word is also read in one that does not answer for it.
        self._in_passage = np.arange(len(self.tokens)) - tokenized.shifts.repeat(self.lengths)
        self.starts_word = np.isin(self._in_passage, tokenized.first_tokens[tokenized.has_token])
        self.starts_word[tokenized.openings] = self.starts_word[self.lengths.cumsum() - 1] = False

    def words_at(self, offsets: NDArray[np.int32]) -> Integers:
        return np.maximum(self.word_starts.searchsorted(offsets, side="right") - 1, 0)

    def tokens_at(self, offsets: NDArray[np.int32]) -> Integers:
        return self.word_tokens[self.words_at(offsets)]

    def words_of(self, tokens: Integers) -> tuple[Integers, Integers]:
        """The first word that starts in each token, and the word after the last."""
        first_tokens, own = self._tokenized.first_tokens, self._in_passage[tokens]
        return first_tokens.searchsorted(own), first_tokens.searchsorted(own, side="right")

    def seen_from(self, triggers: Integers, words: Integers) -> Integers:
        """The tokens of these words, as counted in the windows of those triggers."""
        tokenized = self._tokenized
        return np.where(tokenized.has_token[words], tokenized.first_tokens[words] + self._shifts(triggers), -1)

    def events(self, triggers: Integers, types: NDArray[np.int32], *, whole_window: bool) -> Records:
        events = np.empty(len(triggers), EVENT)
        events["token"], events["type"] = self.word_tokens[triggers], types
        contexts = self._tokenized.contexts(triggers, whole_window=whole_window)
        events["start"], events["end"] = contexts + self._shifts(triggers)
        return events

    def _shifts(self, words: Integers) -> Integers:
        shifts: Integers = self._tokenized.shifts[self._tokenized.word_windows[words]]
        return shifts


class ExampleMaker:
    def __init__(self, cutter: WindowCutter, labels: Labels, lessons: Lessons | None, *, gold_links: bool) -> None:
        """The linker learns from gold links later on, and must then not find that the encoder knows them by heart."""
        self._cutter, self._labels, self._lessons, self._gold_links = cutter, labels, lessons, gold_links
        self._open_types = set(labels.open_types)
        self.problems: Counter[str] = Counter()
        """Counts of the gold labels that the examples cannot express exactly."""
        self._gold = GoldTargets(labels, self.problems)

    def examples(self, document: Document) -> Iterator[Example]:
        """One for each passage of a cleaned document."""
        triggers = sorted(by_trigger(document).items(), key=lambda item: (-item[0][0], item[0][1]))
        is_complete = any(nugget.type in self._open_types for nugget in document.nuggets or ())
        for start, end in passages(document.text):
            passage, own = document.text[start:end], []
            while triggers and (triggers[-1][0][0] < end or end == len(document.text)):
                own.append(triggers.pop())
            tokenized = self._cutter.cut(passage)
            gold = None if document.nuggets is None else self._gold(tokenized, start, own)
            taught = self._lessons and self._lessons.get(passage)
            if gold and not self._gold_links:
                gold = gold._replace(links=gold.links[:0])
            both = gold and taught and gold.with_teacher(taught, self._labels.triggers, is_complete=is_complete)
            if len(tokenized.lengths) and (targets := both or gold or taught):
                knows_open = is_complete or bool(taught and self._lessons and self._lessons.has_open_labels)
                yield self._example(Layout(tokenized), targets, [True, knows_open], len(gold.events) if gold else 0)

    def phrase(self, numbered: tuple[int, str]) -> Iterator[Example]:
        """A text of its own, of which only the meaning is known, so that the model can place names that are new."""
        number, text = numbered
        tokenized = self._cutter.cut(text)
        if len(tokenized.lengths) == 1:
            words = tokenized.word_offsets[:, 0].astype(np.int32)
            meanings = np.array([(word, number, 1 / len(words)) for word in words], MEANING)
            no_rows = np.empty((0, self._labels.triggers.width), np.float32)
            yield self._example(Layout(tokenized), Targets(words[:0], no_rows, meanings), [False, False], 0)

    def _example(self, layout: Layout, targets: Targets, knows: list[bool], gold_events: int) -> Example:
        is_word, has_row = np.zeros((2, len(layout.tokens)), bool)
        is_word[layout.word_tokens[layout.word_tokens >= 0]] = True
        scheme, tokens = self._labels.triggers, layout.tokens_at(targets.words)
        kept = np.flatnonzero((tokens >= 0) & (targets.rows[:, scheme.boundary].sum(axis=1) > _NEGLIGIBLE))
        firsts, lasts = _runs(tokens[kept])
        rows = targets.rows[kept[firsts]]
        rows[:, scheme.ending] = targets.rows[kept[lasts], scheme.ending]
        has_row[tokens[kept]] = True

        meanings = targets.meanings.astype(TYPED)
        meanings["token"] = layout.tokens_at(targets.meanings["word"])
        links = np.empty(len(targets.links), LINK)
        links["token"], links["later"] = (layout.tokens_at(targets.links[end]) for end in ("earlier", "later"))
        links["distance"] = targets.links["later"] - targets.links["earlier"]
        links["probability"] = targets.links["probability"]
        return Example(
            layout.lengths,
            layout.tokens,
            layout.starts_word,
            is_word[:, None] & knows,
            has_row,
            rows,
            np.unique(meanings[meanings["token"] >= 0]),
            *self._events(layout, targets, gold_events),
            links[(links["token"] >= 0) & (links["later"] >= 0)],
        )

    def _events(self, layout: Layout, targets: Targets, gold_events: int) -> tuple[Records, Records]:
        roles, triggers = self._labels.roles, layout.words_at(targets.events["word"])
        events = layout.events(triggers, targets.events["type"], whole_window=bool(roles and roles.whole_window))
        arguments, owners = targets.arguments.astype(ARGUMENT), targets.arguments["event"]
        tokens = arguments["token"] = layout.seen_from(triggers[owners], layout.words_at(targets.arguments["word"]))
        is_read = events["token"] >= 0
        is_seen = is_read[owners] & (events["start"][owners] <= tokens) & (tokens < events["end"][owners])
        is_gold_edge = (owners < gold_events) & (tokens >= 0) & ~is_seen
        numbers = np.cumsum(arguments["begins"] == 1)  # the words of a gold argument follow one another
        if count := len(np.unique(numbers[is_gold_edge])):
            self.problems["arguments reach beyond their trigger's sentence or window, and are learnt only so far"] += (
                count
            )
        arguments = arguments[is_seen]
        arguments["event"] = is_read.cumsum()[arguments["event"]] - 1
        arguments = arguments[np.lexsort([arguments[name] for name in ("token", "column", "event")])]
        firsts, lasts = _runs(*(arguments[name] for name in ("token", "column", "event")))
        arguments["ends"][firsts] = arguments["ends"][lasts]
        return events[is_read], arguments[firsts]


def _runs(*keys: NDArray[np.integer]) -> tuple[Integers, Integers]:
    """The first and last of each run of equal keys.

    A token that holds several words, as in Chinese, begins as its first word does and ends as its last.
    """
    changes = np.any([key[1:] != key[:-1] for key in keys], axis=0)
    return np.flatnonzero(np.r_[True, changes][: len(keys[0])]), np.flatnonzero(np.r_[changes, True][: len(keys[0])])
