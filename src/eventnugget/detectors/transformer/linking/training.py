"""Learning coreference and pronoun referents from what a trained model finds in labelled documents."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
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
from eventnugget.detectors.transformer.linking.words import Floats, Integers, Lexicon, numbering
from eventnugget.document import Argument, Document, Nugget, Referent
from eventnugget.text import segmentation

Settings = dict[str, Any]
Weights = dict[str, Floats]

# Pairs grow with the square of a document's mentions. Past this many, each counts for less.
_ORDINARY_PAIRS = 30
_THRESHOLDS = [number / 40 for number in range(14, 31)]
_USUAL_THRESHOLD = 0.5
_LEAST_LINKS_TO_TUNE = 50
_BETA = 0.5

_LEAST_SHARE_REFERRING = 0.1
_PRONOUN_THRESHOLD = 0.3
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
    cases = []
    for example in [*train, *(_unreported(example, coreference) for example in train)]:
        events = _gold_events(example)
        for pairs in candidate_pairs(example.found):
            a, b = events[pairs.T]
            # A label's sign says whether the pair corefers, and its size, how much the pair counts.
            labels = np.where(a == b, 1, -1) * ((a >= 0) & (b >= 0)) * min(1, _ORDINARY_PAIRS / len(pairs)) ** 0.5
            comparison = coreference.compare(example.gold.text, example.found, example.vectors, pairs)
            cases.append((comparison, labels.astype(np.float32)))
    if not any((labels > 0).any() for _, labels in cases):
        return None

    def loss(layers: Layers, comparison: Comparison, labels: Tensor) -> Tensor:
        logits = torch.stack(coreference.network(layers, comparison))
        return (torch.nn.functional.softplus(-logits * labels.sign()) * labels.abs()).sum()

    pointers = {"earlier": "types", "later": "types", "pairs_with": "earlier"}
    weights = fit(loss, cases, pointers, batch_size=256, seed=seed)
    return {"types": types, "threshold": _best_threshold(coreference, Layers(weights), dev)}, weights


def _unreported(example: LinkExample, coreference: Coreference) -> LinkExample:
    """The gold nuggets of types that the model never reports. They have no states, but show what coreference is."""
    nuggets = [nugget for nugget in example.gold.nuggets or () if nugget.type not in coreference.types]
    nuggets.sort(key=lambda nugget: nugget.start)
    return LinkExample(example.gold, nuggets, np.zeros((len(nuggets), example.vectors.shape[1]), np.float16))


def _best_threshold(coreference: Coreference, layers: Layers, dev: Sequence[LinkExample]) -> float:
    """The threshold with the best F-measure over dev's links, where a wrong merge costs more than a missed one."""
    right, linked, wanted = np.zeros(len(_THRESHOLDS)), np.zeros(len(_THRESHOLDS)), 0
    for example in filter(_has_events, dev):
        events = _gold_events(example)
        known = events >= 0
        wanted += _pair_count(events[known])
        blocks = list(coreference.scored_pairs(layers, example.gold.text, example.found, example.vectors))
        for number, threshold in enumerate(_THRESHOLDS):
            firsts = np.array(clusters(len(events), blocks, threshold))[known]
            linked[number] += _pair_count(firsts)
            right[number] += _pair_count(zip(firsts, events[known], strict=True))
    if wanted < _LEAST_LINKS_TO_TUNE:
        return _USUAL_THRESHOLD
    scores = right / (linked + _BETA**2 * wanted)
    return max(zip(scores, _THRESHOLDS, strict=True), key=lambda s: (s[0], -abs(s[1] - _USUAL_THRESHOLD)))[1]


def _pair_count(keys: Iterable[object]) -> int:
    """How many pairs have equal keys."""
    return sum(count * (count - 1) // 2 for count in Counter(keys).values())


def _has_events(example: LinkExample) -> bool:
    return any(nugget.event is not None for nugget in example.gold.nuggets or ())


def _gold_events(example: LinkExample) -> Integers:
    """For each nugget found, a number for the happening of the gold nugget that it overlaps, or -1."""
    gold = example.gold.nuggets or ()
    starts, ends = np.array([(nugget.start, nugget.end) for nugget in gold]).T
    numbers: dict[object, int] = {}
    events = []
    for nugget in example.found:
        overlapping = np.flatnonzero((starts < nugget.end) & (ends > nugget.start)).tolist()
        match = min(overlapping, key=lambda n: gold[n].type != nugget.type, default=None)
        if match is None:
            events.append(-1)
        else:
            happening = match if gold[match].event is None else gold[match].event
            events.append(numbers.setdefault((happening, nugget.type), len(numbers)))
    return np.array(events, np.intp)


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
    weights = fit(loss, cases, pointers, batch_size=1200, seed=seed)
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
