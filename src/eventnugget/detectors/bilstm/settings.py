"""What a user can choose about the BiLSTM system. This module imports none of its libraries."""

from dataclasses import dataclass
from typing import Any, Self

from eventnugget.detectors.papers.settings import ParsingSettings
from eventnugget.detectors.settings import setting
from eventnugget.errors import InputError

EMBEDDINGS = ("word", "pos", "dep", "dt")
GROUPS = ("trigger", "sentence", "window", "dependents", "governors", "linked")
MODULES = ("triggers", "type", "realis")
RANDOM_VECTORS = "random"

_TYPE_SETS = ("all", "tac2016")
_EVERY_SYSTEM: dict[str, Any] = {"epochs": 10}
_SUBMITTED = _EVERY_SYSTEM | {"shortcuts": (), "groups": GROUPS[:-1], "output_types": "tac2016"}
_SECOND_AND_THIRD = _SUBMITTED | {"tag_size": 50, "lstm_size": 300}
SYSTEMS: dict[str, dict[str, Any]] = {
    "post-submission": _EVERY_SYSTEM | {"train_types": "tac2016", "multi_word": False, "retrain": True},
    "submission1": _SUBMITTED | {"lstm_size": 600},
    "submission2": _SECOND_AND_THIRD | {"inputs": ("word", "dep"), "type_cost": 1.0, "realis_cost": 2.0},
    "submission3": _SECOND_AND_THIRD | {"inputs": ("word", "pos")},
}
"""How the systems of the paper's sections 4.1 and 4.5 differ from the defaults."""


@dataclass(frozen=True, kw_only=True)
class BilstmSettings(ParsingSettings):
    """The defaults are the paper's best system, but with every type, multi-word triggers and fewer epochs."""

    architecture = "bilstm"

    # The medium pipeline has only 20,000 distinct vectors, which costs this system twelve points.
    pipeline: str = setting("en_core_web_lg", "The installed spaCy pipeline that parses and gives word vectors.")
    vectors: str | None = setting(
        None, "A word2vec file (binary if named .bin or .bin.gz), or random. Default: the pipeline's.", path=True
    )
    vector_size: int = setting(300, "The size of random word vectors.", least=1, most=4096)
    tune_vectors: bool = setting(True, "Train the tagger's word vectors, or leave them static.")
    least_word_count: int = setting(5, "Rarer words are UNKNOWN to the tagger.", least=1)
    inputs: tuple[str, ...] = setting(("word",), "Embeddings into the LSTM.", choices=EMBEDDINGS)
    shortcuts: tuple[str, ...] = setting(("word",), "Embeddings straight to the output, or none.", choices=EMBEDDINGS)
    tag_size: int = setting(30, "The size of POS and DEP embeddings.", least=1, most=4096)
    lstm_size: int = setting(512, "The output size of each direction.", least=1, most=8192)
    shared_directions: bool = setting(True, "One set of LSTM weights for both directions.")
    epochs: int = setting(4, "Passes over the training text. The best on dev is kept.", least=1)
    learning_rate: float = setting(0.001, "For Adam.", least=1e-9)
    batch_sentences: int = setting(32, "Sentences in one step.", least=1)
    multi_word: bool = setting(True, "Train the tagger on multi-word triggers too.")
    retrain: bool = setting(False, "Afterwards train again on train + dev, for the best number of epochs.")
    groups: tuple[str, ...] = setting(GROUPS, "The averaged vectors that give type and realis.", choices=GROUPS)
    type_cost: float = setting(0.1, "LIBLINEAR's C for types.", least=1e-6, most=1e6)
    realis_cost: float = setting(0.2, "LIBLINEAR's C for realis.", least=1e-6, most=1e6)
    cross_validate: bool = setting(False, "Choose both C by five-fold cross-validation instead.")
    train_types: str = setting("all", "tac2016 trains on those 18 types alone.", choices=_TYPE_SETS)
    output_types: str = setting("all", "tac2016 filters the output to those 18 types.", choices=_TYPE_SETS)
    modules: tuple[str, ...] = setting(MODULES, "The modules to train.", choices=MODULES)
    reuse: str | None = setting(None, "The BiLSTM model that gives the other modules and the vectors.", path=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, choices in (("inputs", EMBEDDINGS), ("groups", GROUPS), ("modules", MODULES)):
            if not getattr(self, name):
                raise InputError(f"{name} cannot be empty; choose from {', '.join(choices)}")
        if set(self.modules) != set(MODULES) and not self.reuse:
            raise InputError("a model needs all three modules; name one with --reuse that gives the others")
        if self.reuse and self.vectors:
            raise InputError("a reused model brings its own vectors; leave out --vectors")

    @classmethod
    def published(cls, system: str, **changes: Any) -> Self:
        if system not in SYSTEMS:
            raise InputError(f"the paper has no system {system!r}; choose from {', '.join(SYSTEMS)}")
        return cls(**SYSTEMS[system] | changes)
