"""The JSON file that makes a folder a model."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from eventnugget.errors import ModelError

FORMAT_VERSION = 1
MANIFEST_FILE = "manifest.json"
REMEDY = "copy or train the model again"

Files = Mapping[str, bytes]
"""The content of a model's other files, by name."""


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format_version: int = FORMAT_VERSION
    architecture: str
    language: str | None
    types: list[str]
    realis: list[str]
    threshold: float
    settings: dict[str, Any]
    """Whatever the architecture needs in order to run."""
    training: dict[str, Any] = field(default_factory=dict)
    dev_scores: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    """SHA-256 by file name. Damaged weights often still load, and then give wrong answers."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / MANIFEST_FILE
        if not path.is_file():
            raise ModelError(f"{folder}: no {MANIFEST_FILE}; give a folder that `eventnugget train` wrote")
        try:
            fields = json.loads(path.read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise ModelError(f"{path}: format {fields['format_version']} is too new; upgrade eventnugget")
            manifest = cls(**fields)
            if not (0 <= manifest.threshold <= 1 and manifest.types and isinstance(manifest.files, dict)):
                raise ValueError("its threshold, types or files are not valid")
            if any(Path(name).name != name for name in manifest.files):
                raise ValueError("it names a file outside its folder")
        except (ValueError, TypeError, KeyError) as error:
            raise ModelError(f"{path}: damaged ({error}); {REMEDY}") from error
        return manifest

    def read_files(self, folder: Path) -> Files:
        return {name: self._read_file(folder, name) for name in self.files}

    def _read_file(self, folder: Path, name: str) -> bytes:
        path = folder / name
        if not path.is_file():
            raise ModelError(f"{path}: missing from the model; {REMEDY}")
        content = path.read_bytes()
        if hashlib.sha256(content).hexdigest() != self.files.get(name):
            raise ModelError(f"{path}: damaged (it does not match its checksum); {REMEDY}")
        return content

    def write(self, folder: Path, files: Files) -> None:
        folder.mkdir(exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
        sealed = replace(self, files={name: hashlib.sha256(data).hexdigest() for name, data in files.items()})
        text = json.dumps(asdict(sealed), indent=1, ensure_ascii=False, allow_nan=False)
        (folder / MANIFEST_FILE).write_text(text + "\n", encoding="utf-8")
