"""The token tables of TAC 2015, which map token ids to characters."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from pathlib import Path

from eventnugget.document import Span
from eventnugget.errors import InputError
from eventnugget.formats.input_file import InputFile


class TokenTable:
    def __init__(self, file: InputFile) -> None:
        self._file = file
        rows = [line.rstrip("\r\n").split("\t") for _, line in file.lines()]
        tokens = sorted(
            (int(row[2]), int(row[3]), row[0], row[1])
            for row in rows
            if len(row) >= 4 and row[2].strip().isdecimal() and row[3].strip().isdecimal()
        )
        # The end is documented as inclusive, but some tables exclude it. The tokens' lengths tell which.
        surplus = [len(string) - (end - start) for start, end, _, string in tokens]
        inclusive = surplus.count(1) >= surplus.count(0)
        self._starts = [start for start, *_ in tokens]
        self._ends = [end + inclusive for _, end, *_ in tokens]
        self._ids = [token_id for _, _, token_id, _ in tokens]
        self._positions = {token_id: position for position, token_id in enumerate(self._ids)}

    def __contains__(self, token_id: str) -> bool:
        return token_id in self._positions

    def spans(self, token_ids: Iterable[str], where: str) -> list[Span]:
        """Turn token ids into spans, in which neighbouring tokens make one fragment."""
        try:
            positions = sorted({self._positions[token_id] for token_id in token_ids})
        except KeyError as error:
            raise InputError(f"{where}: token {error} is not in {self._file}; check --tokens") from error
        spans: list[Span] = []
        for position in positions:
            start = spans.pop()[0] if position - 1 in positions else self._starts[position]
            spans.append((start, self._ends[position]))
        return spans

    def ids(self, spans: Sequence[Span], where: str) -> list[str]:
        """List every token that the spans touch, so that no nugget is lost to a difference in tokenisation."""
        touched = (range(bisect_right(self._ends, a), bisect_left(self._starts, b)) for a, b in spans)
        if positions := sorted({position for run in touched for position in run}):
            return [self._ids[position] for position in positions]
        raise InputError(f"{where}: no token of {self._file} lies at {spans[0]}; check --tokens")


class TokenTables:
    """A folder of `<document id>.tab` files."""

    def __init__(self, folder: Path, encoding: str = "utf-8") -> None:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder; check --tokens")
        self._folder, self._encoding = folder, encoding
        self._paths = {}
        for path in sorted(folder.rglob("*.tab")):
            name = path.relative_to(folder).as_posix().removesuffix(".tab")
            self._paths[name] = self._paths[name.removesuffix(".txt")] = path

    def get(self, document_id: str) -> TokenTable | None:
        path = self._paths.get(document_id)
        return TokenTable(InputFile(path, encoding=self._encoding)) if path else None

    def __getitem__(self, document_id: str) -> TokenTable:
        if (table := self.get(document_id)) is None:
            raise InputError(f"{self._folder}: no token table for document {document_id!r}; check --tokens")
        return table
