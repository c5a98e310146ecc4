"""What the architectures' training settings share. The command line builds its options from them."""

from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from eventnugget.errors import InputError

Value = TypeVar("Value")


def setting(
    default: Value,
    help: str,
    *,
    least: float | None = None,
    most: float | None = None,
    choices: tuple[str, ...] = (),
    path: bool = False,
) -> Value:
    """A field with its help text and valid values. `choices` also holds for each item of a tuple."""
    return field(default=default, metadata=dict(help=help, least=least, most=most, choices=choices, path=path))  # noqa: C408


@dataclass(frozen=True, kw_only=True)
class Settings:
    architecture: ClassVar[str]

    seed: int = setting(0, "The same seed gives the same model.", least=0, most=2**32 - 1)

    def __post_init__(self) -> None:
        for entry in fields(self):
            value, name = getattr(self, entry.name), entry.name.replace("_", " ")
            if value is None:
                continue
            least, most, choices = (entry.metadata[key] for key in ("least", "most", "choices"))
            if least is not None and not value >= least:
                raise InputError(f"{name} is {value}; give at least {least}")
            if most is not None and not value <= most:
                raise InputError(f"{name} is {value}; give at most {most}")
            for item in value if isinstance(value, tuple) else [value]:
                if choices and item not in choices:
                    raise InputError(f"{name} cannot be {item!r}; choose from {', '.join(choices)}")

    def paths(self) -> dict[str, Path]:
        """The files and folders that training reads, by setting."""
        named = {entry.name: getattr(self, entry.name) for entry in fields(self) if entry.metadata["path"]}
        return {name: Path(value) for name, value in named.items() if value and Path(value).exists()}

    def record(self) -> dict[str, Any]:
        """For the manifest. A model gets passed on, and should not tell where things lay on its maker's disk."""
        return asdict(self) | {name: path.resolve().name for name, path in self.paths().items()}
