"""MAVEN (Wang et al. 2020): JSON Lines whose triggers are token ranges within sentences."""

from collections.abc import Iterator
from typing import Any

from eventnugget.document import Document, Span
from eventnugget.errors import InputError
from eventnugget.formats.claims import Claim, verified
from eventnugget.formats.codec import loads
from eventnugget.formats.corpora.token_lists import placed_tokens
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading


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
    sentences = [(content["sentence"], content["tokens"]) for content in record["content"]]
    text, tokens = placed_tokens(sentences, reading.report)
    nuggets = None
    if reading.options.labels and "events" in record:  # the test set has candidates only
        claims = []
        for number, event in enumerate(record["events"], 1):
            name = str(event.get("id") or f"e{number}")
            for mention in event["mention"]:
                with reading.report.skippable():
                    span = _span(tokens, mention["sent_id"], mention["offset"], where)
                    claims.append(Claim(where, [span], mention.get("trigger_word"), event["type"], event=name))
        nuggets = verified(text, sorted(claims, key=lambda claim: claim.spans[0]), reading.report)
    extra = {"title": record["title"]} if "title" in record else {}
    return Document(str(record["id"]), text, nuggets, extra, origin=where)


def _span(tokens: list[list[Span]], sentence: int, offset: list[int], where: str) -> Span:
    if not (0 <= sentence < len(tokens) and len(offset) == 2 and 0 <= offset[0] < offset[1] <= len(tokens[sentence])):
        raise InputError(f"{where}: sentence {sentence} has no tokens {offset}; correct the mention")
    return tokens[sentence][offset[0]][0], tokens[sentence][offset[1] - 1][1]
