"""Find events in text: the trigger word, its type and its realis."""

from eventnugget.detectors.bilstm.settings import BilstmSettings
from eventnugget.detectors.maxent.settings import MaxentSettings
from eventnugget.detectors.transformer.settings import TransformerSettings
from eventnugget.document import Document, Markup, Nugget, Realis
from eventnugget.errors import EventNuggetError, InputError, ModelError
from eventnugget.pipeline.detector import Detector, load
from eventnugget.scoring import score
from eventnugget.version import __version__
from eventnugget.workflows.read import read
from eventnugget.workflows.train import train
from eventnugget.workflows.write import write

__all__ = [
    "BilstmSettings",
    "Detector",
    "Document",
    "EventNuggetError",
    "InputError",
    "Markup",
    "MaxentSettings",
    "ModelError",
    "Nugget",
    "Realis",
    "TransformerSettings",
    "__version__",
    "load",
    "read",
    "score",
    "train",
    "write",
]
