"""One run of `convert`: from any format to any other, with filters for stored results."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from eventnugget.document import Realis
from eventnugget.errors import InputError
from eventnugget.formats.corpora import tbf
from eventnugget.formats.corpora.tbf_file import TbfFile
from eventnugget.formats.corpora.tokens import TokenTables
from eventnugget.formats.reading import Reading
from eventnugget.formats.report import Report
from eventnugget.formats.writing import Per
from eventnugget.ontology import TAC_TYPES
from eventnugget.pipeline.options import Filter, Names
from eventnugget.workflows.read import Inputs, documents_of
from eventnugget.workflows.write import output_format, write_as, write_text


def convert(
    inputs: Inputs,
    output: Path,
    *,
    format: str | None = None,
    types: Names | None = None,
    realis: Names | None = None,
    threshold: float | None = None,
    per: Per = "mention",
    date_field: str | None = None,
    skip_bad: bool = False,
) -> None:
    """Write the inputs in another format, with the nuggets that pass the same filters as in `detect`."""
    report, tokens = Report(skip_bad), inputs.options.tokens
    chosen = output_format(output, format, per=per)
    formats = {chosen.name, *(file.format for file in inputs.files)}
    known_types = () if types is None else _known_types(inputs)
    wanted = Filter.parse(known_types, list(Realis), types=types, realis=realis, threshold=threshold, per=per)
    if formats == {"tbf"} and tokens and wanted.keeps_all:
        tables = TokenTables(tokens, inputs.options.encoding)
        write_text(_in_other_units(inputs.reading(report), tables), output)
    else:
        documents = (
            replace(document, nuggets=tuple(wanted(document.nuggets))) if document.nuggets else document
            for document in inputs.documents(report)
        )
        write_as(chosen, documents, output, tokens=tokens, per=per, date_field=date_field, filtered=wanted.in_words)
    report.log()


def _known_types(inputs: Inputs) -> list[str]:
    """List the types that a filter may name. With no model to ask, they are TAC's and those in the input."""
    documents = documents_of(inputs.reading(Report(skip_bad=True)))
    return sorted({*TAC_TYPES, *(nugget.type for document in documents for nugget in document.nuggets or ())})


def _in_other_units(reading: Reading, tables: TokenTables) -> Iterator[str]:
    """Rewrite TBF from characters to token ids, or the other way round."""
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
