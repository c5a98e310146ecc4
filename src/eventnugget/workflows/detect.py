"""One run of `detect`: from inputs, through workers here or on a cluster, to an output."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from eventnugget.detectors.loading import locate
from eventnugget.document import Document
from eventnugget.errors import InputError, needs_extra
from eventnugget.formats.report import Report
from eventnugget.pipeline import sharding
from eventnugget.pipeline.detector import load
from eventnugget.pipeline.journal import Journal
from eventnugget.pipeline.languages import LanguageCount
from eventnugget.pipeline.sharding import Run, Threads, Workers
from eventnugget.system import atomic
from eventnugget.system.progress import progress
from eventnugget.workflows.read import Inputs, documents_of
from eventnugget.workflows.write import STANDARD_OUTPUT, output_format, refuse_overwriting, write_as

log = logging.getLogger(__name__)


class Job:
    def __init__(
        self,
        inputs: Inputs,
        *,
        model: str | Path | None = None,
        types: Iterable[str] | None = None,
        realis: Iterable[str] | None = None,
        threshold: float | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        device: str = "cpu",
        skip_bad: bool = False,
        any_language: bool = False,
    ) -> None:
        self._inputs, self._device = inputs, device
        self._skip_bad, self._any_language = skip_bad, any_language
        self._totals: Counter[str] = Counter()
        self._model = locate(model)
        self._detector = load(self._model, device="cpu" if scheduler else device)
        self._selection = self._detector.select(types=types, realis=realis, threshold=threshold)
        self._workers: Workers = Threads(partial(self._detector.find_all, self._selection), workers)
        if scheduler:
            if workers:
                raise InputError("--workers is for this machine; with --scheduler, start that many Dask workers")
            with needs_extra("cluster"):
                from eventnugget.pipeline.cluster import Cluster
            self._workers = Cluster(scheduler, self._model, self._selection, device)

    def write(self, output: Path, *, format: str | None = None, show_progress: bool = False) -> None:
        """Write the results. For a file or folder, a run that is stopped goes on when it is repeated."""
        refuse_overwriting(output, [*self._inputs.locations, self._model])
        write = partial(write_as, output_format(output, format), target=output, tokens=self._inputs.options.tokens)
        if output == STANDARD_OUTPUT or atomic.is_stream(output):
            write(self.results(show_progress=show_progress))
            return
        with Journal.beside(output.resolve(), self._detector.manifest, self._selection, self._device) as journal:
            write(self.results(journal, show_progress=show_progress), scratch=journal.scratch)
        log.info("Wrote %s. Documents: %d, nuggets: %d", output, self._totals["documents"], self._totals["nuggets"])

    def results(self, journal: Journal | None = None, *, show_progress: bool = False) -> Iterator[Document]:
        reading, languages = self._inputs.reading(Report(self._skip_bad)), LanguageCount(self._detector)
        documents = documents_of(reading)
        self._totals.clear()
        if self._any_language:
            documents = map(languages.mark, documents)
        else:
            # A bad record further on is the job's to report, when it gets there.
            documents = languages.guard(documents, lambda: documents_of(self._inputs.reading(Report(skip_bad=True))))
        run: Run = partial(sharding.in_order, self._workers)
        if journal:
            run = partial(journal.run, run)
        with progress("Detecting", show=show_progress) as update:
            # Estimated from the bytes read, because counting the input first could take long.
            found = sharding.detect(documents, self._detector.readable, run, lambda s: update(s * reading.share_read))
            for document in found:
                self._totals.update(documents=1, nuggets=len(document.nuggets or ()))
                yield document
        reading.check_split_was_found()
        reading.report.log()
        if languages.foreign:
            log.warning("%s; they are marked foreign_language", languages)
