"""What a network should say of a passage, whether gold labels or a teacher say so.

Words are named by the offsets at which they start, so the targets suit a network with any tokenizer.
"""

import hashlib
import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from eventnugget.detectors.transformer.packing import Floats
from eventnugget.detectors.transformer.training.labels import Labels
from eventnugget.detectors.transformer.triggers import TriggerScheme

Records = NDArray[Any]

MEANING = np.dtype([("word", np.int32), ("type", np.int32), ("weight", np.float32)])
"""`type` counts among `Labels.type_names`."""
EVENT = np.dtype([("word", np.int32), ("type", np.int32)])
"""A trigger's first word, and a number of `RoleScheme.type_numbers`."""
ARGUMENT = np.dtype(
    [
        ("event", np.int32),
        ("word", np.int32),
        ("column", np.int32),
        ("inside", np.float32),
        ("begins", np.float32),
        ("ends", np.float32),
    ]
)
"""One word of one argument. Any other word is certainly in no argument of that event."""
LINK = np.dtype([("earlier", np.int32), ("later", np.int32), ("probability", np.float32)])
"""The first words of two triggers, and whether they are one happening."""

_TEACHER_SHARE = 0.5
"""The teacher's part in the target, on text that also has gold labels."""
_STEPS = 255
"""A stored probability takes one byte."""


class Targets(NamedTuple):
    words: NDArray[np.int32]
    """The words that have a row, in order. All others are certainly no event."""
    rows: Floats
    """Laid out by the `TriggerScheme`. Each distribution after the tags sums to the chance of an event of any type."""
    meanings: Records = np.empty(0, MEANING)
    events: Records = np.empty(0, EVENT)
    arguments: Records = np.empty(0, ARGUMENT)
    links: Records = np.empty(0, LINK)

    def with_teacher(self, taught: "Targets", scheme: TriggerScheme, *, is_complete: bool) -> "Targets":
        """Gold targets, softened by the teacher's. Unless they are complete, it alone speaks for open events."""
        words = np.union1d(self.words, taught.words)
        own, theirs = (each._rows_of(words) for each in (self, taught))
        rows = own + _TEACHER_SHARE * (theirs - own)
        if not is_complete:
            is_open = ~np.isin(words, self.words) & (theirs[:, 0] > 0.5)
            rows[is_open, scheme.tags.stop :] = theirs[is_open, scheme.tags.stop :]
        # The teacher also fills in what the gold leaves unsaid of its own triggers.
        triggers = words[rows[:, scheme.boundary].sum(axis=1) > _TEACHER_SHARE]
        is_new_meaning = np.isin(taught.meanings["word"], np.setdiff1d(triggers, self.meanings["word"]))
        is_new_event = np.isin(taught.events["word"], np.setdiff1d(triggers, self.events["word"]))
        arguments = taught.arguments[is_new_event[taught.arguments["event"]]]
        arguments["event"] = len(self.events) + is_new_event.cumsum()[arguments["event"]] - 1
        return Targets(
            words,
            rows,
            np.concatenate([self.meanings, taught.meanings[is_new_meaning]]),
            np.concatenate([self.events, taught.events[is_new_event]]),
            np.concatenate([self.arguments, arguments]),
            self.links,
        )

    def _rows_of(self, words: NDArray[np.int32]) -> Floats:
        rows = np.zeros((len(words), self.rows.shape[1]), np.float32)
        rows[:, 0] = 1
        rows[np.searchsorted(words, self.words)] = self.rows
        return rows


class Lessons:
    """A teacher's targets for many passages, in a form that is stored once and read by any number of students."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._arrays, self.labels = arrays, Labels.from_json(str(arrays["labels"]))
        self._numbers = {key: number for number, key in enumerate(arrays["keys"].tolist())}
        self._starts = np.cumsum(np.pad(arrays["counts"], ((1, 0), (0, 0))), axis=0)

    @classmethod
    def of(cls, targets: Mapping[str, Targets], labels: Labels) -> Self:
        """`targets` has an entry for each passage."""
        arrays: dict[str, NDArray[Any]] = {
            "labels": np.array(labels.to_json()),
            "keys": np.array(list(map(_key, targets))),
            "counts": np.array([list(map(len, each)) for each in targets.values()]),
        }
        for name, parts in zip(Targets._fields, zip(*targets.values(), strict=True), strict=True):
            whole = np.concatenate(parts)
            for field, column in _columns(name, whole):
                arrays[field] = np.round(column * _STEPS).astype(np.uint8) if column.dtype.kind == "f" else column
        return cls(arrays)

    @classmethod
    def read(cls, *paths: Path) -> Self:
        """The files must have the same labels."""
        first, *others = (dict(np.load(io.BytesIO(path.read_bytes()), allow_pickle=False)) for path in paths)
        joined = {name: np.concatenate([each[name] for each in (first, *others)]) for name in first.keys() - {"labels"}}
        return cls(first | joined)

    def write(self, file: IO[bytes]) -> None:
        np.savez_compressed(file, allow_pickle=False, **self._arrays)

    @property
    def has_open_labels(self) -> bool:
        return bool(len(self._arrays["meanings.word"]))

    @property
    def has_links(self) -> bool:
        return bool(len(self._arrays["links.later"]))

    def get(self, passage: str) -> Targets | None:
        if (number := self._numbers.get(_key(passage))) is None:
            return None

        def column(field: str, part: int) -> NDArray[Any]:
            stored = self._arrays[field][self._starts[number, part] : self._starts[number + 1, part]]
            return stored / np.float32(_STEPS) if stored.dtype == np.uint8 else stored

        records = []
        for part, (name, empty) in enumerate(Targets._field_defaults.items(), 2):
            records.append(np.empty(self._arrays["counts"][number, part], empty.dtype))
            for field, values in _columns(name, records[-1]):
                values[:] = column(field, part)
        return Targets(column("words", 0), column("rows", 1), *records)


def _columns(name: str, array: NDArray[Any]) -> Iterable[tuple[str, NDArray[Any]]]:
    """Records are stored field by field, which compresses far better."""
    fields = array.dtype.names
    return [(f"{name}.{field}", array[field]) for field in fields] if fields else [(name, array)]


def _key(passage: str) -> str:
    return hashlib.sha256(passage.encode(errors="surrogatepass")).hexdigest()[:16]
