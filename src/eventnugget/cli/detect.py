"""The `detect` command."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from eventnugget.cli.options import (
    DateField,
    InputPaths,
    Model,
    OutputFormat,
    RealisValues,
    RowUnit,
    SkipBad,
    Types,
    with_input_options,
)
from eventnugget.formats.reading import ReadOptions
from eventnugget.formats.type_lists import expand_type_files, split_type_filter
from eventnugget.pipeline.detector import load
from eventnugget.pipeline.options import Options
from eventnugget.system.streams import STANDARD_OUTPUT
from eventnugget.workflows.detect import Job, choose_workers
from eventnugget.workflows.read import Inputs
from eventnugget.workflows.write import refuse_overwriting, warn_of_unused


@with_input_options
def detect(
    read_options: ReadOptions,
    paths: InputPaths,
    model: Model = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="OUT", help="Default: highlighted text on a terminal, else JSON Lines."),
    ] = None,
    to: OutputFormat = None,
    per: RowUnit = "mention",
    date_field: DateField = None,
    types: Types = None,
    realis: RealisValues = None,
    threshold: Annotated[float | None, Option(metavar="0..1", help="The least score. Default: the model's.")] = None,
    triggers_only: Annotated[
        bool, Option("--triggers-only", help="Leave out arguments and coreference, which is faster.")
    ] = False,
    language: Annotated[
        str | None, Option(metavar="CODE", help="Read everything as en, es or zh. Default: chosen for each paragraph.")
    ] = None,
    any_language: Annotated[bool, Option("--any-language", help="Go on if most of the input is foreign.")] = False,
    workers: Annotated[int | None, Option(metavar="N", help="Cores to use. Default: all.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    device: Annotated[Literal["cpu", "cuda"], Option(help="Models run on the CPU, so cuda is refused.")] = "cpu",
    skip_bad: SkipBad = False,
) -> None:
    """Find the events in texts.

    \b
    Example:
      eventnugget detect export.csv --per event --date-field published -o incidents.csv

    With -o, a stopped job goes on when the same command is run again.
    """
    inputs, models = Inputs(paths, replace(read_options, labels=False)), load(model, device=device).models
    target = output or STANDARD_OUTPUT
    refuse_overwriting(target, [*inputs.locations, models.folder, *split_type_filter(types or ())[1]])
    options = Options.parse(
        models,
        language=language,
        types=expand_type_files(types) if types else None,
        realis=realis or None,
        threshold=threshold,
        triggers_only=triggers_only,
        per=per,
    )
    pool = choose_workers(options.models, count=workers, scheduler=scheduler)
    job = Job(inputs, options, pool, skip_bad=skip_bad, any_language=any_language or language is not None)
    on_screen = target == STANDARD_OUTPUT and sys.stdout.isatty()
    if on_screen and output is None and to is None and per == "mention":
        from rich.console import Console  # slow to import, and only a terminal needs it

        from eventnugget.display.terminal import show

        warn_of_unused(date_field)
        show(job.results(), Console())
        job.log_types()
    else:
        job.write(target, format=to, date_field=date_field, show_progress=not on_screen)
