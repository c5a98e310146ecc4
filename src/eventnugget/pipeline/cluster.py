"""Workers on a Dask cluster. They need eventnugget installed, but no files: model and text are sent."""

import logging
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import distributed

from eventnugget.detectors.manifest import MANIFEST_FILE, Manifest
from eventnugget.errors import EventNuggetError
from eventnugget.pipeline.detector import Detector, Selection, load
from eventnugget.pipeline.sharding import Found, Shard, Submit
from eventnugget.version import __version__

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 5


class Cluster:
    def __init__(self, address: str, model: Path, selection: Selection, device: str) -> None:
        self._address, self._selection = address, selection
        files = {name: (model / name).read_bytes() for name in [MANIFEST_FILE, *Manifest.read(model).files]}
        self._model = _ModelOnWorker(files, device)
        self._client: Any = None
        self._threads, self._counted_at = 0, 0.0

    @contextmanager
    def started(self) -> Iterator[Submit]:
        with self._explained():
            self._client = distributed.Client(self._address, timeout=_CONNECT_SECONDS, set_as_default=False)
        with _dask_logs_muted(), self._client:
            with self._explained():
                self._client.register_plugin(self._model)
                if not self._client.nthreads():
                    log.warning("The scheduler has no workers yet; waiting for some")
            try:
                yield self._submit
            finally:
                with suppress(Exception):  # the scheduler may be gone, and that error is the one to show
                    self._client.unregister_worker_plugin(self._model.name)

    def threads(self) -> int:
        """Workers come and go, so they are counted again now and then."""
        if not self._threads or time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            with self._explained():
                self._threads = max(1, sum(self._client.nthreads().values()))
            self._counted_at = time.monotonic()
        return self._threads

    def _submit(self, shard: Shard) -> Callable[[], Found]:
        # Inside a partial, the text is opaque to Dask, which would take a string for the key of a task.
        task = partial(_find, self._model.name, self._selection, shard)
        with self._explained():
            future = self._client.submit(task, key=f"eventnugget-{uuid.uuid4().hex}")
        wait: Callable[[], Found] = future.result
        return self._explained()(wait)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except EventNuggetError:
            raise
        except (Exception, CancelledError) as error:  # Dask's failures share no base class
            cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0][:200]}"
            raise EventNuggetError(
                f"{self._address}: the cluster failed ({cause}); check that the scheduler runs and that "
                f"its workers have eventnugget {__version__}, then run the same command to go on"
            ) from error


@contextmanager
def _dask_logs_muted() -> Iterator[None]:
    """The client logs tracebacks for what it recovers from, and for what `_explained` puts in one line."""
    levels = {logger: logger.level for logger in map(logging.getLogger, ["distributed", "distributed.client"])}
    try:
        for logger in levels:
            logger.setLevel(logging.CRITICAL)
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


class _ModelOnWorker(distributed.WorkerPlugin):
    """Loads the model once in each worker, also in those that join or restart during the job."""

    def __init__(self, files: dict[str, bytes], device: str) -> None:
        self.name = f"eventnugget-{uuid.uuid4().hex}"
        self._files, self._device, self._version = files, device, __version__
        self._loaded: Detector | EventNuggetError | None = None

    def setup(self, worker: distributed.Worker) -> None:
        # An error here would end a worker that others share, so it is kept for this job's tasks.
        try:
            if self._version != __version__:
                raise EventNuggetError(f"a worker has eventnugget {__version__}; install {self._version} there")
            with tempfile.TemporaryDirectory(dir=worker.local_directory) as folder:
                for name, content in self._files.items():
                    Path(folder, name).write_bytes(content)
                self._loaded = load(Path(folder), device=self._device)
        except EventNuggetError as error:
            self._loaded = error

    def detector(self) -> Detector:
        if not isinstance(self._loaded, Detector):
            raise self._loaded or EventNuggetError("the model is not loaded on this worker")
        return self._loaded


def _find(plugin_name: str, selection: Selection, shard: Shard) -> Found:
    model = distributed.get_worker().plugins[plugin_name]
    assert isinstance(model, _ModelOnWorker)
    return model.detector().find_all(selection, shard)
