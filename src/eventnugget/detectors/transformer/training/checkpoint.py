"""The state of a training run, on disk, so that the same command can go on where it stopped."""

import hashlib
import io
import logging
import pickle
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch

from eventnugget.system import atomic
from eventnugget.system.unfinished import CHECKPOINTS, SCRATCH

log = logging.getLogger(__name__)

_FORMAT_VERSION = 1


class Checkpoint:
    def __init__(self, folder: Path, identity: Iterable[bytes]) -> None:
        """`identity` is all that the run's result depends on. It names the file, so no other run's state is touched."""
        digest = hashlib.sha256(b"%d" % _FORMAT_VERSION)
        for part in identity:
            digest.update(part)
        self._path = folder / CHECKPOINTS.replace("*", digest.hexdigest()[:32])

    def load(self) -> dict[str, Any] | None:
        if not self._path.exists():
            if any(self._path.parent.glob(CHECKPOINTS)):
                log.warning("The unfinished run in %s had other data or settings; starting afresh", self._path.parent)
            return None
        try:
            state: dict[str, Any] = torch.load(self._path, map_location="cpu", weights_only=True)
        except (RuntimeError, OSError, EOFError, pickle.UnpicklingError):
            log.warning("%s is damaged; starting afresh", self._path)
            return None
        return state

    def save(self, state: dict[str, Any]) -> None:
        content = io.BytesIO()  # written by PyTorch itself, a full disk would be a RuntimeError
        torch.save(state, content)
        with atomic.replacing(self._path, self._path.with_name(SCRATCH)) as draft:
            draft.write_bytes(content.getbuffer())

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
