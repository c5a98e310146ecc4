"""Scoring files, whatever format each is in."""

import gc
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from eventnugget.document import Span
from eventnugget.errors import InputError
from eventnugget.formats.corpora.sources import source_of
from eventnugget.formats.corpora.tbf_file import REALIS, SPAN, TEXT, TYPE, Block, TbfFile
from eventnugget.formats.corpora.tokens import TokenTables
from eventnugget.formats.discovery import format_for_another
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading, ReadOptions
from eventnugget.formats.report import Report
from eventnugget.ontology import TAC_2016_TYPES
from eventnugget.scoring.mentions import Mention, Side
from eventnugget.scoring.scores import Scores, score
from eventnugget.workflows.read import Inputs

log = logging.getLogger(__name__)


def score_files(
    gold: Path,
    systems: Sequence[Path],
    options: ReadOptions,
    *,
    system_format: str | None = None,
    exact: bool = False,
    official: bool = False,
    types: Sequence[str] | None = None,
) -> tuple[list[Scores], dict[str, str]]:
    """Each system's scores, and the texts that any side holds, by document id."""
    reader = _SideReader(options, official=official)
    # What `detect` writes for MAVEN has MAVEN's extension, but is our own JSON Lines.
    shared_format = None if options.format == "maven" else options.format
    with _collector_paused():
        gold_side = reader.read(gold, format=options.format)
        texts, results = dict(gold_side.texts), []
        for path in systems:
            side = reader.read(path, format=system_format or format_for_another(path, shared_format), may_lack_ids=True)
            results.append(score(gold_side, side, exact=exact, official=official, types=types))
            _tell_unmatched(gold_side, side, path, official)
            texts |= side.texts
    return results, texts


@contextmanager
def _collector_paused() -> Iterator[None]:
    """It would keep searching millions of tuples for cycles that they cannot form."""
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
        self._options = options
        # With its texts at hand, TBF is checked and repaired like any format. Officially it never is.
        self._tbf_as_written = official or not options.sources
        self._tables = TokenTables(options.tokens, options.encoding) if options.tokens else None
        self._token_numbers: dict[str, int] = defaultdict(count().__next__)

    def read(self, path: Path, *, format: str | None = None, may_lack_ids: bool = False) -> Side:
        inputs, report = Inputs([path], replace(self._options, format=format)), Report()
        if self._tbf_as_written and all(file.format == "tbf" for file in inputs.files):
            reading = inputs.reading(report)
            side = self._from_tbf(reading)
            if not may_lack_ids:
                reading.check_split_was_found()
        else:
            side = Side.from_documents(inputs.documents(report, whole_split=not may_lack_ids))
            side = replace(side, mentions={i: self._counted(i, m) for i, m in side.mentions.items()})
        report.log()
        return replace(side, mode="token" if self._tables else "character")

    def _from_tbf(self, reading: Reading) -> Side:
        """Straight from the lines, so that no text is needed and any label is taken as it is written."""
        side = Side({})
        for file in reading.files:
            parsed = TbfFile(file, self._tables)
            if self._tables and not parsed.in_tokens:
                reading.report.count(f"Documents of {file} mapped from characters to tokens", len(parsed.blocks))
            for block in parsed.blocks:
                if not reading.wants(block.id):
                    continue
                if block.id in side.mentions:
                    raise InputError(f"{file.at(block.number)}: document {block.id!r} comes twice; keep one")
                side.mentions[block.id] = self._mentions(parsed, block)
                if self._options.sources:
                    side.texts[block.id] = source_of(block.id, file.at(block.number), reading).text
        return side

    def _mentions(self, parsed: TbfFile, block: Block) -> list[Mention]:
        if not parsed.in_tokens:
            mentions = [
                Mention(parsed.character_spans(number, columns[SPAN]), columns[TYPE], columns[REALIS], columns[TEXT])
                for number, columns in block.mentions
            ]
            return self._counted(block.id, mentions)
        table = self._tables.get(block.id) if self._tables else None
        mentions = []
        for _, columns in block.mentions:
            ids, characters = columns[SPAN].split(","), None
            with suppress(InputError):  # the official scorer needs neither a table nor known ids
                characters = tuple(table.spans(ids, "")) if table else None
            mentions.append(
                Mention(self._units(ids), columns[TYPE], columns[REALIS], columns[TEXT], characters=characters)
            )
        return mentions

    def _counted(self, document_id: str, in_characters: list[Mention]) -> list[Mention]:
        if not (self._tables and in_characters):
            return in_characters
        table, where = self._tables[document_id], f"document {document_id!r}"
        return [m._replace(spans=self._units(table.ids(m.spans, where)), characters=m.spans) for m in in_characters]

    def _units(self, token_ids: list[str]) -> tuple[Span, ...]:
        return tuple((n, n + 1) for n in sorted({self._token_numbers[token_id] for token_id in token_ids}))


def read_whitelist(name: str, encoding: str = "utf-8") -> list[str] | None:
    """The types in a file, one a line, or the 18 of `tac2016`. As officially, an empty file lists all."""
    if name.lower() == "tac2016":
        return list(TAC_2016_TYPES)
    if not Path(name).is_file():
        raise InputError(f"{name}: no such file; give --types a file with one type a line, or tac2016")
    return [line.strip() for _, line in InputFile(Path(name), encoding=encoding).lines()] or None
