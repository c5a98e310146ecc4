"""Labelled documents as parsed sentences, with each gold nugget on its tokens."""

import logging
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from eventnugget.detectors.papers.parsing import Parser, Sentence
from eventnugget.document import Document, Realis
from eventnugget.errors import InputError
from eventnugget.system.progress import tracked
from eventnugget.text.segmentation import passages
from eventnugget.text.view import cleaned

log = logging.getLogger(__name__)


class Event(NamedTuple):
    tokens: range
    type: str
    realis: Realis | None


class LabelledSentence(NamedTuple):
    tokens: Sentence
    events: list[Event]


def labelled_sentences(
    documents: Sequence[Document],
    parser: Parser,
    *,
    placeholders: bool = False,
    name: str = "training",
    progress: bool = False,
) -> list[LabelledSentence]:
    """Clean and parse documents. A nugget gets the tokens that it overlaps, and those that fit badly are logged."""
    sentences: list[LabelledSentence] = []
    problems: Counter[str] = Counter()
    for raw in tracked(documents, f"Parsing the {name} text", len(documents), show=progress):
        document = cleaned(raw, placeholders=placeholders)
        text, starts, ends, places = document.text, [], [], []
        for start, end in passages(text):
            for tokens in parser(text[start:end]):
                sentences.append(LabelledSentence(tokens, []))
                starts += [start + token.start for token in tokens]
                ends += [start + token.end for token in tokens]
                places += [(sentences[-1], position) for position in range(len(tokens))]
        for nugget in document.nuggets or ():
            start, end = max(nugget.spans, key=lambda span: span[1] - span[0])
            first, last = bisect_right(ends, start), bisect_left(starts, end) - 1
            if first > last:
                problems["cover no word, and are left out"] += 1
                continue
            sentence, position = places[first]
            tokens_covered = range(position, min(position + last - first + 1, len(sentence.tokens)))
            sentence.events.append(Event(tokens_covered, nugget.type, nugget.realis))
            if nugget.fragments:
                problems["are discontinuous, and count as their longest part"] += 1
            elif len(tokens_covered) <= last - first:
                problems["cross the end of a sentence, and count up to it"] += 1
            elif (starts[first], ends[last]) != (start, end):
                problems["do not start and end with a token, and count as whole tokens"] += 1
    if not any(sentence.events for sentence in sentences):
        raise InputError(f"no {name} nugget covers a word; check the offsets with `eventnugget check`")
    problems["share their trigger with another, and this architecture gives a trigger one type"] += sum(
        len(sentence.events) - len({event.tokens for event in sentence.events}) for sentence in sentences
    )
    for problem, count in (+problems).items():
        log.warning("%d %s nuggets %s", count, name, problem)
    return sentences


def keeping(wanted: Callable[[Event], bool], sentences: Iterable[LabelledSentence]) -> list[LabelledSentence]:
    """The same sentences with only the wanted events."""
    return [LabelledSentence(sentence.tokens, list(filter(wanted, sentence.events))) for sentence in sentences]
