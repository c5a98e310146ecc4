"""One run of `detect`: from inputs, through workers here or on a cluster, to an output."""

import logging
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from eventnugget.detectors.model_set import ModelSet
from eventnugget.display.glossary import TAUGHT
from eventnugget.document import Document
from eventnugget.errors import InputError, needs_extra
from eventnugget.formats.report import Report
from eventnugget.pipeline.forks import Forks, can_fork
from eventnugget.pipeline.journal import Journal
from eventnugget.pipeline.language import CountingRouter, GuardedRouter
from eventnugget.pipeline.options import Options
from eventnugget.pipeline.run import run
from eventnugget.pipeline.workers import Threads, Workers, worker_count
from eventnugget.system.progress import progress
from eventnugget.system.streams import is_stream
from eventnugget.text.view import view_of
from eventnugget.workflows.read import Inputs, documents_of
from eventnugget.workflows.write import output_format, write_as

log = logging.getLogger(__name__)


def choose_workers(models: ModelSet, *, count: int | None, scheduler: str | None) -> Workers:
    """Forks or threads on this machine, or the Dask cluster at the address `scheduler`."""
    if not scheduler:
        count = worker_count(count)
        return Forks(models, count) if count > 1 and can_fork(models) else Threads(models, count)
    if count is not None:
        raise InputError("--workers is for this machine; with --scheduler, start that many Dask workers")
    with needs_extra("cluster"):
        from eventnugget.pipeline.cluster import Cluster
    return Cluster(scheduler, models)


class Job:
    """The pipeline over files, with a guard against foreign input and an account of the work at the end."""

    def __init__(
        self,
        inputs: Inputs,
        options: Options,
        workers: Workers,
        *,
        skip_bad: bool = False,
        any_language: bool = False,
    ) -> None:
        self._inputs, self._options, self._workers = inputs, options, workers
        self._skip_bad, self._any_language = skip_bad, any_language
        self._documents = 0
        self._types: Counter[str] = Counter()

    def write(
        self, output: Path, *, format: str | None = None, date_field: str | None = None, show_progress: bool = False
    ) -> None:
        """Write the results. For a file or folder, a run that is stopped goes on when it is repeated."""
        per, tokens = self._options.filter.per, self._inputs.options.tokens
        chosen = output_format(output, format, per=per)
        if per == "event" and self._options.search.triggers_only:
            log.warning("With --triggers-only no mentions are linked, so each has a row of its own")
        filtered, taught = self._options.filter.in_words, self._options.models.manifest.training.get(TAUGHT)
        write = partial(
            write_as,
            chosen,
            target=output,
            tokens=tokens,
            per=per,
            date_field=date_field,
            filtered=filtered,
            taught=taught,
        )
        if is_stream(output):
            write(self.results(show_progress=show_progress))
            return
        with Journal.beside(output.resolve(), self._options) as journal:
            write(self.results(journal, show_progress=show_progress), scratch=journal.scratch)
        log.info("Wrote %s. Documents: %d, nuggets: %d", output, self._documents, self._types.total())
        self.log_types()

    def results(self, journal: Journal | None = None, *, show_progress: bool = False) -> Iterator[Document]:
        """Yield the documents with their nuggets, and then log what was skipped, repaired or foreign."""
        reading, models = self._inputs.reading(Report(self._skip_bad)), self._options.models
        router = CountingRouter(models) if self._any_language else GuardedRouter(models, self._all_texts())
        with progress("Detecting", show=show_progress) as update:
            for document in run(
                self._options,
                documents_of(reading),
                workers=self._workers,
                journal=journal,
                router=router,
                # This is estimated from the bytes read, because counting the input first could take long.
                on_progress=lambda share: update(share * reading.share_read),
            ):
                self._documents += 1
                for nugget in document.nuggets or ():
                    self._types[nugget.type] += 1
                yield document
        reading.check_split_was_found()
        reading.report.log()
        if router.foreign:
            log.warning("%s; they are marked foreign_language", router)

    def log_types(self) -> None:
        """Say how many nuggets of each type the job has found, the commonest first."""
        if self._types:
            log.info("By type: %s", ", ".join(f"{name} {count}" for name, count in self._types.most_common()))

    def _all_texts(self) -> Iterator[str]:
        # A bad record further on is the job's to report, when it gets there.
        for document in documents_of(self._inputs.reading(Report(skip_bad=True))):
            yield view_of(document).text
