"""Writing a folder for brat: a `.txt` and an `.ann` file for each document. `standoff.py` reads it."""

import errno
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, pairwise
from pathlib import Path

import regex

from eventnugget.document import Argument, Document, Nugget, Realis, Span, unique
from eventnugget.errors import InputError
from eventnugget.formats.corpora import brat_spelling as spelling
from eventnugget.formats.corpora.coreference import clusters
from eventnugget.formats.corpora.losses import Detail, counting_losses
from eventnugget.formats.corpora.standoff import REFERS_TO, TRUE_OFFSETS, UNLABELLED
from eventnugget.formats.writing import Writing
from eventnugget.ontology import underscored_type

_HOLDS = (Detail.ARGUMENTS, Detail.COREFERENCE)


def write(documents: Iterable[Document], folder: Path, writing: Writing) -> None:
    folder.mkdir()
    names, report = spelling.FileNames(), writing.report
    roles: dict[str, set[str]] = {}
    unlabelled: dict[str, list[int]] = {}
    for document in counting_losses(unique(documents), report, _HOLDS):
        report.count("Documents with markup, to be read back with --markup", bool(document.markup))
        # UTF-8 has no room for a lone surrogate, and an escape for it would shift every later offset.
        text, lost = regex.subn(r"\p{Cs}", "\ufffd", document.text)
        report.count("Lone surrogates written as U+FFFD", lost)
        name, nuggets = names.of(document.id), document.nuggets or ()
        _write_document(replace(document, text=text), folder, name)
        for nugget in nuggets:
            roles.setdefault(nugget.type, set()).update(argument.role for argument in nugget.arguments or ())
        if numbers := [number for number, nugget in enumerate(nuggets, 1) if nugget.arguments is None]:
            unlabelled[name] = numbers
    # Only now is it known whether an event with no arguments would be read as having none.
    if any(roles.values()):
        for name, numbers in unlabelled.items():
            _append((f"M{number}\t{UNLABELLED} E{number}\n" for number in numbers), folder / f"{name}.ann")
    _append(_configuration(roles), folder / "annotation.conf")


def _write_document(document: Document, folder: Path, name: str) -> None:
    if not name:
        raise InputError(f"{document.where}: an empty id gives no file name; give the document an id")
    try:
        (path := folder / f"{name}.txt").parent.mkdir(parents=True, exist_ok=True)
        # Reading drops one byte-order mark, so a text that starts with one needs two.
        _append(["\ufeff" * document.text.startswith("\ufeff"), document.text], path)
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:
            raise
        raise InputError(f"{document.where}: the id is too long for a file name; choose one with --id-field") from error
    if document.nuggets is not None:
        _append(_Annotations(document.text, document.nuggets).lines, folder / f"{name}.ann")


def _append(lines: Iterable[str], path: Path) -> None:
    with path.open("ab") as file:
        file.write("".join(lines).encode())


def _type_name(nugget_type: str) -> str:
    return spelling.written_label(underscored_type(nugget_type))


def _configuration(roles: dict[str, set[str]]) -> Iterator[str]:
    """List what an annotator may mark, for `annotation.conf`."""
    yield "[entities]\nEntity\n[relations]\n"
    yield "Coreference\tArg1:<EVENT>, Arg2:<EVENT>\n"
    yield f"{REFERS_TO}\tArg1:Entity, Arg2:Entity\n"
    yield "<OVERLAP>\tArg1:<ANY>, Arg2:<ANY>, <OVL-TYPE>:<ANY>\n[events]\n"
    for nugget_type, own_roles in sorted(roles.items()):
        arguments = ", ".join(f"{spelling.written_role(role)}*:<ANY>" for role in sorted(own_roles))
        yield f"{_type_name(nugget_type)}\t{arguments}".rstrip() + "\n"
    yield f"[attributes]\nRealis\tArg:<EVENT>, Value:{'|'.join(Realis)}\n{UNLABELLED}\tArg:<EVENT>\n"


class _Annotations:
    """The lines of one `.ann` file. Nugget n is the event En with the trigger Tn, and entities follow those."""

    def __init__(self, text: str, nuggets: Sequence[Nugget]) -> None:
        self.lines: list[str] = []
        self._text = text
        self._entities: dict[tuple[Span, Span | None], str] = {}
        self._relations = count(1)
        self._span_numbers = count(len(nuggets) + 1)
        self._triggers: dict[Span, list[int]] = defaultdict(list)
        self._inner: dict[int, set[int]] = defaultdict(set)
        for number, nugget in enumerate(nuggets, 1):
            self._triggers[nugget.start, nugget.end].append(number)
        for number, nugget in enumerate(nuggets, 1):
            self._add_event(number, nugget)
        for earlier, later in (pair for cluster in clusters(nuggets) for pair in pairwise(cluster)):
            self._add_relation("Coreference", f"E{earlier}", f"E{later}")  # as in the brat files of TAC

    def _add_event(self, number: int, nugget: Nugget) -> None:
        type_name = _type_name(nugget.type)
        self._add_span(number, type_name, nugget.spans)
        members = [f"{type_name}:T{number}"]
        seen: Counter[str] = Counter()
        for argument in nugget.arguments or ():
            seen[argument.role] += 1
            members.append(
                f"{spelling.written_role(argument.role, seen[argument.role])}:{self._filler(number, argument)}"
            )
        self.lines.append(f"E{number}\t{' '.join(members)}\n")
        if nugget.realis:
            self.lines.append(f"A{number}\tRealis E{number} {nugget.realis}\n")

    def _filler(self, number: int, argument: Argument) -> str:
        """An argument that is the trigger of just one other event is that event."""
        span, referent = (argument.start, argument.end), argument.refers_to
        match self._triggers.get(span):
            case [inner] if not referent and not self._leads_to(inner, number):
                self._inner[number].add(inner)
                return f"E{inner}"
        return self._entity(span, (referent.start, referent.end) if referent else None)

    def _leads_to(self, first: int, last: int) -> bool:
        """Say whether one event is or holds another. brat cannot draw events that hold each other."""
        seen, waiting = set(), {first}
        while waiting and last not in waiting:
            seen |= waiting
            waiting = {inner for outer in waiting for inner in self._inner[outer]} - seen
        return bool(waiting)

    def _entity(self, span: Span, referent: Span | None = None) -> str:
        if (span, referent) not in self._entities:
            number = next(self._span_numbers)
            self._entities[span, referent] = f"T{number}"
            self._add_span(number, "Entity", [span])
            if referent:
                self._add_relation(REFERS_TO, f"T{number}", self._entity(referent))
        return self._entities[span, referent]

    def _add_span(self, number: int, type_name: str, spans: Sequence[Span]) -> None:
        pieces = spelling.split_at_lines(self._text, spans)
        words = " ".join(self._text[start:end] for start, end in pieces)
        self.lines.append(f"T{number}\t{type_name} {_offsets(pieces)}\t{words}\n")
        if spelling.joined_over_lines(self._text, pieces) != list(spans):
            self.lines.append(f"#{number}\t{TRUE_OFFSETS} T{number}\t{_offsets(spans)}\n")

    def _add_relation(self, name: str, first: str, second: str) -> None:
        self.lines.append(f"R{next(self._relations)}\t{name} Arg1:{first} Arg2:{second}\n")


def _offsets(spans: Sequence[Span]) -> str:
    return ";".join(f"{start} {end}" for start, end in spans)
