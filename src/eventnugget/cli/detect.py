import logging
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from rich.console import Console
from typer import Option

from eventnugget.batch.survey import Survey
from eventnugget.cli.options import InputPaths, OutputFormat, SkipBad, comma_separated, with_input_options
from eventnugget.detectors import load
from eventnugget.display.terminal import show
from eventnugget.formats.inputs import ReadOptions
from eventnugget.formats.reader import Inputs
from eventnugget.formats.report import Report
from eventnugget.formats.writer import STANDARD_OUTPUT, output_format, refuse_overwriting, write
from eventnugget.progress import tracked

log = logging.getLogger(__name__)


@with_input_options
def detect(
    options: ReadOptions,
    paths: InputPaths,
    model: Annotated[
        str | None,
        Option("--model", "-m", metavar="MODEL", help="A folder or Hugging Face id. Default: English."),
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="OUT", help="Default: highlighted text on a terminal, else JSON Lines."
        ),
    ] = None,
    to: OutputFormat = None,
    types: Annotated[list[str] | None, Option(metavar="TYPE,...", help="Keep only these types.")] = None,
    realis: Annotated[
        list[str] | None, Option(metavar="REALIS,...", help="Keep only these realis values.")
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="0..1", help="The least score. Default: the model's.")
    ] = None,
    any_language: Annotated[
        bool, Option("--any-language", help="Go on if most of the input is foreign.")
    ] = False,
    workers: Annotated[int | None, Option(metavar="N", help="Threads to use. Default: one a core.")] = None,
    skip_bad: SkipBad = False,
) -> None:
    """Find the events in texts."""
    target = output or STANDARD_OUTPUT
    inputs = Inputs(paths, replace(options, labels=False))
    refuse_overwriting(target, [*inputs.locations, Path(model) if model else None])
    output_format(target, to)
    detector = load(model)
    report = Report(skip_bad)
    results = detector.pipe(
        inputs.documents(report),
        types=comma_separated(types),
        realis=comma_separated(realis),
        threshold=threshold,
        workers=workers,
    )
    survey = Survey.of(inputs.documents(Report(skip_bad)), detector)
    if not any_language:
        survey.refuse_if_mostly_foreign(detector)
    if output is None and to is None and sys.stdout.isatty():
        show(results, Console())
    else:
        on_screen = target == STANDARD_OUTPUT and sys.stdout.isatty()
        write(
            tracked(results, "Detecting", survey.documents, show=not on_screen),
            target,
            format=to,
            tokens=options.tokens,
        )
    report.log()
    if survey.foreign:
        log.warning("%s; they are marked foreign_language", survey.describe_foreign(detector))
