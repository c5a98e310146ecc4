"""The `convert` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from eventnugget.cli.options import (
    DateField,
    InputPaths,
    OutputFormat,
    RealisValues,
    RowUnit,
    SkipBad,
    Types,
    with_input_options,
)
from eventnugget.formats.reading import ReadOptions
from eventnugget.formats.type_lists import expand_type_files, split_type_filter
from eventnugget.workflows import convert as conversion
from eventnugget.workflows.read import Inputs
from eventnugget.workflows.write import refuse_overwriting


@with_input_options
def convert(
    read_options: ReadOptions,
    paths: InputPaths,
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="A file, or a new folder for brat.")],
    to: OutputFormat = None,
    per: RowUnit = "mention",
    date_field: DateField = None,
    types: Types = None,
    realis: RealisValues = None,
    threshold: Annotated[float | None, Option(metavar="0..1", help="Drop nuggets with a lower score.")] = None,
    skip_bad: SkipBad = False,
) -> None:
    """Filter results or a corpus, or write them in another format.

    \b
    Example:
      eventnugget convert events.jsonl --types Conflict --realis Actual -o attacks.csv
    """
    inputs = Inputs(paths, read_options)
    refuse_overwriting(output, [*inputs.locations, *split_type_filter(types or ())[1]])
    conversion.convert(
        inputs,
        output,
        format=to,
        types=expand_type_files(types) if types else None,
        realis=realis or None,
        threshold=threshold,
        per=per,
        date_field=date_field,
        skip_bad=skip_bad,
    )
