"""Workers on a Dask cluster. They need eventnugget installed, but no files: models and text are sent to them."""

import asyncio
import logging
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import Executor, Future, wait
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, cast

import distributed

from eventnugget.detectors.loading import open_files
from eventnugget.detectors.model_set import Code, Member, ModelSet
from eventnugget.errors import EventNuggetError
from eventnugget.pipeline.options import Search
from eventnugget.pipeline.shards import Found, Shard, decode, encode, find, languages_in
from eventnugget.pipeline.workers import Workers
from eventnugget.version import __version__

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 5
_LIVENESS_SECONDS = 5


class Cluster(Workers):
    """The workers of the Dask scheduler at an address."""

    def __init__(self, address: str, models: ModelSet) -> None:
        self._address, self._models = address, models
        self._plugins: dict[Code, str] = {}
        """The name under which the workers hold each model that has been sent."""
        self._client: Any = None
        self._threads, self._counted_at = 0, 0.0

    @contextmanager
    def started(self) -> Iterator[None]:
        with self._explained():
            self._client = distributed.Client(self._address, timeout=_CONNECT_SECONDS, set_as_default=False)
        # Closing the client drops its tasks, and makes the scheduler free its models.
        with _dask_logs_muted(), self._client:
            with self._explained():
                if not self._client.nthreads():
                    log.warning("The scheduler has no workers yet; waiting for some")
            self._executor: Executor = self._client.get_executor(pure=False)
            yield

    def submit(self, search: Search, shard: Shard) -> Future[bytes]:
        with self._explained():
            plugins = [self._sent(language) for language in languages_in(shard)]
            # Inside a partial, the text is opaque to Dask, which would take a string for the key of a task.
            return self._executor.submit(partial(_find_events, plugins, search, shard))

    def _sent(self, language: Code) -> str:
        """Send a language's model to the workers, unless they have it already, and return its name there."""
        if language not in self._plugins:
            name = self._plugins[language] = f"eventnugget-{uuid.uuid4().hex}"
            self._client.register_plugin(_FreeModelAfterJob(name, self._client.id))
            self._client.register_plugin(_ModelOnWorker(name, self._models.members[language]))
        return self._plugins[language]

    def result(self, future: Future[bytes], shard: Shard) -> Found:
        with self._explained():
            # If the scheduler dies while Dask is fetching a result, that future never ends. Asking it anything fails.
            while not wait([future], _LIVENESS_SECONDS).done:
                self._client.nthreads()
            return decode(future.result(), shard)

    def capacity(self) -> int:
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
    names = ["distributed", "distributed.client", "tornado.application"]
    levels = {logger: logger.level for logger in map(logging.getLogger, names)}
    try:
        for logger in levels:
            logger.setLevel(logging.CRITICAL)
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


class _ModelOnWorker(distributed.WorkerPlugin):
    """Loads the model once in each worker, also in those that join or restart during the job."""

    def __init__(self, name: str, member: Member) -> None:
        self.name, self._version = name, __version__
        self._folder, self._manifest, self._files = member.folder, member.manifest, member.read_files()
        self._loaded: Member | EventNuggetError = EventNuggetError("the model is not loaded on this worker")

    def setup(self, worker: distributed.Worker) -> None:
        files, self._files = self._files, {}
        # An error here would end a worker that others share, so it is kept for this job's tasks.
        try:
            if self._version != __version__:
                raise EventNuggetError(f"a worker has eventnugget {__version__}; install {self._version} there")
            self._loaded = Member(self._folder, self._manifest, open_files(self._folder, self._manifest, files))
        except EventNuggetError as error:
            self._loaded = error

    def member(self) -> Member:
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


def _find_events(plugins: list[str], search: Search, shard: Shard) -> bytes:
    on_worker = distributed.get_worker().plugins
    members = [cast(_ModelOnWorker, on_worker[name]).member() for name in plugins]
    return encode(find(ModelSet(members), search, shard))
