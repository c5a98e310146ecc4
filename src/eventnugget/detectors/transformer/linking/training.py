"""Learning coreference and pronoun referents from what a trained model finds in labelled documents."""

import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from eventnugget.detectors.transformer.embeddings import Embeddings
from eventnugget.detectors.transformer.linking.blocks import Block, States, blocks
from eventnugget.detectors.transformer.linking.coreference import Comparison, Coreference
from eventnugget.detectors.transformer.linking.fitting import Schedule, TrainedLayers
from eventnugget.detectors.transformer.linking.layers import Layers, Tensor
from eventnugget.detectors.transformer.linking.linker import WEIGHTS_FILE
from eventnugget.detectors.transformer.linking.pronouns import CANDIDATES, Pronouns, Search
from eventnugget.detectors.transformer.linking.retelling import Story, retold
from eventnugget.detectors.transformer.linking.words import Floats, Lexicon, Words, numbering
from eventnugget.document import Argument, Document, Nugget, Referent
from eventnugget.text import segmentation

Weights = Mapping[str, Floats]

# Pairs grow with the square of a document's mentions. Past this many, each counts for less.
_ORDINARY_PAIRS = 30
# Coreference is learnt from all that there is, and then once more without the teacher's links, which are less exact.
_ON_ALL = Schedule(epochs=4, batch_size=512, learning_rate=0.01, weight_decay=0.1)
_ON_GOLD = Schedule(epochs=3, batch_size=256, learning_rate=0.005, weight_decay=0.1)

_ON_PRONOUNS = Schedule(epochs=20, batch_size=16, learning_rate=0.01, weight_decay=0.8)
_LEAST_SHARE_REFERRING = 0.1
_SAME_NAME, _SAME_SPAN = 1, 2


class LinkExample(NamedTuple):
    gold: Document
    """A labelled document, with its text cleaned."""
    found: list[Nugget]
    """What the trained model finds in it, with the arguments that it predicts."""
    states: NDArray[np.float16]
    """The encoder's state for each nugget found."""


Finder = Callable[[Sequence[Document]], list[LinkExample]]
"""Runs the trained model over labelled documents."""


class LinkLesson(NamedTuple):
    """A teacher's mentions in an unlabelled text, and what it says of their links."""

    text: str
    mentions: list[Nugget]
    links: Mapping[tuple[int, int], float]
    """By where two triggers start, the probability that they are one happening."""


