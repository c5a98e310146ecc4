"""What a format must provide."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from eventnugget.document import Document
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading
from eventnugget.formats.writing import Writing


@dataclass(frozen=True)
class Format:
    """One row of the table of formats: how its files are named, read and written."""

    name: str
    extensions: tuple[str, ...]
    read: Callable[[InputFile, Reading], Iterator[Document]] | None = None
    lines: Callable[[Iterable[Document], Writing], Iterator[str]] | None = None
    """Writes the format as pieces of text, which can also go to standard output."""
    write: Callable[[Iterable[Document], Path, Writing], None] | None = None
    """Writes a binary file or a folder at the given path."""
    only_by_name: bool = False
    """The format shares its extensions with another, so it is used only when `--from` or `--to` names it."""

    def extension_of(self, path: Path) -> str | None:
        """Return the end of the file's name that marks this format, with any `.gz`, or None if it has no such end."""
        name = path.name.lower()
        endings = (extension + packing for extension in self.extensions for packing in ("", ".gz"))
        return next((ending for ending in endings if name.endswith(ending)), None)
