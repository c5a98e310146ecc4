"""Scoring documents or files, whatever format each side is in."""

import gc
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

from eventnugget import scoring
from eventnugget.document import Document, Span
from eventnugget.errors import InputError
from eventnugget.formats.codec import loads
from eventnugget.formats.corpora.coreference import event_names
from eventnugget.formats.corpora.sources import source_of
from eventnugget.formats.corpora.tbf_file import MENTION_ID, REALIS, SPAN, TEXT, TYPE, Block, Line, TbfFile
from eventnugget.formats.corpora.tokens import TokenTables
from eventnugget.formats.discovery import format_for_another
from eventnugget.formats.input_file import InputFile, list_file
from eventnugget.formats.reading import Reading, ReadOptions
from eventnugget.formats.records import Record, find_field
from eventnugget.formats.report import Report
from eventnugget.formats.type_lists import TypeFilter, listed_terms, split_type_filter
from eventnugget.ontology import EVERY_TYPE, TAC_TYPES, filter_terms, nearest_term, types_named
from eventnugget.scoring.mentions import CoreferenceLine, Mention, Side
from eventnugget.scoring.scores import Scores
from eventnugget.workflows.read import Inputs

log = logging.getLogger(__name__)

_SURELY_MISSPELT = 0.85


def score(
    gold: Iterable[Document],
    system: Iterable[Document],
    *,
    exact: bool = False,
    official: bool = False,
    types: TypeFilter | None = None,
) -> Scores:
    """Score a system's nuggets against gold, and its arguments and coreference if gold has them.

    With `exact`, only identical spans earn credit, and `official` counts exactly as the TAC scorer does. `types` holds
    types, families such as "Conflict", a named set such as "tac2016", or a file of these.
    """
    gold_side, system_side = Side.from_documents(gold), Side.from_documents(system)
    sides = gold_side, _paired_in_order(gold_side, system_side)
    return scoring.score(*sides, exact=exact, official=official, types=_scored_types(types, sides, official))


def score_files(
    gold: Path,
    systems: Sequence[Path],
    options: ReadOptions,
    *,
    system_format: str | None = None,
    exact: bool = False,
    official: bool = False,
    types: TypeFilter | None = None,
) -> tuple[list[Scores], dict[str, str]]:
    """Return each system's scores, and the texts that any side holds, by document id."""
    reader = _SideReader(options, official=official)
    # What `detect` writes for MAVEN has MAVEN's extension, but is our own JSON Lines.
    shared_format = None if options.format == "maven" else options.format
    with _collector_paused():
        gold_side = reader.read(gold, format=options.format)
        texts, sides = dict(gold_side.texts), []
        for path in systems:
            side = reader.read(path, format=system_format or format_for_another(path, shared_format), gold=gold_side)
            sides.append(_paired_in_order(gold_side, side))
            texts |= sides[-1].texts
        listed = _scored_types(types, [gold_side, *sides], official, options.encoding)
        results = [scoring.score(gold_side, side, exact=exact, official=official, types=listed) for side in sides]
    for path, side in zip(systems, sides, strict=True):
        _tell_unmatched(gold_side, side, path, official)
    return results, texts


def inputs_as_written(path: Path, options: ReadOptions, gold: Side | None = None) -> Inputs:
    """Find the files of one of several corpora that share a command's options, though only some may need them.

    eventnugget writes UTF-8 with the fields `id` and `text`, whatever it read. So the encoding is not applied to a
    corpus that is valid UTF-8, nor is a field's name to JSON Lines that has our field and not that one, or that
    already holds the texts of `gold`.
    """
    inputs = Inputs([path], options)
    texts = [InputFile(file.path.with_suffix(".txt")) for file in inputs.files if file.format == "brat"]
    if options.encoding != "utf-8" and all(map(InputFile.is_utf8, [*inputs.files, *texts])):
        inputs.files = [replace(file, encoding="utf-8") for file in inputs.files]
    if (options.text_fields or options.id_field) and {"id", "text"} <= (first := next(_records(inputs), {})).keys():
        if not all(find_field(first, name) for name in options.text_fields) or (gold and _is_joined(inputs, gold)):
            inputs.options = replace(inputs.options, text_fields=())
        if options.id_field and not find_field(first, options.id_field):
            inputs.options = replace(inputs.options, id_field=None)
    return inputs


