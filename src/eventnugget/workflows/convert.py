"""From any format to any other."""

from collections.abc import Iterator
from pathlib import Path

from eventnugget.errors import InputError
from eventnugget.formats.corpora import tbf
from eventnugget.formats.corpora.tbf_file import TbfFile
from eventnugget.formats.corpora.tokens import TokenTables
from eventnugget.formats.reading import Reading
from eventnugget.formats.report import Report
from eventnugget.workflows.read import Inputs
from eventnugget.workflows.write import output_format, write, write_text


def convert(inputs: Inputs, output: Path, *, format: str | None = None, skip_bad: bool = False) -> None:
    """With token tables, TBF is written in token ids, unless it was read in them."""
    report = Report(skip_bad)
    formats = {output_format(output, format).name, *(file.format for file in inputs.files)}
    if formats == {"tbf"} and inputs.options.tokens:
        tables = TokenTables(inputs.options.tokens, inputs.options.encoding)
        write_text(_in_other_units(inputs.reading(report), tables), output)
    else:
        write(inputs.documents(report), output, format=format, tokens=inputs.options.tokens)
    report.log()


def _in_other_units(reading: Reading, tables: TokenTables) -> Iterator[str]:
    files = [TbfFile(file, tables) for file in reading.files]
    if len({parsed.in_tokens for parsed in files}) > 1:
        raise InputError("some inputs count tokens and others characters; convert each kind by itself")
    seen = set()
    for parsed in files:
        for block in (block for block in parsed.blocks if reading.wants(block.id)):
            if block.id in seen:
                raise InputError(f"{parsed.file.at(block.number)}: document {block.id!r} comes twice; keep one")
            seen.add(block.id)
            yield from tbf.in_other_units(parsed, block, tables)
    reading.check_split_was_found()
