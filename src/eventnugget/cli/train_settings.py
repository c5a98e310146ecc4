"""An option of `train` for each setting of each architecture."""

import inspect
from collections import defaultdict
from collections.abc import Callable
from dataclasses import Field, fields
from types import UnionType
from typing import Annotated, Any, get_args, get_origin

from typer import Option

from eventnugget.cli.options import comma_separated
from eventnugget.detectors.bilstm.settings import BilstmSettings
from eventnugget.detectors.maxent.settings import MaxentSettings
from eventnugget.detectors.settings import Settings
from eventnugget.detectors.transformer.settings import TransformerSettings
from eventnugget.errors import InputError
from eventnugget.ontology import label_key

_ARCHITECTURES = {kind.architecture: kind for kind in (TransformerSettings, BilstmSettings, MaxentSettings)}
_METAVARS = {int: "N", float: "X", str: "NAME", tuple: "A,B"}


def with_setting_options(command: Callable[..., None]) -> Callable[..., None]:
    """Put the options in the place of the command's `**` parameter. One that is not given is None."""
    *own, _ = inspect.signature(command).parameters.values()
    uses: dict[str, dict[str, Field[Any]]] = defaultdict(dict)
    for architecture, kind in _ARCHITECTURES.items():
        for entry in fields(kind):
            uses[entry.name][architecture] = entry
    parameters = [*own, *(_parameter(name, by_architecture) for name, by_architecture in uses.items())]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return command


def settings_for(architecture: str, system: str | None, options: dict[str, Any]) -> Settings:
    kind = _ARCHITECTURES[architecture]
    own = {entry.name: entry for entry in fields(kind)}
    given = {name: value for name, value in options.items() if value is not None}
    foreign = [name for name in given if name not in own] + (
        ["system"] if system and kind is not BilstmSettings else []
    )
    if foreign:
        raise InputError(f"--{foreign[0].replace('_', '-')} is no setting of {architecture}; check --arch")
    values = {name: _value(own[name], value) for name, value in given.items()}
    return BilstmSettings.published(system, **values) if system else kind(**values)


def _parameter(name: str, by_architecture: dict[str, Field[Any]]) -> inspect.Parameter:
    users = defaultdict(list)
    for architecture, entry in by_architecture.items():
        users[_help(entry)].append(architecture)
    kind = _value_type(entry)
    text = " ".join(f"{', '.join(architectures)}: {text}" for text, architectures in users.items())
    option = Option(metavar=_METAVARS.get(kind), help=text)
    annotation = Annotated[(str if kind is tuple else kind) | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation=annotation)


def _value_type(entry: Field[Any]) -> Any:
    stated = get_args(entry.type)[0] if isinstance(entry.type, UnionType) else entry.type
    return get_origin(stated) or stated


def _help(entry: Field[Any]) -> str:
    default = entry.default
    if isinstance(default, tuple):
        default = "all" if default == entry.metadata["choices"] else ",".join(default)
    elif isinstance(default, bool):
        default = "yes" if default else "no"
    choices = f" From {', '.join(entry.metadata['choices'])}." if entry.metadata["choices"] else ""
    return str(entry.metadata["help"]) + choices + ("" if default is None else f" Default: {default}.")


def _value(entry: Field[Any], typed: Any) -> Any:
    spellings = {label_key(choice): choice for choice in entry.metadata["choices"]}
    if _value_type(entry) is tuple:
        items = [item for item in comma_separated([typed]) or () if label_key(item) not in ("", "none")]
        return tuple(dict.fromkeys(spellings.get(label_key(item), item) for item in items))
    return spellings.get(label_key(typed), typed) if spellings else typed
