"""Learning coreference and pronoun referents from what a trained model finds in labelled documents."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from eventnugget.detectors.transformer.embeddings import Embeddings
from eventnugget.detectors.transformer.linking.comparison import Comparison
from eventnugget.detectors.transformer.linking.coreference import Coreference, candidate_pairs, clusters
from eventnugget.detectors.transformer.linking.fitting import fit
from eventnugget.detectors.transformer.linking.layers import Layers, Tensor
from eventnugget.detectors.transformer.linking.linker import WEIGHTS_FILE, Linker
from eventnugget.detectors.transformer.linking.pronouns import Candidates, Pronouns, Search
from eventnugget.detectors.transformer.linking.retelling import Story, retold
from eventnugget.detectors.transformer.linking.words import Floats, Lexicon, numbering
from eventnugget.document import Argument, Document, Nugget, Referent
from eventnugget.text import segmentation

Settings = dict[str, Any]
Weights = dict[str, Floats]

# Pairs grow with the square of a document's mentions. Past this many, each counts for less.
_ORDINARY_PAIRS = 30
# A wrong merge is worse than a repeated row, so mentions that are more likely apart than together never merge.
_THRESHOLDS = [number / 40 for number in range(20, 31)]
_LEAST_LINKS_TO_TUNE = 50
_BETA = 0.7

_LEAST_SHARE_REFERRING = 0.1
# Tables show a referent in place of its pronoun, so one that is more likely wrong than right is left out.
_PRONOUN_THRESHOLD = 0.5
_SAME_NAME, _SAME_SPAN = 1, 2


class LinkExample(NamedTuple):
    gold: Document
    """A labelled document, with its text cleaned."""
    found: list[Nugget]
    """What the trained model finds in it, with the arguments that it predicts."""
    vectors: NDArray[np.float16]
    """The encoder's state for each nugget found."""


def train_linker(
    train: Sequence[LinkExample], dev: Sequence[LinkExample], embeddings: Embeddings, seed: int
) -> tuple[Settings, dict[str, bytes]]:
    """The settings and files of a `Linker`. Both are empty if the corpus has no link and no referent to learn from."""
    pronoun_words = _pronoun_words(train)
    if not pronoun_words and not any(map(_has_events, train)):
        return {}, {}
    lexicon = Lexicon.fitted(embeddings, (example.gold.text for example in train))
    roles = sorted({argument.role for example in train for argument in _arguments(example.found)})
    parts = {}
    if pronoun_words and (pronouns := _train_pronouns(train, lexicon, roles, pronoun_words, seed)):
        parts["pronouns"] = pronouns
        # Coreference compares what pronouns stand for, so it learns from the referents that it will be given.
        linker = Linker(*_stored(lexicon, roles, parts), embeddings)
        train, dev = ([e._replace(found=linker.link(e.gold.text, e.found, e.vectors)) for e in s] for s in (train, dev))
    if coreference := _train_coreference(train, dev, lexicon, roles, seed):
        parts["coreference"] = coreference
    return _stored(lexicon, roles, parts) if parts else ({}, {})


def _stored(
    lexicon: Lexicon, roles: list[str], parts: dict[str, tuple[Settings, Weights]]
) -> tuple[Settings, dict[str, bytes]]:
    settings: Settings = {"roles": roles}
    weights = {"lexicon": lexicon.tensors}
    for part in parts:
        settings[part], weights[part] = parts[part]
    tensors: dict[str, Any] = {
        f"{part}.{name}": tensor.astype(np.float16) for part in weights for name, tensor in weights[part].items()
    }
    settings["shapes"] = {name: list(tensor.shape) for name, tensor in tensors.items()}
    content = io.BytesIO()
    np.savez_compressed(content, **tensors)
    return settings, {WEIGHTS_FILE: content.getvalue()}


def _train_coreference(
    train: Sequence[LinkExample], dev: Sequence[LinkExample], lexicon: Lexicon, roles: list[str], seed: int
) -> tuple[Settings, Weights] | None:
    train = list(filter(_has_events, train))
    types = sorted({nugget.type for example in train for nugget in example.found})
    coreference = Coreference(lexicon, numbering(types), numbering(roles))
    stories = [_story(example) for example in train if example.found]
    if not any(_pair_count(m.event for m in story.mentions if m.event) for story in stories):
        return None  # every mention stands alone
    width = stories[0].states.shape[1]
    cases = []
    for story in [*stories, *retold(stories, seed), *(_unreported(example, coreference, width) for example in train)]:
        events = np.array([mention.event or "" for mention in story.mentions])
        for pairs in candidate_pairs(story.mentions):
            a, b = events[pairs.T]
            # A label's sign says whether the pair corefers, and its size, how much the pair counts.
            labels = np.where(a == b, 1, -1) * ((a != "") & (b != "")) * min(1, _ORDINARY_PAIRS / len(pairs)) ** 0.5
            cases.append((coreference.compare(*story, pairs), labels.astype(np.float32)))
    if not cases:
        return None

    def loss(layers: Layers, comparison: Comparison, labels: Tensor) -> Tensor:
        logits = torch.stack(coreference.network(layers, comparison))
        return (torch.nn.functional.softplus(-logits * labels.sign()) * labels.abs()).sum()

    pointers = {"earlier": "types", "later": "types", "pairs_with": "earlier"}
    weights = fit(loss, cases, pointers, members=4, batch_size=256, seed=seed)
    threshold = _best_threshold(coreference, Layers(weights), map(_story, filter(_has_events, dev)))
    return {"types": types, "threshold": threshold}, weights


