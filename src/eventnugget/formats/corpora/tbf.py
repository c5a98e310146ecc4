"""TBF, the format of the TAC KBP evaluations, to and from documents."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import regex

from eventnugget.document import Document, Span, labelled, unique
from eventnugget.errors import InputError
from eventnugget.formats.claims import Claim, verified
from eventnugget.formats.corpora.coreference import clusters, event_names
from eventnugget.formats.corpora.losses import Detail, counting_losses
from eventnugget.formats.corpora.sources import source_of
from eventnugget.formats.corpora.tbf_file import (
    BEGIN,
    CONFIDENCE,
    END,
    MENTION_ID,
    REALIS,
    SPAN,
    TEXT,
    TYPE,
    Block,
    Line,
    TbfFile,
)
from eventnugget.formats.corpora.tokens import TokenTable, TokenTables
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading
from eventnugget.formats.writing import Writing
from eventnugget.ontology import NOT_ANNOTATED, label_key, underscored_type

_RUN_ID = "eventnugget"
_COREFERENCE = "@Coreference"
_BREAKS_A_COLUMN = regex.compile(r"[\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]")
_CONFIDENCE = regex.compile(r"\d*\.?\d+(e-\d+)?")


def token_tables(reading: Reading) -> TokenTables | None:
    return TokenTables(reading.options.tokens, reading.options.encoding) if reading.options.tokens else None


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    tables = reading.once(token_tables)
    parsed = TbfFile(file, tables)
    has_coreference = any(map(_links, parsed.blocks))
    for block in filter(lambda block: reading.wants(block.id), parsed.blocks):
        with reading.report.skippable():
            source = replace(source_of(block.id, file.at(block.number), reading), origin=file.at(block.number))
            if not reading.options.labels:
                yield source
                continue
            table = tables[block.id] if tables and parsed.in_tokens and block.mentions else None
            links, claims = _links(block), []
            events = event_names([columns[MENTION_ID].strip() for _, columns in block.mentions], links)
            for line, event in zip(block.mentions, events, strict=True):
                with reading.report.skippable():
                    claims.append(_claim(parsed, line, table, source.text, event if has_coreference else None))
            reading.report.count(
                "Relations other than coreference, which are not read", len(block.relations) - len(links)
            )
            yield replace(source, nuggets=verified(source.text, claims, reading.report))


def lines(documents: Iterable[Document], writing: Writing) -> Iterator[str]:
    tables = TokenTables(writing.tokens) if writing.tokens else None
    for document in counting_losses(unique(labelled(documents)), writing.report, (Detail.SCORES, Detail.COREFERENCE)):
        if not document.id or document.id != one_column(document.id).strip(" "):
            raise InputError(f"{document.where}: TBF cannot hold the id {document.id!r}; remove its white space")
        table = tables[document.id] if tables and document.nuggets else None
        yield f"{BEGIN} {document.id}\n"
        for number, nugget in enumerate(document.nuggets or (), 1):
            span = ",".join(table.ids(nugget.spans, document.where)) if table else _offsets(nugget.spans)
            trigger = " ".join(document.text[start:end] for start, end in nugget.spans)
            columns = [_RUN_ID, document.id, f"E{number}", span, trigger, underscored_type(nugget.type)]
            columns += [nugget.realis or NOT_ANNOTATED, *([] if nugget.score is None else [str(nugget.score)])]
            yield "\t".join(map(one_column, columns)) + "\n"
        for number, cluster in enumerate(clusters(document.nuggets or ()), 1):
            yield f"{_COREFERENCE}\tR{number}\t{','.join(f'E{member}' for member in cluster)}\n"
        yield f"{END}\n"


def in_other_units(parsed: TbfFile, block: Block, tables: TokenTables) -> Iterator[str]:
    """Write the block with token ids for offsets, or the reverse. It needs no text, and keeps ids and relations."""
    yield f"{BEGIN} {block.id}\n"
    if block.mentions:
        table = tables[block.id]
        for number, columns in block.mentions:
            where = parsed.file.at(number)
            if parsed.in_tokens:
                span = _offsets(table.spans(columns[SPAN].split(","), where))
            else:
                span = ",".join(table.ids(parsed.character_spans(number, columns[SPAN]), where))
            yield "\t".join([*columns[:SPAN], span, *columns[SPAN + 1 :]]) + "\n"
    yield from ("\t".join(columns) + "\n" for _, columns in block.relations)
    yield f"{END}\n"


def one_column(text: str) -> str:
    """Replace with spaces whatever would end a column or a line."""
    return _BREAKS_A_COLUMN.sub(" ", text)


def _offsets(spans: Sequence[Span]) -> str:
    return ";".join(f"{start},{end}" for start, end in spans)


def _links(block: Block) -> list[list[str]]:
    lines = (columns for _, columns in block.relations)
    return [
        list(filter(None, map(str.strip, members.split(",")))) for name, _, members in lines if name == _COREFERENCE
    ]


def _claim(parsed: TbfFile, line: Line, table: TokenTable | None, text: str, event: str | None) -> Claim:
    number, columns = line
    where = parsed.file.at(number)
    spans = table.spans(columns[SPAN].split(","), where) if table else parsed.character_spans(number, columns[SPAN])
    confidence = "".join(columns[CONFIDENCE : CONFIDENCE + 1])
    score = float(confidence) if _CONFIDENCE.fullmatch(confidence) else None
    # Tokens leave out what lies between them, such as the hyphen of "car-bomb".
    is_same_tokens = table and label_key("".join(text[a:b] for a, b in spans)) == label_key(columns[TEXT])
    trigger = None if is_same_tokens else columns[TEXT] or None
    return Claim(where, spans, trigger, columns[TYPE], columns[REALIS], score, event=event)
