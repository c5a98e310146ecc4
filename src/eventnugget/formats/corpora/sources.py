"""Finding the text for annotations that hold none."""

from collections import defaultdict
from pathlib import Path

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats.corpora import brat_spelling
from eventnugget.formats.documents.text import MARKUP_EXTENSIONS, TEXT_EXTENSIONS, whole_file
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading

ERE_EXTENSIONS = (".rich_ere.xml", ".event_nugget.xml", ".event_nuggets.xml", ".event_hoppers.xml")


def source_of(document_id: str, where: str, reading: Reading, *, beside: Path | None = None) -> Document:
    """Read the text with this id from the folder of sources or, if none was given, from the folder `beside`."""
    folder = reading.options.sources
    if folder:
        # Ids are only ever looked up in a listing, so no id can lead outside the folder.
        paths = reading.once(_index).get(document_id, [])
    else:
        names = [document_id + extension for extension in TEXT_EXTENSIONS + MARKUP_EXTENSIONS]
        paths = [beside / n for n in names if beside and Path(n).name == n and (beside / n).is_file()]
    if not paths and not folder:
        raise InputError(f"{where}: the format holds no text; give the folder of texts with --sources")
    if not paths:
        raise InputError(f"{where}: no text for document {document_id!r} in {folder}; check --sources")
    if len(paths) > 1:
        raise InputError(f"{where}: {paths[0]} and {paths[1]} could both be its text; give a folder with one")
    kind = "xml" if paths[0].name.lower().endswith(MARKUP_EXTENSIONS) else "text"
    return whole_file(InputFile(paths[0], document_id, kind, reading.options.encoding), reading)


def _index(reading: Reading) -> dict[str, list[Path]]:
    folder = reading.options.sources
    if not folder or not folder.is_dir():
        raise InputError(f"{folder}: no such folder; check --sources")
    by_path, by_name = defaultdict(list), defaultdict(list)
    for path in sorted(folder.rglob("*")):
        lowered = path.name.lower()
        if path.is_file() and not lowered.endswith(ERE_EXTENSIONS):
            # LDC ids hold dots, and some sources have no extension at all.
            endings = [e for e in TEXT_EXTENSIONS + MARKUP_EXTENSIONS if lowered.endswith(e)]
            for length in {0, *map(len, endings)}:
                relative = path.relative_to(folder).as_posix()
                by_path[relative[: len(relative) - length]].append(path)
                by_name[path.name[: len(path.name) - length]].append(path)
    # A brat folder has escaped what is unsafe in its documents' ids.
    return by_name | {brat_spelling.document_id(name): paths for name, paths in by_path.items()} | by_path
