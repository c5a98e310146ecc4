"""The finished shards of a job, on disk, so that the same command can go on where it stopped.

Each line holds a shard's nuggets and a hash of its text, and the file's name is a hash of the model and
the options. A line is reused only for the very text, model and options that gave it, so a changed input
can never be mixed with old results, and mending a bad record keeps all the work before it.
"""

import hashlib
import json
import logging
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Self

from eventnugget.detectors.manifest import Manifest
from eventnugget.document import Nugget, Realis
from eventnugget.pipeline.detector import Selection
from eventnugget.pipeline.sharding import Found, Run, Shard
from eventnugget.system.unfinished import SCRATCH, job_folder

log = logging.getLogger(__name__)

_FORMAT_VERSION = 1
_JOURNALS = "journal-*.log"


class Journal:
    def __init__(self, file: BinaryIO, scratch: Path) -> None:
        self._file, self.scratch = file, scratch

    @classmethod
    @contextmanager
    def beside(cls, output: Path, manifest: Manifest, selection: Selection, device: str) -> Iterator[Self]:
        """Keep the journal in `OUTPUT.unfinished`, which goes away when the block succeeds."""
        model = [manifest.files, manifest.settings, manifest.realis]
        with job_folder(output, _JOURNALS) as folder:
            path = folder / _JOURNALS.replace("*", _hash([_FORMAT_VERSION, model, asdict(selection), device]))
            if not path.exists() and any(folder.glob(_JOURNALS)):
                log.warning("The unfinished job in %s had another model or other options; starting afresh", folder)
            with path.open("a+b") as file:
                yield cls(file, folder / SCRATCH)

    def run(self, compute: Run, shards: Iterator[Shard]) -> Iterator[Found]:
        """Results from the journal for as long as it fits the shards, and then from `compute`."""
        self._file.seek(0)
        characters = 0
        for shard in shards:
            position, line = self._file.tell(), self._file.readline()
            digest, found = _parse(line)
            if found is None or digest != _hash(shard):
                if characters:
                    log.info("Resuming: %s characters were already done", f"{characters:,}")
                if found is not None:
                    log.warning("The input has changed since the unfinished job; redoing it from the change on")
                self._file.truncate(position)
                yield from self._record(compute, chain([shard], shards))
                return
            characters += sum(map(len, shard))
            yield found

    def _record(self, compute: Run, shards: Iterator[Shard]) -> Iterator[Found]:
        digests: deque[str] = deque()

        def noted(shard: Shard) -> Shard:
            digests.append(_hash(shard))
            return shard

        for found in compute(map(noted, shards)):
            rows = [[(n.start, n.end, n.type, n.realis, n.score) for n in passage] for passage in found]
            entry = json.dumps([digests.popleft(), rows], separators=(",", ":")).encode()
            self._file.write(b"%08x %s\n" % (zlib.crc32(entry), entry))
            self._file.flush()
            yield found


def _parse(line: bytes) -> tuple[str, Found | None]:
    """No result for a line that a kill, a full disk or a power cut has damaged."""
    checksum, entry = line[:8], line[9:-1]
    if not line.endswith(b"\n") or checksum != b"%08x" % zlib.crc32(entry):
        return "", None
    digest, rows = json.loads(entry)
    return digest, [[Nugget(a, b, "", name, r and Realis(r), score) for a, b, name, r, score in p] for p in rows]


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
