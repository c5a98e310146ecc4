"""What an architecture must do: find the nuggets of passages, and learn that from documents."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

from eventnugget.detectors.manifest import Manifest
from eventnugget.document import Document, Nugget


class Findings(NamedTuple):
    """What a model found in one passage, with offsets into that passage."""

    nuggets: list[Nugget]
    evidence: bytes = b""
    """What `Model.link` needs to know about these nuggets beyond their fields. Only the model reads it."""


class Model(ABC):
    """An opened model folder. It sees cleaned text only, and one instance may be used from many threads."""

    reads_placeholders: ClassVar[bool] = False
    """Whether an image or a link should leave a word in the text."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest

    @abstractmethod
    def find(self, passages: Sequence[str], threshold: float, *, triggers_only: bool = False) -> list[Findings]:
        """Find each passage's nuggets that score at least `threshold`, or a taught type's own if that is lower.

        No result depends on another passage.
        """

    def link(self, texts: Sequence[str], findings: Sequence[Findings]) -> list[list[Nugget]]:
        """Give the mentions of each of these documents their `event`, and its pronouns their referent.

        A document's findings hold a nugget or more. They are all that `find` gave for this model's passages of its
        text, in order and with offsets into that text. No result depends on another document.
        """
        return [found.nuggets for found in findings]


@dataclass(frozen=True, kw_only=True)
class TrainingJob:
    """What an architecture's `train` function gets, beside its settings. The documents are raw."""

    train: Sequence[Document]
    dev: Sequence[Document]
    state: Path
    """The folder that keeps unfinished work."""
    detect: Callable[[Model, Sequence[Document], float], list[Document]]
    """Runs a model over documents at a threshold, through the pipeline that users get."""
    progress: bool = False
    teacher: Model | None = None
    lessons: Sequence[Path] = ()
    """The stored labels of a teacher, in the place of the teacher."""
    unlabelled: Sequence[Document] = ()
