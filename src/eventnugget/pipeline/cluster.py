"""Workers on a Dask cluster. They need eventnugget installed, but no files: the model and the text are sent."""

import asyncio
import logging
import tempfile
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import distributed

from eventnugget.detectors.loading import open_model
from eventnugget.detectors.manifest import MANIFEST_FILE, Manifest
from eventnugget.detectors.model import Model
from eventnugget.errors import EventNuggetError
from eventnugget.pipeline.options import Search
from eventnugget.pipeline.shards import Found, Shard, decode, encode, find
from eventnugget.pipeline.workers import Workers
from eventnugget.version import __version__

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 5


class Cluster(Workers):
    def __init__(self, address: str, model_folder: Path) -> None:
        self._address, self._model_folder = address, model_folder
        self._name = f"eventnugget-{uuid.uuid4().hex}"
        self._client: Any = None
        self._threads, self._counted_at = 0, 0.0

    @contextmanager
    def executor(self) -> Iterator[Executor]:
        with self._explained():
            self._client = distributed.Client(self._address, timeout=_CONNECT_SECONDS, set_as_default=False)
        # Closing the client drops its tasks, and makes the scheduler free its model.
        with _dask_logs_muted(), self._client:
            with self._explained():
                self._client.register_plugin(_FreeModelAfterJob(self._name, self._client.id))
                self._client.register_plugin(_ModelOnWorker(self._name, self._model_folder))
                if not self._client.nthreads():
                    log.warning("The scheduler has no workers yet; waiting for some")
            yield self._client.get_executor(pure=False)

    def submit(self, executor: Executor, search: Search, shard: Shard) -> Future[bytes]:
        with self._explained():
            # Inside a partial, the text is opaque to Dask, which would take a string for the key of a task.
            return executor.submit(partial(_find_events, self._name, search, shard))

    def result(self, future: Future[bytes], shard: Shard) -> Found:
        with self._explained():
            return decode(future.result(), shard)

    def threads(self) -> int:
        # Workers come and go, so they are counted again now and then.
        if not self._threads or time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            with self._explained():
                self._threads = max(1, sum(self._client.nthreads().values()))
            self._counted_at = time.monotonic()
        return self._threads

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn a failure of the cluster into one line that says how to go on."""
        try:
            yield
        except EventNuggetError:
            raise
        except Exception as error:  # Dask's failures share no base class
            cause = ": ".join([type(error).__name__, *str(error)[:200].splitlines()[:1]])
            raise EventNuggetError(
                f"{self._address}: the cluster failed ({cause}); check that the scheduler runs and that "
                f"it and its workers have eventnugget {__version__}, then run the same command to go on"
            ) from error


@contextmanager
def _dask_logs_muted() -> Iterator[None]:
    """Silence the client, which logs tracebacks for what it recovers from and for what we put in one line."""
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

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self._version = name, __version__
        self._files = {file: (folder / file).read_bytes() for file in [MANIFEST_FILE, *Manifest.read(folder).files]}
        self._loaded: Model | EventNuggetError = EventNuggetError("the model is not loaded on this worker")

    def setup(self, worker: distributed.Worker) -> None:
        files, self._files = self._files, {}
        # An error here would end a worker that others share, so it is kept for this job's tasks.
        try:
            if self._version != __version__:
                raise EventNuggetError(f"a worker has eventnugget {__version__}; install {self._version} there")
            with tempfile.TemporaryDirectory(dir=worker.local_directory) as folder:
                for name, content in files.items():
                    Path(folder, name).write_bytes(content)
                self._loaded = open_model(Path(folder))
        except EventNuggetError as error:
            self._loaded = error

    def model(self) -> Model:
        if isinstance(self._loaded, EventNuggetError):
            raise self._loaded
        return self._loaded


class _FreeModelAfterJob(distributed.SchedulerPlugin):
    """Takes a job's model off the workers when its client is gone. A client that is killed could not do that."""

    def __init__(self, name: str, client: str) -> None:
        self.name, self._client = name, client

    def remove_client(self, scheduler: distributed.Scheduler, client: str) -> None:
        if client == self._client:
            self._freeing = asyncio.create_task(self._free(scheduler))

    async def _free(self, scheduler: distributed.Scheduler) -> None:
        with suppress(ValueError, OSError):  # the model never arrived, or a worker has just died
            await scheduler.unregister_worker_plugin(None, self.name)
        scheduler.remove_plugin(self.name)


def _find_events(plugin_name: str, search: Search, shard: Shard) -> bytes:
    plugin = distributed.get_worker().plugins[plugin_name]
    assert isinstance(plugin, _ModelOnWorker)
    return encode(find(plugin.model(), search, shard))
