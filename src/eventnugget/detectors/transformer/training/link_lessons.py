"""What the linker can learn from a teacher's stored labels: its mentions in unlabelled text, and their links."""

from collections.abc import Iterable, Iterator

from eventnugget.detectors.transformer.arguments import OPEN_TYPE
from eventnugget.detectors.transformer.linking.training import LinkLesson
from eventnugget.detectors.transformer.training.labels import Labels
from eventnugget.detectors.transformer.training.targets import Lessons, Targets
from eventnugget.document import Argument, Document, Nugget
from eventnugget.text import segmentation
from eventnugget.text.view import cleaned

_LIKELY = 0.5


def link_lessons(lessons: Lessons, documents: Iterable[Document]) -> Iterator[LinkLesson]:
    """For each passage with a pair of mentions, a lesson on the types that a model reports and one on open types."""
    for text in dict.fromkeys(cleaned(document).text for document in documents):
        for passage in (text[start:end] for start, end in segmentation.passages(text)):
            if (targets := lessons.get(passage)) and len(targets.links):
                links = {(earlier, later): probability for earlier, later, probability in targets.links.tolist()}
                mentions, reported = list(_mentions(passage, targets, lessons.labels)), lessons.labels.triggers.types
                yield LinkLesson(passage, [mention for mention in mentions if mention.type in reported], links)
                yield LinkLesson(passage, [mention for mention in mentions if mention.type not in reported], links)


def _mentions(passage: str, targets: Targets, labels: Labels) -> Iterator[Nugget]:
    """The teacher's likeliest reading of each event. Decoding it costs far less than running a model again."""
    assert labels.roles
    scheme, words = labels.triggers, segmentation.words(passage)
    end_of = dict(words)
    next_of = dict(zip(end_of, [start for start, _ in words[1:]], strict=False))
    rows = dict(zip(targets.words.tolist(), targets.rows, strict=True))
    meanings = {word: number for word, number, _ in sorted(targets.meanings.tolist(), key=lambda meaning: meaning[2])}

    # For each event, the role, the first and last word, and the score of each argument.
    phrases: list[list[tuple[str, int, int, float]]] = [[] for _ in targets.events]
    inside = targets.arguments[targets.arguments["inside"] >= _LIKELY]
    for event, word, column, score, begins, _ in sorted(inside.tolist(), key=lambda cell: cell[2]):
        role, own = labels.roles.columns[column], phrases[event]
        goes_on = own and own[-1][0] == role and next_of.get(own[-1][2]) == word and begins < _LIKELY
        own.append((role, own.pop()[1] if goes_on else word, word, score))

    names = list(labels.roles.type_numbers)
    for (start, number), own in zip(targets.events.tolist(), phrases, strict=True):
        last, row, name = start, rows[start], names[number]
        while (word := next_of.get(last)) in rows and rows[word][scheme.boundary.start + 1] >= _LIKELY:
            last = word
        if name == OPEN_TYPE:
            name = f"{OPEN_TYPE} {meanings.get(start)}"
        yield Nugget(
            start,
            end_of[last],
            passage[start : end_of[last]],
            name,
            scheme.likeliest_labels(row)[1],
            float(row[scheme.boundary].sum()),
            arguments=tuple(
                Argument(role, first, end_of[final], passage[first : end_of[final]], score)
                for role, first, final, score in own
            ),
        )
