"""From the paths that a user gives to the files to read, each with its format and id."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from eventnugget.atomic import UNFINISHED
from eventnugget.errors import InputError
from eventnugget.formats.inputs import STANDARD_INPUT, InputFile, ReadOptions, held_content
from eventnugget.formats.report import Report
from eventnugget.formats.table import READABLE, Format, by_extension, by_name

_ANNOTATIONS = ("brat", "ere")
_TEXTS = ("text", "xml", "html")
_SETTINGS_OF_BRAT = ".conf"


def discover(inputs: Iterable[Path], options: ReadOptions, report: Report) -> list[InputFile]:
    named = by_name(options.format, READABLE, "--from") if options.format else None
    files = []
    for path in inputs:
        if path == STANDARD_INPUT:
            files.append(
                InputFile(
                    path, "stdin", named.name if named else "text", options.encoding, held_content(path)
                )
            )
        elif path.is_dir():
            files += _in_folder(path, named, options, report)
        elif not path.exists():
            raise InputError(f"{path}: no such file or folder; check the path")
        elif format := named or by_extension(path, READABLE) or (None if path.suffix else READABLE["text"]):
            name = _id(path, path.parent, format)
            files.append(InputFile(path, name, format.name, options.encoding, held_content(path)))
        else:
            raise InputError(
                f"{path}: unknown extension; name its format with --from ({', '.join(READABLE)})"
            )
    return files


def _in_folder(folder: Path, named: Format | None, options: ReadOptions, report: Report) -> list[InputFile]:
    files = []
    for path in _walk(folder):
        format = _format_in_folder(path, named)
        if format:
            files.append(InputFile(path, _id(path, folder, format), format.name, options.encoding))
        elif not named and path.suffix != _SETTINGS_OF_BRAT:
            report.count(f"Files in {folder} not read, as {path.suffix or 'no extension'} is no known format")
    if not files:
        raise InputError(
            f"{folder}: holds no file of a known format; check the path, or name one with --from"
        )
    # A text that has an annotation file is read through it.
    annotated = {file.id for file in files if file.format in _ANNOTATIONS}
    return [file for file in files if not (file.format in _TEXTS and file.id in annotated)]


def _format_in_folder(path: Path, named: Format | None) -> Format | None:
    usual = by_extension(path, READABLE)
    if named is None:
        return usual
    if named.name in _TEXTS:  # sources come with any extension or none
        return named if usual is None or usual.name in _TEXTS else None
    if named.name == "brat" and usual and usual.name == "text":  # not yet annotated
        return usual
    return named if named.extension_of(path) or (named.name == "ere" and path.suffix == ".xml") else None


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}; check its permissions")

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(n for n in folders if not n.startswith(".") and not n.endswith(UNFINISHED))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def _id(path: Path, folder: Path, format: Format) -> str:
    usual = by_extension(path, READABLE)
    extension = format.extension_of(path) or (usual and usual.extension_of(path)) or ""
    relative = path.relative_to(folder).as_posix()
    return relative[: len(relative) - len(extension)]
