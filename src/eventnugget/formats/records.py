"""Documents as records of named fields: the objects of JSON Lines, and the rows of a table."""

import base64
import datetime
import json
from collections.abc import Iterable, Mapping
from typing import Any

from eventnugget.document import Document, Markup, Nugget
from eventnugget.errors import InputError
from eventnugget.formats.claims import Claim, verified
from eventnugget.formats.reading import Reading

_FIELD_SEPARATOR = "\n\n"
_NUGGET_KEYS = frozenset({"start", "end", "text", "type", "realis", "score", "fragments"})


def find_field(names: Iterable[str], wanted: str) -> str | None:
    """The field of that name or, failing that, the only one that differs by case or padding."""
    if wanted in names:
        return wanted
    alike = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    return alike[0] if len(alike) == 1 else None


def to_document(record: object, where: str, default_id: str, reading: Reading, *, has_nuggets: bool = True) -> Document:
    if not isinstance(record, dict):
        raise InputError(f'{where}: not a JSON object; write each document as {{"text": "..."}}')
    options, extra = reading.options, dict(record)
    text = _take_text(extra, options.texts, where)
    document_id = _take_id(extra, options.id_field, where) or default_id
    nuggets = extra.pop(find_field(extra, "nuggets"), None) if has_nuggets else None
    is_marked = nuggets is not None and isinstance(extra.get("foreign_language"), str)
    language = extra.pop("foreign_language") if is_marked else None
    markup = Markup(extra.pop("markup")) if extra.get("markup") in list(Markup) else None
    if options.markup or (markup and options.skip_quotes):
        markup = options.markup_mode
    if nuggets is None or not options.labels:
        return Document(document_id, text, None, extra, markup, language, where)
    if not isinstance(nuggets, list):
        raise InputError(f'{where}: "nuggets" is not a list; write "nuggets": [...]')
    claims = []
    for nugget in nuggets:
        with reading.report.skippable():
            claims.append(_claim(nugget, where))
    return Document(document_id, text, verified(text, claims, reading.report), extra, markup, language, where)


def record_without_nuggets(document: Document) -> dict[str, Any]:
    marks = {"markup": document.markup, "foreign_language": document.foreign_language}
    marks = {key: value for key, value in marks.items() if value}
    record = {"id": document.id, "text": document.text}
    for key, value in document.extra.items():
        same_id = key == "id" and str(value) == document.id  # a number stays a number
        is_ours = key in ("id", "text", "nuggets", *marks) and not same_id
        record[_free_name(key, document.extra) if is_ours else key] = value
    return {**record, **marks}


def as_text(value: object) -> str:
    """For a value that the output format has no type for."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else str(value)


def _free_name(name: str, taken: Iterable[str]) -> str:
    """The name for a user's field that shares its name with one of ours."""
    name = f"input_{name}"
    return _free_name(name, taken) if name in taken else name


def parse_json(text: str, where: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column" if "\n" in text.rstrip() else "column"
        raise InputError(f"{where}: not valid JSON ({error.msg} at {place} {error.colno}); mend it") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{where}: JSON too deeply nested or with too long a number; mend it") from error


def missing_field(wanted: str, names: Iterable[str], option: str, where: str) -> InputError:
    listed = [name[:40] for name in names]
    corpus = "casie" if "cyberevent" in listed else "maven" if "negative_triggers" in listed else None
    remedy = f"give --from {corpus}" if corpus else f"choose with {option} from: {', '.join(listed[:60])}"
    return InputError(f"{where}: no field {wanted!r}; {remedy}")


def _required(record: Mapping[str, Any], wanted: str, option: str, where: str) -> str:
    if (name := find_field(record, wanted)) is None:
        raise missing_field(wanted, record, option, where)
    return name


def _take_text(record: dict[str, Any], fields: Iterable[str], where: str) -> str:
    names = [_required(record, wanted, "--text-field", where) for wanted in fields]
    parts = [record[name] for name in names]
    for name, part in zip(names, parts, strict=True):
        if not isinstance(part, str) and not (part is None and len(parts) > 1):
            raise InputError(
                f'{where}: the field {name!r} is {as_text(part)[:40]}, not text; write a string, "" for none'
            )
    del record[names[-1]]  # the last is the body; a headline before it also stays a field
    return _FIELD_SEPARATOR.join(filter(None, parts))


def _take_id(record: dict[str, Any], field: str | None, where: str) -> str | None:
    name = _required(record, field, "--id-field", where) if field else find_field(record, "id")
    if name is None:
        return None
    value = record[name]
    if isinstance(value, list | dict):
        raise InputError(f"{where}: the id is not a string or a number; choose another field with --id-field")
    if name.strip().casefold() == "id" and (value is None or isinstance(value, str) or name != "id"):
        del record[name]
    return None if value is None else str(value)


def _claim(nugget: object, where: str) -> Claim:
    if isinstance(nugget, dict):
        own = {key.lower(): value for key, value in nugget.items() if key.lower() in _NUGGET_KEYS}
        spans = own.get("fragments") or [[own.get("start"), own.get("end")]]
        if (
            isinstance(spans, list)
            and all(isinstance(span, list) and len(span) == 2 and all(map(_is_whole, span)) for span in spans)
            and isinstance(own.get("type"), str)
            and all(isinstance(own.get(key), str | None) for key in ("text", "realis"))
            and isinstance(own.get("score"), int | float | None)
        ):
            extra = {key: value for key, value in nugget.items() if key.lower() not in _NUGGET_KEYS}
            pairs = [(int(start), int(end)) for start, end in spans]
            return Claim(where, pairs, own.get("text"), own["type"], own.get("realis"), own.get("score"), extra)
    raise InputError(
        f'{where}: the nugget {str(nugget)[:100]} is malformed; write it as {{"start": 7, "end": 13, "type": "..."}}'
    )


def _is_whole(value: object) -> bool:
    return type(value) is int or (isinstance(value, float) and value.is_integer())


def nugget_record(nugget: Nugget) -> dict[str, Any]:
    optional = {"realis": nugget.realis, "score": nugget.score, "fragments": nugget.fragments or None}
    return {
        "start": nugget.start,
        "end": nugget.end,
        "text": nugget.text,
        "type": nugget.type,
        **{key: value for key, value in optional.items() if value is not None},
        **{key: value for key, value in nugget.extra.items() if key not in _NUGGET_KEYS},
    }