def _is_joined(inputs: Inputs, gold: Side) -> bool:
    """Tell whether the field `text` already holds the headline too, as ours does where the body had that name."""
    names = inputs.options.text_fields
    whole = (record for record in _records(inputs) if all(record.get(find_field(record, n) or n) for n in names))
    return any((str(record.get("id")), record.get("text")) in gold.texts.items() for record in islice(whole, 1))


def _records(inputs: Inputs) -> Iterator[Record]:
    lines = (line for file in inputs.files if file.format == "jsonl" for _, line in file.unchecked_lines())
    with suppress(InputError):  # the reader reports a bad record, with its line
        for line in filter(str.strip, lines):
            if isinstance(record := loads(line, ""), dict):
                yield record


def _has_no_ids(side: Side) -> bool:
    """Tell whether the documents were only numbered, as a reader does with gold-1, gold-2 and so on."""
    return all(name.rpartition("-")[2] == str(number) for number, name in enumerate(side.mentions, 1))


def _paired_in_order(gold: Side, system: Side) -> Side:
    """Give the system's documents gold's ids, if a side has none of its own. Scoring checks that the texts agree."""
    is_unnamed = _has_no_ids(gold) or _has_no_ids(system)
    if not (is_unnamed and gold.texts and system.texts and gold.mentions.keys().isdisjoint(system.mentions)):
        return system
    ids = {name: name for name in system.mentions} | dict(zip(system.mentions, gold.mentions, strict=False))
    return Side(
        {ids[name]: mentions for name, mentions in system.mentions.items()},
        {ids[name]: text for name, text in system.texts.items()},
        system.mode,
        {ids[name]: lines for name, lines in system.coreference_lines.items()},
    )


def _scored_types(
    wanted: TypeFilter | None, sides: Sequence[Side], official: bool, encoding: str = "utf-8"
) -> list[str] | None:
    """Resolve a type filter, or return None for all types. It may list a type that neither side has."""
    if wanted is None:
        return None
    names, paths = split_type_filter(wanted)
    known = [*TAC_TYPES, *sorted(set().union(*(side.types for side in sides)))]
    terms, literal = filter_terms(names, known), []
    for term in terms:
        if not types_named(term, known) and (nearest := nearest_term(term, known, _SURELY_MISSPELT)):
            raise InputError(f"unknown type {term!r}; did you mean {nearest}? If you mean it, list it in a file")
    for file in (list_file(path, encoding) for path in paths):
        if official and (lines := [line.strip() for _, line in file.lines()]):
            literal += lines  # the TAC scorer takes each line, even a blank one, for one type
        else:
            terms += filter_terms(listed_terms(file), known)
    if EVERY_TYPE in terms:
        return None
    for term in terms:
        if not (selected := types_named(term, known)):
            nearest = nearest_term(term, known)
            log.warning("Neither side has the type %r%s", term, f"; did you mean {nearest}?" if nearest else "")
        literal += selected or [term]
    return literal


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause the garbage collector, which would keep searching millions of tuples for cycles that they cannot form."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _tell_unmatched(gold: Side, system: Side, path: Path, official: bool) -> None:
    if missing := len(gold.mentions.keys() - system.mentions.keys()):
        log.warning("Gold documents that %s lacks, whose nuggets count as missed: %d", path, missing)
    if surplus := len(system.mentions.keys() - gold.mentions.keys()):
        fate = "are ignored" if official else "count as false alarms"
        log.warning("Documents of %s that gold lacks, whose nuggets %s: %d", path, fate, surplus)


