"""The JSON file that makes a folder a model."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

import regex

from eventnugget.document import Realis
from eventnugget.errors import InputError, ModelError

FORMAT_VERSION = 2
MANIFEST_FILE = "manifest.json"
LANGUAGE_SET = "languages"
"""The architecture of a folder that holds one model for each of several languages."""
REMEDY = "copy or train the model again"
_LANGUAGES_OF_FORMAT_1: dict[str | None, str] = {"iw": "he", "jw": "jv"}
"""Its language identifier had codes of its own for Hebrew and Javanese."""

Files = Mapping[str, bytes]
"""The content of a model's other files, by name."""


class FilesOnDisk(Files):
    """A model's files, each read and checked when it is asked for, so that they are never all in memory at once."""

    def __init__(self, folder: Path, checksums: Mapping[str, str]) -> None:
        self._folder, self._checksums = folder, checksums

    def __getitem__(self, name: str) -> bytes:
        checksum, path = self._checksums[name], self._folder / name
        if not path.is_file():
            raise ModelError(f"{path}: missing from the model; {REMEDY}")
        content = path.read_bytes()
        if hashlib.sha256(content).hexdigest() != checksum:
            raise ModelError(f"{path}: damaged (it does not match its checksum); {REMEDY}")
        return content

    def __contains__(self, name: object) -> bool:
        return name in self._checksums

    def __iter__(self) -> Iterator[str]:
        return iter(self._checksums)

    def __len__(self) -> int:
        return len(self._checksums)


def set_aside(files: Files, name: str) -> Files:
    """Check a file that is seldom needed, and keep it without the others. One that is on disk takes no memory."""
    content = files[name]
    return files if isinstance(files, FilesOnDisk) else {name: content}


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """What a model is: its architecture, language and labels, how it was trained, and which files are its own."""

    format_version: int = FORMAT_VERSION
    architecture: str
    language: str | None
    types: list[str]
    realis: list[str]
    roles: dict[str, list[str]] = field(default_factory=dict)
    """The roles that each type allows. Empty for a model that finds no arguments."""
    threshold: float
    settings: dict[str, Any]
    """Whatever the architecture needs in order to run."""
    training: dict[str, Any] = field(default_factory=dict)
    dev_scores: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    """The SHA-256 hash of each file. Damaged weights often still load, and then give wrong answers."""
    checksum: str | None = None
    """A hash of the labels and settings, which would as easily give wrong answers if changed. Format 1 has none."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / MANIFEST_FILE
        if not path.is_file():
            raise ModelError(f"{folder}: no {MANIFEST_FILE}; give a folder that `eventnugget train` wrote")
        try:
            return cls.from_json(path.read_bytes())
        except ModelError as error:
            raise ModelError(f"{path}: {error}") from error

    @classmethod
    def from_json(cls, content: bytes) -> Self:
        try:
            fields = json.loads(content)
            if fields["format_version"] > FORMAT_VERSION:
                raise ModelError(f"format {fields['format_version']} is too new; upgrade eventnugget")
            manifest = cls(**fields)
            manifest._check()
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise ModelError(f"damaged ({error}); {REMEDY}") from error
        return replace(manifest, language=_LANGUAGES_OF_FORMAT_1.get(manifest.language, manifest.language))

    def _check(self) -> None:
        if isinstance(self.threshold, bool) or not 0 <= self.threshold <= 1 or not isinstance(self.files, dict):
            raise ValueError("its threshold or its list of files is not valid")
        if self.language is not None and not regex.fullmatch(r"[a-z]{2,3}(-\w+)?", self.language):
            raise ValueError("its language is not a code such as en")
        if not (isinstance(self.types, list) and self.types and all(isinstance(name, str) for name in self.types)):
            raise ValueError("its types are not a list of names")
        if self.realis != [value for value in Realis if value in self.realis]:
            raise ValueError(f"its realis values are not some of {', '.join(Realis)}, in that order")
        if any(Path(name).anchor or ".." in Path(name).parts for name in self.files):
            raise ValueError("it names a file outside its folder")
        if self.format_version not in (1, FORMAT_VERSION):
            raise ValueError(f"there is no format {self.format_version}")
        if self.format_version != 1 and self.checksum != self._checksum():
            raise ValueError("its checksum does not fit its labels and settings")

    def _checksum(self) -> str:
        return hashlib.sha256(
            json.dumps([self.types, self.realis, self.roles, self.settings], sort_keys=True).encode()
        ).hexdigest()

    def read_files(self, folder: Path) -> Files:
        """Read all of the model's other files, and refuse one that is missing or damaged."""
        return dict(FilesOnDisk(folder, self.files))

    def write(self, folder: Path, files: Files) -> None:
        """Write a model folder: the files, and this manifest with their checksums."""
        write_files(folder, self.sealed_with(files))

    def sealed_with(self, files: Files) -> Files:
        """Return the whole content of a model folder: the files, and this manifest with their checksums."""
        checksums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        sealed = replace(self, files=checksums, checksum=self._checksum())
        text = json.dumps(asdict(sealed), indent=1, ensure_ascii=False, allow_nan=False)
        return {**files, MANIFEST_FILE: f"{text}\n".encode()}


def all_labels(manifests: Sequence[Manifest]) -> dict[str, Any]:
    """The types, realis values and roles that any of these models has, as fields of a manifest."""
    types = _union(each.types for each in manifests)
    roles = {name: _union(each.roles.get(name, ()) for each in manifests) for name in types}
    return {
        "types": types,
        "realis": [value.value for value in Realis if any(value in each.realis for each in manifests)],
        "roles": {name: allowed for name, allowed in roles.items() if allowed},
    }


def _union(lists: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(lists)))


def write_files(folder: Path, files: Files) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def check_replaceable(folder: Path) -> None:
    """Refuse to write a model over a folder that holds anything but a model, because all of it would be replaced."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder}: is a file, and a model is a folder; choose another name")
    try:
        names = [MANIFEST_FILE, *Manifest.read(folder).files] if (folder / MANIFEST_FILE).exists() else []
    except ModelError as error:
        raise InputError(
            f"{folder}: holds a {MANIFEST_FILE} that cannot be read; delete it, or choose another folder"
        ) from error
    own = {path for name in names for path in (Path(name), Path(name).parent)}
    for found in (path.relative_to(folder) for path in folder.rglob("*")):
        if found not in own:
            raise InputError(f"{folder}: holds {found}, which is no part of a model; choose another folder")
