"""Files that list event types, one a line, for use in a type filter."""

import os
from collections.abc import Iterable
from pathlib import Path

from eventnugget.errors import InputError
from eventnugget.formats.input_file import InputFile
from eventnugget.ontology import EVERY_TYPE, NAMED_SETS

TypeFilter = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
"""Types, families, named sets and files of these, one or several."""

_LIST_SUFFIXES = (".txt", ".csv", ".tsv", ".lst")


def expand_type_files(wanted: TypeFilter) -> list[str]:
    """Replace each file in a type filter by the terms that it lists, ready for `ontology.select_types`."""
    names, files = split_type_filter(wanted)
    return [*names, *(term for path in files for term in listed_terms(InputFile(path)))]


def split_type_filter(wanted: TypeFilter) -> tuple[list[str], list[Path]]:
    """Tell the names in a type filter from its files."""
    values = [wanted] if isinstance(wanted, str | os.PathLike) else list(wanted)
    names = [value for value in values if isinstance(value, str) and not _means_a_file(value)]
    files = [Path(value) for value in values if value not in names]
    for path in files:
        if not path.exists():
            raise InputError(f"{path}: no such file; give types, families, tac2016 or a file with one type a line")
    return names, files


def listed_terms(file: InputFile) -> list[str]:
    """Read a file's terms. A file with no bytes selects every type, as it does for the TAC scorer."""
    lines = [line.strip() for line in file.text().splitlines()]
    if lines and not any(lines):
        raise InputError(f"{file}: lists no types; write one type a line")
    return list(filter(None, lines)) or [EVERY_TYPE]


def _means_a_file(value: str) -> bool:
    # Unlike pathlib, os.path does not fail on a comma list that is too long to be a file's name.
    is_path = os.path.isfile(value) or os.path.isdir(os.path.dirname(value))  # noqa: PTH112, PTH113, PTH120
    return value.lower() not in NAMED_SETS and (is_path or value.lower().endswith(_LIST_SUFFIXES))