class _SideReader:
    """Reads the sides of one comparison. With token tables, all of them are counted in tokens."""

    def __init__(self, options: ReadOptions, *, official: bool = False) -> None:
        self._options, self._official = options, official
        # With its texts at hand, TBF is checked and repaired like any format. Officially it never is.
        self._tbf_as_written = official or not options.sources
        self._tables = TokenTables(options.tokens, options.encoding) if options.tokens else None
        self._token_numbers: dict[str, int] = defaultdict(count().__next__)

    def read(self, path: Path, *, format: str | None = None, gold: Side | None = None) -> Side:
        """Read gold or, given gold, a system, which may lack some of the documents that `--ids` lists."""
        inputs, report = inputs_as_written(path, replace(self._options, format=format), gold), Report()
        if self._tbf_as_written and all(file.format == "tbf" for file in inputs.files):
            reading = inputs.reading(report)
            side = self._from_tbf(reading, gold)
            if gold is None:
                reading.check_split_was_found()
        else:
            side = Side.from_documents(inputs.documents(report, whole_split=gold is None))
            side = replace(side, mentions={i: self._counted(i, m) for i, m in side.mentions.items()})
        report.log()
        return replace(side, mode="token" if self._tables else "character")

    def _from_tbf(self, reading: Reading, gold: Side | None) -> Side:
        """Take mentions straight from the lines, so that no text is needed and any label stays as it is written."""
        side, is_gold_linked = Side({}), gold is not None and gold.has_coreference
        for file in reading.files:
            parsed = TbfFile(file, self._tables)
            if self._tables and not parsed.in_tokens:
                reading.report.count(f"Documents of {file} mapped from characters to tokens", len(parsed.blocks))
            lines = {block.id: _coreference_lines(file, block) for block in parsed.blocks}
            # The official coreference metric defines an empty or self-overlapping span as one that never aligns.
            keeps_odd_spans = self._official and (is_gold_linked or any(lines.values()))
            for block in filter(lambda block: reading.wants(block.id), parsed.blocks):
                if block.id in side.mentions:
                    raise InputError(f"{file.at(block.number)}: document {block.id!r} comes twice; keep one")
                is_ignored = self._official and gold is not None and block.id not in gold.mentions
                side.mentions[block.id] = [] if is_ignored else self._mentions(parsed, block, keeps_odd_spans)
                if self._official:
                    side.coreference_lines[block.id] = lines[block.id]
                elif lines[block.id]:
                    side.mentions[block.id] = _linked(side.mentions[block.id], lines[block.id])
                if self._options.sources:
                    side.texts[block.id] = source_of(block.id, file.at(block.number), reading).text
        return side

    def _mentions(self, parsed: TbfFile, block: Block, keeps_odd_spans: bool) -> list[Mention]:
        if not parsed.in_tokens:
            mentions = [_mention(_character_spans(parsed, line, keeps_odd_spans), line[1]) for line in block.mentions]
            return self._counted(block.id, mentions)
        table = self._tables.get(block.id) if self._tables else None
        mentions = []
        for _, columns in block.mentions:
            ids, characters = columns[SPAN].split(","), None
            with suppress(InputError):  # the official scorer needs neither a table nor known ids
                characters = tuple(table.spans(ids, "")) if table else None
            mentions.append(_mention(self._units(ids), columns)._replace(characters=characters))
        return mentions

    def _counted(self, document_id: str, in_characters: list[Mention]) -> list[Mention]:
        if not (self._tables and in_characters):
            return in_characters
        table, where = self._tables[document_id], f"document {document_id!r}"
        return [m._replace(spans=self._units(table.ids(m.spans, where)), characters=m.spans) for m in in_characters]

    def _units(self, token_ids: list[str]) -> tuple[Span, ...]:
        return tuple((n, n + 1) for n in sorted({self._token_numbers[token_id] for token_id in token_ids}))


def _mention(spans: tuple[Span, ...], columns: Sequence[str]) -> Mention:
    return Mention(spans, columns[TYPE], columns[REALIS], columns[TEXT], id=columns[MENTION_ID])


def _character_spans(parsed: TbfFile, line: Line, keeps_odd_spans: bool) -> tuple[Span, ...]:
    number, columns = line
    try:
        return parsed.character_spans(number, columns[SPAN])
    except InputError as error:
        if keeps_odd_spans:
            with suppress(ValueError):
                spans = tuple((int(a), int(b)) for a, b, *_ in (part.split(",") for part in columns[SPAN].split(";")))
                log.warning("%s (it is counted as the TAC scorer counts it)", error)
                return spans
        raise


def _coreference_lines(file: InputFile, block: Block) -> list[CoreferenceLine]:
    return [
        CoreferenceLine(ids.split(","), file.at(number))
        for number, (name, _, ids) in block.relations
        if name == "@Coreference"
    ]


def _linked(mentions: list[Mention], lines: list[CoreferenceLine]) -> list[Mention]:
    """Give mentions their events as the TBF reader does, which forgives spaces and joins lines that share an id."""
    links = (filter(None, map(str.strip, line.ids)) for line in lines)
    events = event_names([mention.id.strip() for mention in mentions], links)
    return [mention._replace(event=event) for mention, event in zip(mentions, events, strict=True)]
