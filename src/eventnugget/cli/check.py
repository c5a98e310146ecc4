"""The `check` command."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument

from eventnugget.cli.options import AsJson, with_input_options
from eventnugget.display.tables import corpus_tables, overlap_table
from eventnugget.errors import InputError
from eventnugget.formats.discovery import format_for_another
from eventnugget.formats.reading import ReadOptions
from eventnugget.formats.report import Report
from eventnugget.workflows.check import CorpusSummary
from eventnugget.workflows.evaluate import inputs_as_written
from eventnugget.workflows.read import Inputs


@with_input_options
def check(
    options: ReadOptions,
    corpus: Annotated[Path, Argument(metavar="CORPUS", help="A file or a folder.")],
    other: Annotated[Path | None, Argument(metavar="[OTHER]", help="A dev or test set to compare with it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Count what a corpus holds, and list its bad spans and rare labels.

    \b
    Example:
      eventnugget check train.jsonl dev.jsonl
    """
    summaries = []
    for path in filter(None, [corpus, other]):
        format = options.format if path is corpus else format_for_another(path, options.format)
        its_options, report = replace(options, format=format), Report(skip_bad=True)
        inputs = inputs_as_written(path, its_options) if other else Inputs([path], its_options)
        summaries.append(CorpusSummary(str(path), inputs.documents(report), report))
    corpora = [summary.to_json() for summary in summaries]
    overlap = summaries[1].against(summaries[0]) if other else None
    if as_json:
        print(json.dumps({"corpora": corpora, "overlap": overlap}, indent=1))
    else:
        tables = [table for each in corpora for table in corpus_tables(each)]
        print(*tables, *([overlap_table(overlap)] if overlap else []), sep="\n")
    if faults := [fault for summary in summaries for fault in summary.faults]:
        raise InputError(faults[0] + (f" (and {len(faults) - 1} more, listed under Faults)" if faults[1:] else ""))
