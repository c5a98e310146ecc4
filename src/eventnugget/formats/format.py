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
    name: str
    extensions: tuple[str, ...]
    read: Callable[[InputFile, Reading], Iterator[Document]] | None = None
    lines: Callable[[Iterable[Document], Writing], Iterator[str]] | None = None
    """A writer of text, which can also go to standard output."""
    write: Callable[[Iterable[Document], Path, Writing], None] | None = None
    """A writer that needs a path."""
    only_by_name: bool = False

    def extension_of(self, path: Path) -> str | None:
        """The end of the name that marks this format, with any `.gz`."""
        name = path.name.lower()
        endings = (extension + packing for extension in self.extensions for packing in ("", ".gz"))
        return next((ending for ending in endings if name.endswith(ending)), None)
