import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from rich.console import Console
from typer import Option

from eventnugget.cli.options import InputPaths, Model, OutputFormat, SkipBad, comma_separated, with_input_options
from eventnugget.display.terminal import show
from eventnugget.formats.reading import ReadOptions
from eventnugget.workflows.read import Inputs
from eventnugget.workflows.write import STANDARD_OUTPUT


@with_input_options
def detect(
    options: ReadOptions,
    paths: InputPaths,
    model: Model = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="OUT", help="Default: highlighted text on a terminal, else JSON Lines."),
    ] = None,
    to: OutputFormat = None,
    types: Annotated[list[str] | None, Option(metavar="TYPE,...", help="Keep only these types.")] = None,
    realis: Annotated[list[str] | None, Option(metavar="REALIS,...", help="Keep only these realis values.")] = None,
    threshold: Annotated[float | None, Option(metavar="0..1", help="The least score. Default: the model's.")] = None,
    any_language: Annotated[bool, Option("--any-language", help="Go on if most of the input is foreign.")] = False,
    workers: Annotated[int | None, Option(metavar="N", help="Threads to use. Default: one a core.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    device: Annotated[Literal["cpu", "cuda"], Option(help="Where the model runs.")] = "cpu",
    skip_bad: SkipBad = False,
) -> None:
    """Find the events in texts. With -o, a stopped job goes on when the same command is run again."""
    from eventnugget.workflows.detect import Job

    job = Job(
        Inputs(paths, replace(options, labels=False)),
        model=model,
        types=comma_separated(types),
        realis=comma_separated(realis),
        threshold=threshold,
        workers=workers,
        scheduler=scheduler,
        device=device,
        skip_bad=skip_bad,
        any_language=any_language,
    )
    target = output or STANDARD_OUTPUT
    on_screen = target == STANDARD_OUTPUT and sys.stdout.isatty()
    if on_screen and output is None and to is None:
        show(job.results(), Console())
    else:
        job.write(target, format=to, show_progress=not on_screen)
