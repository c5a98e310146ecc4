"""From the paths that a user gives to the files to read, each with its format and id."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from eventnugget.errors import InputError
from eventnugget.formats.input_file import STANDARD_INPUT, InputFile, held_content
from eventnugget.formats.reading import ReadOptions
from eventnugget.formats.registry import READABLE, Format, by_extension, by_name
from eventnugget.formats.report import Report
from eventnugget.system.atomic import UNFINISHED

_ANNOTATIONS = ("brat", "ere", "tbf")
_TEXTS = ("text", "xml", "html")
_NOT_DOCUMENTS = (".conf", ".tab")  # brat's settings, and token tables


def discover(inputs: Iterable[Path], options: ReadOptions, report: Report) -> list[InputFile]:
    named = by_name(options.format, READABLE, "--from") if options.format else None
    files = []
    for path in inputs:
        if path == STANDARD_INPUT:
            files.append(
                InputFile(path, "stdin", named.name if named else "text", options.encoding, held_content(path))
            )
        elif path.is_dir():
            files += _in_folder(path, named, options, report)
        elif not path.exists():
            raise InputError(f"{path}: no such file or folder; check the path")
        elif format := named or by_extension(path, READABLE) or (None if path.suffix else READABLE["text"]):
            name = _id(path, path.parent, format)
            files.append(InputFile(path, name, format.name, options.encoding, held_content(path)))
        else:
            raise InputError(f"{path}: unknown extension; name its format with --from ({', '.join(READABLE)})")
    return files


def format_for_another(path: Path, name: str | None) -> str | None:
    """`--from` is about a command's first input. It also holds for another, unless that is clearly not so."""
    if name is None:
        return None
    named = by_name(name, READABLE, "--from")
    if path.is_dir():
        return name if any(map(named.extension_of, _walk(path))) else None
    return name if named.extension_of(path) or not by_extension(path, READABLE) else None


def _in_folder(folder: Path, named: Format | None, options: ReadOptions, report: Report) -> list[InputFile]:
    files, passed_over = [], []
    for path in _walk(folder):
        if format := _format_in_folder(path, named):
            files.append(InputFile(path, _id(path, folder, format), format.name, options.encoding))
        elif path.suffix not in _NOT_DOCUMENTS:
            passed_over.append(path)
    if not files:
        raise InputError(f"{folder}: holds no file of a known format; check the path, or name one with --from")
    for path in passed_over:
        report.count(f"Files in {folder} of another kind ({path.suffix or 'no extension'}), which are not read")
    # A text that has annotations is read through them.
    annotated = {file.id for file in files if file.format in _ANNOTATIONS}
    sources = options.sources.resolve() if annotated and options.sources else None

    def is_source(file: InputFile) -> bool:
        return file.id in annotated or (sources is not None and sources in file.path.resolve().parents)

    return [file for file in files if not (file.format in _TEXTS and is_source(file))]


def _format_in_folder(path: Path, named: Format | None) -> Format | None:
    usual = by_extension(path, READABLE)
    if named is None:
        return usual
    if named.name in _TEXTS:  # sources come with any extension or none
        return named if usual is None or usual.name in _TEXTS else None
    if named.name == "brat" and usual and usual.name == "text":  # not yet annotated
        return usual
    return named if named.extension_of(path) else None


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
