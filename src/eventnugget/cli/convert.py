from pathlib import Path
from typing import Annotated

from typer import Option

from eventnugget.cli.options import InputPaths, OutputFormat, SkipBad, with_input_options
from eventnugget.formats.reading import ReadOptions
from eventnugget.workflows import convert as conversion
from eventnugget.workflows.read import Inputs
from eventnugget.workflows.write import refuse_overwriting


@with_input_options
def convert(
    options: ReadOptions,
    paths: InputPaths,
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="A file, or a new folder for brat.")],
    to: OutputFormat = None,
    skip_bad: SkipBad = False,
) -> None:
    """Write a corpus in another format, and say what that loses."""
    inputs = Inputs(paths, options)
    refuse_overwriting(output, inputs.locations)
    conversion.convert(inputs, output, format=to, skip_bad=skip_bad)
