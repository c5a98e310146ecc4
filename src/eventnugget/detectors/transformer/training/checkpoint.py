"""The state of a training run, on disk, so that the same command can go on where it stopped."""

import hashlib
import logging
import pickle
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch

from eventnugget import atomic
from eventnugget.unfinished import SCRATCH

log = logging.getLogger(__name__)

_FORMAT_VERSION = 1


class Checkpoint:
    def __init__(self, path: Path, identity: Iterable[bytes]) -> None:
        """`identity` is all that the run's result depends on. A state is reused only if that is the same."""
        self._path, digest = path, hashlib.sha256()
        for part in identity:
            digest.update(part)
        self._identity = f"{_FORMAT_VERSION} {digest.hexdigest()}"

    def load(self) -> dict[str, Any] | None:
        if not self._path.exists():
            return None
        try:
            state: dict[str, Any] = torch.load(self._path, map_location="cpu", weights_only=True)
        except (RuntimeError, OSError, EOFError, pickle.UnpicklingError):
            log.warning("%s is damaged; starting afresh", self._path)
            return None
        if state.get("identity") != self._identity:
            log.warning("The unfinished run in %s had other data or settings; starting afresh", self._path.parent)
            return None
        return state

    def save(self, state: dict[str, Any]) -> None:
        with atomic.replacing(self._path, self._path.with_name(SCRATCH)) as draft, draft.open("wb") as file:
            torch.save(state | {"identity": self._identity}, file)