def train_linker(
    documents: Sequence[Document],
    find: Finder,
    embeddings: Embeddings,
    seed: int,
    *,
    lessons: Iterable[LinkLesson] = (),
    pair_head: Weights | None = None,
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The settings and files of a `Linker`. Both are empty if the corpus has no link and no referent to learn from.

    `pair_head` holds the weights of the encoder's own head for pairs, which must not have learnt the gold links.
    """
    train = find(documents)
    if not any(_has_events(e) or any(a.refers_to for a in _arguments(e.gold.nuggets)) for e in train):
        return {}, {}
    lexicon = Lexicon.fitted(embeddings, (example.gold.text for example in train))
    roles = sorted({argument.role for example in train for argument in _arguments(example.gold.nuggets)})
    settings: dict[str, Any] = {}
    parts: dict[str, Weights] = {"lexicon": lexicon.tensors}
    reader = _Reader(lexicon)

    if learnt := _train_pronouns(train, lexicon, numbering(roles), seed):
        pronouns, parts["pronouns"] = learnt
        settings["pronouns"] = {"words": sorted(pronouns.words), "longest": pronouns.longest}
        reader = _Reader(lexicon, lambda block: pronouns.with_referents(Layers(parts["pronouns"]), block))

    train = list(filter(_has_events, train))
    types = sorted({nugget.type for example in train for nugget in example.found})
    coreference = Coreference(numbering(types), numbering(roles), pair_head or {})
    if weights := _train_coreference(coreference, reader, train, find, lessons, seed):
        settings["coreference"] = {"types": types}
        parts |= {"coreference": weights, "head": coreference.pair_head}
    return (settings | {"roles": roles}, {WEIGHTS_FILE: _packed(parts)}) if settings else ({}, {})


def _packed(parts: Mapping[str, Weights]) -> bytes:
    tensors = {f"{part}.{name}": tensor.astype(np.float16) for part in parts for name, tensor in parts[part].items()}
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **tensors)
    return content.getvalue()


@dataclass(frozen=True)
class _Reader:
    """Cuts texts into blocks as the linker will, so that coreference learns from the referents that it will get."""

    lexicon: Lexicon
    with_referents: Callable[[Block], list[Nugget]] | None = None

    def blocks_with_pairs(self, text: str, mentions: Iterable[Nugget], states: States | None = None) -> Iterator[Block]:
        nuggets = list(mentions)
        for block in blocks(self.lexicon, text, nuggets, states):
            if block.pairs:
                if self.with_referents:
                    nuggets[block.own] = self.with_referents(block)
                yield block


def _train_coreference(
    coreference: Coreference,
    reader: _Reader,
    train: Sequence[LinkExample],
    find: Finder,
    lessons: Iterable[LinkLesson],
    seed: int,
) -> Weights | None:
    stories = [_story(example.gold, example.found) for example in train]
    events = ([mention.event for mention in story.mentions if mention.event] for story in stories)
    if all(len(set(own)) == len(own) for own in events):
        return None  # every mention stands alone

    def gold_cases(story: Story, states: NDArray[np.float16] | None = None) -> Iterator[tuple[Comparison, Floats]]:
        for block in reader.blocks_with_pairs(*story, states):
            events = [(story.mentions[a].event, story.mentions[b].event) for a, b in block.pairs]
            if any(a and b for a, b in events):
                (comparison,) = coreference.compare([block])
                yield comparison, _labels([a == b if a and b else None for a, b in events])

    def taught_cases(lesson: LinkLesson) -> Iterator[tuple[Comparison, Floats]]:
        """The pair head has learnt these very links, so it is not asked, or it would be trusted too far."""
        for block in reader.blocks_with_pairs(lesson.text, lesson.mentions):
            starts = [(lesson.mentions[a].start, lesson.mentions[b].start) for a, b in block.pairs]
            (comparison,) = coreference.compare([block])
            yield comparison, _labels(list(map(lesson.links.get, starts)))

    def unreported(example: LinkExample) -> Story:
        """The gold nuggets of types that the model never reports show how to link the types that users teach it."""
        nuggets = (nugget for nugget in example.gold.nuggets or () if nugget.type not in coreference.types)
        return _story(example.gold, sorted(nuggets, key=lambda nugget: nugget.start))

    gold = [
        *chain.from_iterable(map(gold_cases, stories, (example.states for example in train))),
        *chain.from_iterable(map(gold_cases, map(unreported, train))),
    ]
    if not gold:
        return None  # no two mentions are near enough to be compared
    for example in find(list(retold(stories, seed))):
        gold += gold_cases(_story(example.gold, example.found), example.states)

    def loss(layers: Layers, comparison: Comparison, labels: Tensor) -> Tensor:
        logits, (wanted, weights) = coreference.network(layers, comparison), labels.T
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, wanted, weights, reduction="sum")

    layers = TrainedLayers(seed)
    layers.fit(loss, [*gold, *chain.from_iterable(map(taught_cases, lessons))], _ON_ALL)
    layers.fit(loss, gold, _ON_GOLD)
    return layers.learnt()


def _labels(probabilities: Sequence[float | None]) -> Floats:
    """For each pair of a block, the probability that it corefers, and its weight, which is 0 if that is unknown."""
    weight = min(1, _ORDINARY_PAIRS / len(probabilities)) ** 0.5
    return np.array([(0, 0) if each is None else (each, weight) for each in probabilities], np.float32)


def _story(document: Document, found: Iterable[Nugget]) -> Story:
    """Give each nugget found the happening of the gold nugget that it overlaps, one of its own type if possible."""
    gold = document.nuggets or ()
    starts, ends = np.array([(nugget.start, nugget.end) for nugget in gold]).T
    mentions = []
    for nugget in found:
        overlapping = np.flatnonzero((starts < nugget.end) & (ends > nugget.start)).tolist()
        event = None
        if overlapping:
            match = next((n for n in overlapping if gold[n].type == nugget.type), overlapping[0])
            event = repr((gold[match].event or match, nugget.type))
        mentions.append(replace(nugget, event=event))
    return Story(document.text, mentions)


def _has_events(example: LinkExample) -> bool:
    return any(nugget.event is not None for nugget in example.gold.nuggets or ())


def _train_pronouns(
    train: Sequence[LinkExample], lexicon: Lexicon, roles: dict[str, int], seed: int
) -> tuple[Pronouns, Weights] | None:
    """Pronouns are the texts of arguments that often have a referent."""
    arguments = [argument for example in train for argument in _arguments(example.gold.nuggets)]
    uses = Counter(lexicon.folded(argument.text) for argument in arguments)
    referring = Counter(lexicon.folded(argument.text) for argument in arguments if argument.refers_to)
    words = frozenset(word for word, count in referring.items() if count >= _LEAST_SHARE_REFERRING * uses[word])
    if not words:
        return None
    lengths = [len(segmentation.words(argument.refers_to.text)) for argument in arguments if argument.refers_to]
    pronouns = Pronouns(words, roles, int(np.clip(np.ceil(np.percentile(lengths, 98)), 3, 16)))
    cases = [case for example in train for case in _pronoun_cases(pronouns, lexicon, example)]
    if not any(answers[:, :-1].any() for _, answers in cases):
        return None

    def loss(layers: Layers, search: Search, answers: Tensor) -> Tensor:
        """The negative log likelihood of any mention of the right name, plus that of the very span."""
        logits = pronouns.network(layers, search).log_softmax(1)
        return -sum(logits.where(answers >= least, -1e4).logsumexp(1).sum() for least in (_SAME_NAME, _SAME_SPAN))

    layers = TrainedLayers(seed)
    layers.fit(loss, cases, _ON_PRONOUNS)
    return pronouns, layers.learnt()


def _pronoun_cases(
    pronouns: Pronouns, lexicon: Lexicon, example: LinkExample
) -> Iterator[tuple[Search, NDArray[np.int8]]]:
    """One for each gold pronoun, unless its referent is out of reach."""
    labelled = pronouns.among(lexicon, example.gold.nuggets or ())
    for block in blocks(lexicon, example.gold.text, example.found):
        for pronoun in labelled:
            if block.words.starts[0] < pronoun.start < block.words.starts[-1]:
                search = pronouns.search(block, [pronoun])
                if (answers := _answers(block.words, search, pronoun.refers_to)).any():
                    yield search, answers[None]


def _answers(words: Words, search: Search, referent: Referent | None) -> NDArray[np.int8]:
    """For each run of words and then for no referent: whether it is right, only mentions the right name, or is 0."""
    lasts, runs = search.words[0, CANDIDATES], search.runs[0]
    answers = np.zeros(runs.shape, np.int8)
    if referent:
        first, last = words.first_of(referent.start), words.after(referent.end) - 1
        answers[lasts == last, np.clip(last - first, 0, runs.shape[1] - 1)] = _SAME_SPAN
        if (answers * runs).any():
            answers = np.maximum(answers, _SAME_NAME * (words.first_use[lasts] == words.first_use[last])[:, None])
    return np.append(answers * runs, _SAME_SPAN * (referent is None)).astype(np.int8)


def _arguments(nuggets: Iterable[Nugget] | None) -> Iterator[Argument]:
    return (argument for nugget in nuggets or () for argument in nugget.arguments or ())
