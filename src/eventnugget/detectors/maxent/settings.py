"""What a user can choose about the maximum-entropy system. This module imports none of its libraries."""

from dataclasses import dataclass

from eventnugget.detectors.papers.settings import ParsingSettings
from eventnugget.detectors.settings import setting
from eventnugget.errors import InputError

FEATURE_SETS = {"FS1": "basic", "FS2": "Brown clusters", "FS3": "NOMLEX", "FS4": "WordNet"}


@dataclass(frozen=True, kw_only=True)
class MaxentSettings(ParsingSettings):
    architecture = "maxent"

    features: tuple[str, ...] | None = setting(
        None, "Default: FS1, FS4, and FS2 and FS3 if their files are given.", choices=tuple(FEATURE_SETS)
    )
    brown: str | None = setting(None, "Brown clusters, for FS2: a bit path and a word on each line.", path=True)
    nomlex: str | None = setting(None, "The NOMLEX file, for FS3.", path=True)
    tags: str = setting("BIO1", "How triggers become tags.", choices=("BIO1", "BIO2"))
    negative_share: float = setting(
        1.0, "The share of non-trigger tokens to train on. The paper used 0.1.", least=0.001, most=1
    )
    least_feature_count: int = setting(2, "Rarer features are left out.", least=1)
    iterations: int = setting(100, "The most steps of L-BFGS.", least=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.feature_sets:
            raise InputError(f"no feature set is on; choose from {', '.join(FEATURE_SETS)}")
        for name, option, path in (("FS2", "--brown", self.brown), ("FS3", "--nomlex", self.nomlex)):
            if name in self.feature_sets and not path:
                raise InputError(f"{name} ({FEATURE_SETS[name]}) needs its file; give it with {option}")

    @property
    def feature_sets(self) -> list[str]:
        available = {"FS1": True, "FS2": self.brown, "FS3": self.nomlex, "FS4": True}
        return [n for n in FEATURE_SETS if (available[n] if self.features is None else n in self.features)]
