"""brat standoff: a `.txt` and an `.ann` file for each document."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import regex

from eventnugget.document import Document, Realis, Span, unique
from eventnugget.errors import InputError
from eventnugget.formats.claims import Claim, verified
from eventnugget.formats.corpora.sources import source_of
from eventnugget.formats.corpora.tbf import one_column
from eventnugget.formats.documents.text import whole_file
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading
from eventnugget.formats.writing import Writing
from eventnugget.ontology import TAC_TYPES, canonical_type, label_key, underscored_type

# Hand-edited files have spaces where brat writes tabs.
_SPAN_LINE = regex.compile(r"(T\S*)\s+(\S+)\s+(\d+ +\d+(?: *; *\d+ +\d+)*)(?: *\t(.*)| (.*))?", regex.DOTALL)
_EVENT_LINE = regex.compile(r"(E\S*)\s+(\S+):(T\S*)(.*)", regex.DOTALL)
_REALIS_LINE = regex.compile(r"[AM]\S*\s+(?i:realis)\s+(\S+)\s+(\S+)\s*")
_UNTYPED_TRIGGERS = {"trigger", "event"}
_UNSAFE_IN_NAME = regex.compile(r'^\.|^/|/$|(?<=/)[./]|[\\:*?"<>|\p{Cc}\p{Cs}]|%(?=[0-9A-Fa-f]{2})')


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    decoded = unquote(file.id, errors="surrogatepass") if _is_our_escaping(file.id) else file.id
    if not reading.wants(decoded):
        return
    with reading.report.skippable():
        beside = (file.path.with_suffix(suffix) for suffix in (".txt", ".TXT"))
        if path := next((path for path in beside if path.is_file()), None):
            source = whole_file(InputFile(path, decoded, "text", file.encoding), reading)
        else:
            source = source_of(decoded, str(file), reading)
        if reading.options.labels:
            source = replace(source, nuggets=verified(source.text, _claims(file, reading), reading.report))
        yield source


def write(documents: Iterable[Document], folder: Path, writing: Writing) -> None:
    folder.mkdir()
    types: set[str] = set()
    for document in writing.bare(unique(documents)):
        writing.report.count("Documents with markup, to be read back with --markup", bool(document.markup))
        name = _file_name(document.id)
        path = folder / f"{name}.txt"
        if not name or path.exists():
            raise InputError(f"{document.where}: the id {document.id!r} gives no file name of its own; change it")
        path.parent.mkdir(parents=True, exist_ok=True)
        # UTF-8 has no room for a lone surrogate, and an escape for it would shift every later offset.
        text, lost = regex.subn(r"\p{Cs}", "\ufffd", document.text)
        writing.report.count("Lone surrogates written as U+FFFD", lost)
        # Reading drops one byte-order mark, so a text that starts with one needs two.
        _write_file(["\ufeff" * text.startswith("\ufeff"), text], path)
        if document.nuggets is not None:
            _write_file(_annotations(replace(document, text=text), types, writing), folder / f"{name}.ann")
    events = "".join(f"{name}\n" for name in sorted(types))
    realis = f"Realis\tArg:<EVENT>, Value:{'|'.join(Realis)}\n"
    _write_file([f"[entities]\n[relations]\n[events]\n{events}[attributes]\n{realis}"], folder / "annotation.conf")


def _write_file(lines: Iterable[str], path: Path) -> None:
    path.write_bytes("".join(lines).encode(errors="backslashreplace"))


def _claims(file: InputFile, reading: Reading) -> list[Claim]:
    spans: dict[str, Claim] = {}
    events: dict[str, tuple[str, str, str]] = {}
    realis: dict[str, str] = {}
    for number, raw in file.lines():
        line, where = raw.rstrip("\r\n").lstrip(), file.at(number)
        with reading.report.skippable():
            if match := _SPAN_LINE.fullmatch(line):
                _refuse_repeat(match[1], spans, where)
                offsets, trigger = _parse_spans(match[3]), match[4] or match[5] or ""
                # Spaces beyond the span's length were left by an editor.
                length = sum(end - start + 1 for start, end in offsets) - 1
                spans[match[1]] = Claim(where, offsets, trigger[:length] + trigger[length:].rstrip() or None, match[2])
            elif match := _EVENT_LINE.fullmatch(line):
                _refuse_repeat(match[1], events, where)
                events[match[1]] = (where, match[2], match[3])
                reading.report.count("Event arguments, which are not read", len(match[4].split()))
            elif match := _REALIS_LINE.fullmatch(line):
                realis[match[1]] = match[2]
            elif line.startswith(("R", "*", "A", "M", "N", "#")):
                reading.report.count("Relations, notes and other attributes, which are not read")
            elif line:
                raise InputError(f"{where}: not a brat line; a span is written T1<tab>Type 10 14<tab>text")
    reading.report.count("Realis lines that belong to no event", len(realis.keys() - events.keys() - spans.keys()))
    if not (event_types := reading.once(_event_types)):
        return [replace(claim, realis=realis.get(span_id)) for span_id, claim in spans.items()]
    claims = []
    for event_id in sorted(events, key=lambda name: (len(name), name)):
        where, type_name, span_id = events[event_id]
        with reading.report.skippable():
            if span_id not in spans:
                raise InputError(f"{where}: the trigger {span_id} has no line; add it, or remove the event")
            claims.append(replace(spans[span_id], type=type_name, realis=realis.get(event_id, realis.get(span_id))))
    triggered = defaultdict(set)
    for _, type_name, span_id in events.values():
        triggered[span_id].add(label_key(type_name))
    for span_id, span in spans.items():
        # The TAC converter's rules hold. But these two are also what a half-made correction looks like.
        key, own_types = label_key(span.type), triggered[span_id]
        if own_types and key not in own_types | _UNTYPED_TRIGGERS:
            reading.report.count(f"{span.where}: {span_id} is {span.type}, but the type on its E line is the one read")
        elif not own_types and (key in event_types or canonical_type(span.type) in TAC_TYPES):
            reading.report.count(
                f"{span.where}: {span_id} is not read, as no line like E9 {span.type}:{span_id} uses it"
            )
        elif not own_types:
            reading.report.count("Spans that trigger no event, which are not read")
    return claims


def _refuse_repeat(annotation_id: str, seen: Iterable[str], where: str) -> None:
    if annotation_id in seen:
        raise InputError(f"{where}: the id {annotation_id} is used twice; give each line its own")


def _event_types(reading: Reading) -> set[str]:
    """Asked of the whole corpus: one file with entities and no events must not turn them into nuggets."""
    lines = (line for file in reading.files if file.format == "brat" for _, line in file.unchecked_lines())
    return {label_key(match[2]) for line in lines if (match := _EVENT_LINE.match(line.lstrip()))}


def _parse_spans(column: str) -> list[Span]:
    return [(int(start), int(end)) for start, end in map(str.split, column.split(";"))]


def _annotations(document: Document, types: set[str], writing: Writing) -> Iterator[str]:
    for number, nugget in enumerate(document.nuggets or (), 1):
        name, changed = regex.subn(r"[\s\p{Cc}]", "_", underscored_type(nugget.type))
        writing.report.count("Nuggets whose type has white space, written as _", bool(changed))
        types.add(name)
        offsets = ";".join(f"{start} {end}" for start, end in nugget.spans)
        trigger = one_column(" ".join(document.text[start:end] for start, end in nugget.spans))
        yield f"T{number}\t{name} {offsets}\t{trigger}\nE{number}\t{name}:T{number}\n"
        if nugget.realis:
            yield f"A{number}\tRealis E{number} {nugget.realis}\n"


def _file_name(document_id: str) -> str:
    """The id, with whatever could leave the folder or upset a file system percent-encoded."""
    return _UNSAFE_IN_NAME.sub(
        lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode(errors="surrogatepass")), document_id
    )


def _is_our_escaping(name: str) -> bool:
    try:
        return _file_name(unquote(name, errors="surrogatepass")) == name
    except UnicodeDecodeError:
        return False
