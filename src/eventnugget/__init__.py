"""Find events in text: the trigger word, its type and its realis."""

from eventnugget.detectors import Detector, load
from eventnugget.detectors.transformer.settings import TrainingSettings
from eventnugget.document import Document, Markup, Nugget, Realis
from eventnugget.errors import EventNuggetError, InputError, ModelError
from eventnugget.formats import read, write
from eventnugget.scoring import score
from eventnugget.training import train
from eventnugget.version import __version__

__all__ = [
    "Detector",
    "Document",
    "EventNuggetError",
    "InputError",
    "Markup",
    "ModelError",
    "Nugget",
    "Realis",
    "TrainingSettings",
    "__version__",
    "load",
    "read",
    "score",
    "train",
    "write",
]