def _story(example: LinkExample) -> Story:
    """Give each nugget found the happening of the gold nugget that it overlaps, one of its own type if possible."""
    gold = example.gold.nuggets or ()
    starts, ends = np.array([(nugget.start, nugget.end) for nugget in gold]).T
    mentions = []
    for nugget in example.found:
        overlapping = np.flatnonzero((starts < nugget.end) & (ends > nugget.start)).tolist()
        event = None
        if overlapping:
            match = next((n for n in overlapping if gold[n].type == nugget.type), overlapping[0])
            event = repr((gold[match].event or match, nugget.type))
        mentions.append(replace(nugget, event=event))
    return Story(example.gold.text, mentions, example.vectors)


def _unreported(example: LinkExample, coreference: Coreference, width: int) -> Story:
    """The gold nuggets of types that the model never reports. They have no states, but show what coreference is."""
    nuggets = [nugget for nugget in example.gold.nuggets or () if nugget.type not in coreference.types]
    nuggets.sort(key=lambda nugget: nugget.start)
    return _story(LinkExample(example.gold, nuggets, np.zeros((len(nuggets), width), np.float16)))


def _best_threshold(coreference: Coreference, layers: Layers, dev: Iterable[Story]) -> float:
    """The threshold with the best F-measure over dev's links, where a wrong merge costs more than a missed one."""
    right, linked, wanted = np.zeros(len(_THRESHOLDS)), np.zeros(len(_THRESHOLDS)), 0
    for story in dev:
        events = {number: mention.event for number, mention in enumerate(story.mentions) if mention.event}
        wanted += _pair_count(events.values())
        blocks = list(coreference.scored_pairs(layers, *story))
        for column, threshold in enumerate(_THRESHOLDS):
            firsts = clusters(len(story.mentions), blocks, threshold)
            linked[column] += _pair_count(firsts[number] for number in events)
            right[column] += _pair_count((firsts[number], event) for number, event in events.items())
    if wanted < _LEAST_LINKS_TO_TUNE:
        return _THRESHOLDS[0]
    return _THRESHOLDS[int(np.argmax(right / (linked + _BETA**2 * wanted)))]


def _pair_count(keys: Iterable[object]) -> int:
    """How many pairs have equal keys."""
    return sum(count * (count - 1) // 2 for count in Counter(keys).values())


def _has_events(example: LinkExample) -> bool:
    return any(nugget.event is not None for nugget in example.gold.nuggets or ())


def _train_pronouns(
    train: Sequence[LinkExample], lexicon: Lexicon, roles: list[str], words: list[str], seed: int
) -> tuple[Settings, Weights] | None:
    labelled = [
        (example, pronoun)
        for example in train
        for pronoun in {a.start: a for a in _arguments(example.gold.nuggets) if a.text.lower() in words}.values()
    ]
    lengths = [len(segmentation.words(pronoun.refers_to.text)) for _, pronoun in labelled if pronoun.refers_to]
    longest = int(np.clip(np.ceil(np.percentile(lengths, 98)), 3, 16))
    pronouns = Pronouns(lexicon, numbering(roles), longest)
    cases = []
    for example, pronoun in labelled:
        if search := pronouns.search(example.gold.text, example.found, pronoun):
            answers = _answers(search, pronoun.refers_to)
            if answers.any() or not pronoun.refers_to:
                cases.append((search.candidates, answers))
    if not any(answers.any() for _, answers in cases):
        return None

    def loss(layers: Layers, candidates: Candidates, answers: Tensor) -> Tensor:
        """The negative log likelihood of any mention of the right name, plus that of the very span."""
        runs, nothing = (logits.clamp(-40, 40).exp() for logits in pronouns.network(layers, candidates))
        by_pronoun = torch.nn.functional.one_hot(candidates.owners).float()
        has_none = answers.any(1).float() @ by_pronoun == 0
        right = [(runs * (answers >= least)).sum(2) @ by_pronoun for least in (_SAME_NAME, _SAME_SPAN)]
        return ((runs.sum(2) @ by_pronoun + nothing).log() - (torch.stack(right) + nothing * has_none).log()).sum()

    pointers = {"owners": "pronouns", "near": "owners", "runs": "owners"}
    weights = fit(loss, cases, pointers, members=2, batch_size=1200, seed=seed)
    return {"words": words, "longest": longest, "threshold": _PRONOUN_THRESHOLD}, weights


def _pronoun_words(train: Sequence[LinkExample]) -> list[str]:
    """The texts of arguments that often have a referent."""
    arguments = [argument for example in train for argument in _arguments(example.gold.nuggets)]
    uses = Counter(argument.text.lower() for argument in arguments)
    referring = Counter(argument.text.lower() for argument in arguments if argument.refers_to)
    return sorted(word for word, count in referring.items() if count >= _LEAST_SHARE_REFERRING * uses[word])


def _answers(search: Search, referent: Referent | None) -> NDArray[np.int8]:
    """For each run of words, whether it is the referent's span, another mention of its name, or (0) neither."""
    runs = search.candidates.runs
    answers = np.zeros(runs.shape, np.int8)
    if referent:
        inside = np.flatnonzero((search.starts < referent.end) & (search.ends > referent.start))[-runs.shape[1] :]
        if len(inside) and runs[inside[0], len(inside) - 1] >= 0:
            answers[(runs >= 0) & (search.ids[runs] == search.ids[inside[-1]])] = _SAME_NAME
            answers[inside[0], len(inside) - 1] = _SAME_SPAN
    return answers


def _arguments(nuggets: Iterable[Nugget] | None) -> Iterator[Argument]:
    return (argument for nugget in nuggets or () for argument in nugget.arguments or ())
