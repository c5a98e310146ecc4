"""MAVEN (Wang et al. 2020): JSON Lines whose triggers are token ranges within sentences."""

from collections.abc import Iterator
from typing import Any

from eventnugget.document import Document, Span
from eventnugget.errors import InputError
from eventnugget.formats.claims import Claim, verified
from eventnugget.formats.codec import loads
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading

_TOKENISED_QUOTES = ("``", "''")


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    for number, line in file.lines():
        if line.strip():
            with reading.report.skippable():
                where = file.at(number)
                try:
                    yield _document(loads(line, where), where, reading)
                except (KeyError, TypeError, AttributeError) as error:
                    raise InputError(f"{where}: not a MAVEN document ({error!r}); check --from") from error


def _document(record: dict[str, Any], where: str, reading: Reading) -> Document:
    sentences, tokens, length = [], [], 0
    for content in record["content"]:
        sentence = content["sentence"]
        if (spans := _aligned(sentence, content["tokens"])) is None:
            sentence = " ".join(content["tokens"])
            spans = _aligned(sentence, content["tokens"]) or []
            reading.report.count("Sentences rebuilt from their tokens, which do not match their text")
        sentences.append(sentence)
        tokens.append([(length + start, length + end) for start, end in spans])
        length += len(sentence) + 1
    text, nuggets = "\n".join(sentences), None
    if reading.options.labels and "events" in record:  # the test set has candidates only
        claims = []
        for event in record["events"]:
            for mention in event["mention"]:
                with reading.report.skippable():
                    span = _span(tokens, mention["sent_id"], mention["offset"], where)
                    claims.append(Claim(where, [span], mention.get("trigger_word"), event["type"]))
        nuggets = verified(text, sorted(claims, key=lambda claim: claim.spans[0]), reading.report)
    extra = {"title": record["title"]} if "title" in record else {}
    return Document(str(record["id"]), text, nuggets, extra, origin=where)


def _span(tokens: list[list[Span]], sentence: int, offset: list[int], where: str) -> Span:
    if not (0 <= sentence < len(tokens) and len(offset) == 2 and 0 <= offset[0] < offset[1] <= len(tokens[sentence])):
        raise InputError(f"{where}: sentence {sentence} has no tokens {offset}; correct the mention")
    return tokens[sentence][offset[0]][0], tokens[sentence][offset[1] - 1][1]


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
