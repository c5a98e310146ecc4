"""Records that count tokens and not characters: those of DyGIE++, OneIE and TextEE."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from eventnugget.document import Span
from eventnugget.errors import InputError
from eventnugget.formats.corpora.coreference import event_names
from eventnugget.formats.reading import Reading
from eventnugget.formats.records import Record, find_field, with_field
from eventnugget.formats.report import Report

KEYS = ("tokens", "sentences", "sentence")
"""A token list has its tokens under one of these."""
_TOKENISED_QUOTES = ("``", "''")
_MISSHAPEN = (KeyError, TypeError, ValueError, IndexError, AttributeError)


class _Event(NamedTuple):
    """An event whose spans count tokens, with the end excluded."""

    type: str
    trigger: Span
    arguments: list[tuple[str, Span]]


def is_token_list(record: Record, text_fields: Sequence[str]) -> bool:
    """A record with a text of its own is a token list only if it has events in one of these shapes."""
    if (key := _token_key(record)) is None or len(text_fields) > 1:
        return False
    if "event_mentions" in record and text_fields in ((), ("text",), ("sentence",), (key,)):
        return isinstance(record["event_mentions"], list)
    if text_fields:
        return text_fields[0] == key
    return find_field(record, "text") is None or (key != "tokens" and _has_nested_events(record))


def own_id(record: Record) -> str | None:
    """Find the id under the name that these formats give it. A sentence's number needs its document's id."""
    document = next((str(record[key]) for key in ("doc_key", "doc_id") if key in record), None)
    part = record.get("wnd_id", record.get("sent_id"))
    return document if part is None else part if isinstance(part, str) else document and f"{document}-{part}"


def has_arguments(record: Record) -> bool:
    try:
        return any(event.arguments for event in _events(record) or ())
    except _MISSHAPEN:
        return False


def parsed(
    record: Record, where: str, reading: Reading, file_has_arguments: Callable[[], bool]
) -> tuple[Record, list[Record] | None]:
    """Give the record with a text, and its events as nuggets. All its own fields stay."""
    sentences = _sentences(record[_token_key(record) or "tokens"])
    written = next((record[key] for key in ("text", "sentence") if isinstance(record.get(key), str)), None)
    if written is None:
        text, places = placed_tokens([(None, tokens) for tokens in sentences], reading.report)
    else:
        text, places = placed_tokens([(written, [token for tokens in sentences for token in tokens])], reading.report)
    field = reading.options.texts[0]
    with_text = record if record.get(field) == text else with_field(record, field, text)
    if not reading.options.labels:
        return with_text, None
    try:
        return with_text, _nuggets(record, [span for spans in places for span in spans], where, file_has_arguments())
    except InputError:
        raise
    except _MISSHAPEN as error:
        raise InputError(f"{where}: not events of DyGIE++, OneIE or TextEE ({error!r}); mend the record") from error


def placed_tokens(sentences: Iterable[tuple[str | None, list[str]]], report: Report) -> tuple[str, list[list[Span]]]:
    """Join sentences by line breaks, and place each token. A sentence with no text is made from its tokens."""
    lines, places, length = [], [], 0
    for sentence, tokens in sentences:
        if sentence is None or (spans := _aligned(sentence, tokens)) is None:
            report.count("Sentences rebuilt from their tokens, which do not match their text", sentence is not None)
            sentence = " ".join(tokens)
            spans = _aligned(sentence, tokens) or []
        lines.append(sentence)
        places.append([(length + start, length + end) for start, end in spans])
        length += len(sentence) + 1
    return "\n".join(lines), places


def _aligned(sentence: str, tokens: list[str]) -> list[Span] | None:
    spans, position = [], 0
    for token in map(str.strip, tokens):
        while sentence[position : position + 1].isspace():
            position += 1
        spellings = (token, '"') if token in _TOKENISED_QUOTES else (token,)
        found = next((spelling for spelling in spellings if sentence.startswith(spelling, position)), None)
        if found is None:
            return None
        spans.append((position, position + len(found)))
        position += len(found)
    return spans


def _token_key(record: Record) -> str | None:
    for key in KEYS:
        if isinstance(value := record.get(key), list) and value:
            sentences = _sentences(value)
            is_tokens = all(isinstance(s, list) and all(isinstance(token, str) for token in s) for s in sentences)
            if is_tokens and (key != "sentences" or sentences is value):  # a flat list of sentences holds no tokens
                return key
    return None


def _sentences(tokens: list[Any]) -> list[list[str]]:
    return tokens if isinstance(tokens[0], list) else [tokens]


def _nuggets(record: Record, tokens: list[Span], where: str, with_arguments: bool) -> list[Record] | None:
    def offsets(span: Span) -> Record:
        first, last = span
        if not 0 <= first < last <= len(tokens):
            raise InputError(f"{where}: it has no tokens {first} to {last - 1}, of {len(tokens)}; correct the event")
        return {"start": tokens[first][0], "end": tokens[last - 1][1]}

    if (events := _events(record)) is None:
        return None
    nuggets = [{**offsets(event.trigger), "type": event.type} for event in events]
    if with_arguments:
        for nugget, event in zip(nuggets, events, strict=True):
            nugget["arguments"] = [{"role": role, **offsets(span)} for role, span in event.arguments]
    if "event_clusters" in record:
        links = [[(first, last + 1) for first, last in cluster] for cluster in record["event_clusters"]]
        for nugget, name in zip(nuggets, event_names([event.trigger for event in events], links), strict=True):
            nugget["event"] = name
    return nuggets


def _events(record: Record) -> list[_Event] | None:
    if "event_mentions" in record:
        return list(_mentions(record))
    return list(_nested_events(record)) if _has_nested_events(record) else None


def _mentions(record: Record) -> Iterator[_Event]:
    """Read the events of OneIE and TextEE. An argument has offsets of its own, or names an entity that has."""
    entities = {entity.get("id"): entity for entity in record.get("entity_mentions", ())}
    for event in record["event_mentions"]:
        places = [(a["role"], a if "start" in a else entities[a["entity_id"]]) for a in event.get("arguments", ())]
        arguments = [(role, (place["start"], place["end"])) for role, place in places]
        yield _Event(event["event_type"], (event["trigger"]["start"], event["trigger"]["end"]), arguments)


def _has_nested_events(record: Record) -> bool:
    events = record.get("events", record.get("event"))
    return isinstance(events, list) and all(isinstance(item, list) for item in events)


def _nested_events(record: Record) -> Iterator[_Event]:
    """Read the events of DyGIE++: each is its trigger and then its arguments, with ends included."""
    events = record["events" if "events" in record else "event"]
    if _token_key(record) == "sentences":  # there is a list for each sentence
        events = [event for sentence in events for event in sentence]
    shift = record.get("s_start", 0)  # a sentence cut out of a document still counts the document's tokens
    for event in events:
        (event_type, trigger), *arguments = [(label, (at[0] - shift, at[-1] + 1 - shift)) for *at, label in event]
        yield _Event(event_type, trigger, arguments)
