"""Learning coreference and pronoun referents from what a trained model finds in labelled documents."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from eventnugget.detectors.transformer.embeddings import Embeddings
from eventnugget.detectors.transformer.linking.coreference import Comparison, Coreference, candidate_pairs, clusters
from eventnugget.detectors.transformer.linking.fitting import fit
from eventnugget.detectors.transformer.linking.layers import Layers, Tensor
from eventnugget.detectors.transformer.linking.linker import WEIGHTS_FILE, Linker, nuggets_near
from eventnugget.detectors.transformer.linking.pronouns import Candidates, Pronouns, Search
from eventnugget.detectors.transformer.linking.words import Floats, Lexicon, numbering
from eventnugget.document import Argument, Document, Nugget, Referent
from eventnugget.text import segmentation

Item = TypeVar("Item")
Tensors = dict[str, Floats]

_MEMBERS = 4
_PAIRS_IN_BATCH = 256
_PRONOUNS_IN_BATCH = 16
_LEAST_LINKS_TO_TUNE = 50
_BETA = 0.7
_PRONOUN_THRESHOLD = 0.25


class LinkExample(NamedTuple):
    gold: Document
    """A labelled document, with its text cleaned."""
    found: list[Nugget]
    """What the trained model finds in it, with the arguments that it predicts."""
    vectors: NDArray[np.float16]
    """The encoder's state for each nugget found."""


def train_linker(
    train: Sequence[LinkExample], dev: Sequence[LinkExample], embeddings: Embeddings, seed: int
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The settings and files of a `Linker`. Both are empty if the corpus has no `event` and no `refers_to`."""
    pronoun_words = _pronoun_words(train)
    if not pronoun_words and not any(map(_has_events, train)):
        return {}, {}
    lexicon = Lexicon.fitted(embeddings, (example.gold.text for example in train))
    roles = sorted({argument.role for example in train for argument in _arguments(example.found)})
    settings: dict[str, Any] = {"roles": roles}
    parts = {"lexicon": lexicon.tensors}
    if pronoun_words and (learnt := _train_pronouns(train, lexicon, roles, pronoun_words, seed)):
        settings["pronouns"], parts["pronouns"] = learnt
        linker = Linker(*_stored(settings, parts), embeddings)
        train, dev = ([e._replace(found=linker.link(e.gold.text, e.found, e.vectors)) for e in s] for s in (train, dev))
    if learnt := _train_coreference(train, dev, lexicon, roles, seed):
        settings["coreference"], parts["coreference"] = learnt
    return _stored(settings, parts)


def _stored(settings: dict[str, Any], parts: dict[str, Tensors]) -> tuple[dict[str, Any], dict[str, bytes]]:
    tensors: dict[str, Any] = {
        f"{part}.{name}": tensor.astype(np.float16) for part in parts for name, tensor in parts[part].items()
    }
    content = io.BytesIO()
    np.savez_compressed(content, **tensors)
    shapes = {name: list(tensor.shape) for name, tensor in tensors.items()}
    return {**settings, "shapes": shapes}, {WEIGHTS_FILE: content.getvalue()}


def _train_coreference(
    train: Sequence[LinkExample], dev: Sequence[LinkExample], lexicon: Lexicon, roles: list[str], seed: int
) -> tuple[dict[str, Any], Tensors] | None:
    train = list(filter(_has_events, train))
    types = sorted({nugget.type for example in train for nugget in example.found})
    coreference = Coreference(lexicon, numbering(types), numbering(roles))
    blocks = []
    for example in train:
        events = _gold_events(example)
        for pairs in candidate_pairs(example.found):
            a, b = events[pairs.T]
            labels = np.where((a < 0) | (b < 0), -1, a == b)
            blocks.append((coreference.compare(example.gold.text, example.found, example.vectors, pairs), labels))
    if not any((labels == 1).any() for _, labels in blocks):
        return None

    def batch(group: Sequence[tuple[Comparison, Any]]) -> tuple[Comparison, Tensor]:
        comparisons, labels = zip(*group, strict=True)
        indices = {"earlier": "types", "later": "types", "pairs_with": "earlier"}
        return Comparison(*_joined(comparisons, indices)), torch.from_numpy(np.concatenate(labels)).float()

    def loss(layers: Layers, batch: tuple[Comparison, Tensor]) -> Tensor:
        comparison, labels = batch
        logits = torch.stack(coreference.network(layers, comparison))
        losses = torch.nn.functional.softplus(logits * (1 - 2 * labels))
        return (losses * (labels >= 0)).sum() / _PAIRS_IN_BATCH

    blocks = _shuffled(blocks, seed)
    batches = [batch(group) for group in _groups(blocks, [len(labels) for _, labels in blocks], _PAIRS_IN_BATCH)]
    weights = fit(loss, batch(blocks[:300]), batches, members=_MEMBERS, epochs=6, seed=seed)
    return {"types": types, "threshold": _best_threshold(coreference, Layers(weights), dev)}, weights


def _best_threshold(coreference: Coreference, layers: Layers, dev: Sequence[LinkExample]) -> float:
    """The threshold with the best F-measure of dev's links, where precision counts for more than recall."""
    thresholds = np.arange(0.3, 0.8, 0.025).round(3).tolist()
    right, linked, wanted = np.zeros(len(thresholds)), np.zeros(len(thresholds)), 0
    for example in filter(_has_events, dev):
        events = _gold_events(example)
        known = events >= 0
        wanted += _pair_count(events[known])
        pairs = list(coreference.scored_pairs(layers, example.gold.text, example.found, example.vectors))
        for number, threshold in enumerate(thresholds):
            firsts = np.array(clusters(len(events), pairs, threshold))[known]
            linked[number] += _pair_count(firsts)
            right[number] += _pair_count(zip(firsts, events[known], strict=True))
    if wanted < _LEAST_LINKS_TO_TUNE:
        return 0.5
    return float(thresholds[np.argmax(right / (linked + _BETA**2 * wanted))])


def _pair_count(keys: Iterable[object]) -> int:
    return sum(count * (count - 1) // 2 for count in Counter(keys).values())


def _has_events(example: LinkExample) -> bool:
    return any(nugget.event is not None for nugget in example.gold.nuggets or ())


def _gold_events(example: LinkExample) -> NDArray[np.intp]:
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
) -> tuple[dict[str, Any], Tensors] | None:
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
        if search := pronouns.search(example.gold.text, nuggets_near(example.found, pronoun), pronoun):
            answers = _answers(search, pronoun.refers_to)
            if answers.any() or not pronoun.refers_to:
                cases.append((search.candidates, answers))
    if not any(answers.any() for _, answers in cases):
        return None

    def batch(group: Sequence[tuple[Candidates, Any]]) -> tuple[Candidates, Tensor]:
        candidates, answers = zip(*group, strict=True)
        indices = {"owners": "pronouns", "near": "owners", "runs": "owners"}
        return Candidates(*_joined(candidates, indices)), torch.from_numpy(np.concatenate(answers))

    def loss(layers: Layers, batch: tuple[Candidates, Tensor]) -> Tensor:
        candidates, answers = batch
        logits, nothing = pronouns.network(layers, candidates)
        odds, nothing = logits.clamp(-30, 30).exp(), nothing.exp()
        owned = torch.nn.functional.one_hot(candidates.owners).float()
        total = odds.sum(2) @ owned + nothing
        losses = []
        for least in (1, 2):
            right = answers >= least
            unanswered = right.any(1).float() @ owned == 0
            losses.append(total.log() - ((odds * right).sum(2) @ owned + nothing * unanswered).log())
        return torch.stack(losses).sum() / _PRONOUNS_IN_BATCH

    cases = _shuffled(cases, seed)
    batches = [batch(group) for group in _groups(cases, [1] * len(cases), _PRONOUNS_IN_BATCH)]
    weights = fit(loss, batch(cases[:200]), batches, members=3, epochs=8, seed=seed)
    return {"words": words, "longest": longest, "threshold": _PRONOUN_THRESHOLD}, weights


def _pronoun_words(train: Sequence[LinkExample]) -> list[str]:
    """The texts of arguments that often have a referent."""
    arguments = [argument for example in train for argument in _arguments(example.gold.nuggets)]
    uses = Counter(argument.text.lower() for argument in arguments)
    referring = Counter(argument.text.lower() for argument in arguments if argument.refers_to)
    return sorted(word for word, count in referring.items() if count >= uses[word] / 10)


def _answers(search: Search, referent: Referent | None) -> NDArray[np.int8]:
    """For each run of words: 2 if it is the referent, 1 if it is another mention of its name, and otherwise 0."""
    runs = search.candidates.runs
    answers = np.zeros(runs.shape, np.int8)
    if referent is None:
        return answers
    inside = np.flatnonzero((search.starts < referent.end) & (search.ends > referent.start))[-runs.shape[1] :]
    if len(inside):
        answers[search.ids[runs] == search.ids[inside[-1]]] = 1
        answers[inside[0], len(inside) - 1] = 2
    return answers * (runs >= 0)


def _arguments(nuggets: Iterable[Nugget] | None) -> Iterator[Argument]:
    return (argument for nugget in nuggets or () for argument in nugget.arguments or ())


def _shuffled(items: Sequence[Item], seed: int) -> list[Item]:
    return [items[number] for number in np.random.default_rng(seed).permutation(len(items))]


def _groups(items: Sequence[Item], sizes: Sequence[int], size: int) -> list[list[Item]]:
    """Consecutive items, in groups whose sizes add up to about `size`."""
    groups: dict[int, list[Item]] = {}
    for item, total in zip(items, np.cumsum(sizes).tolist(), strict=True):
        groups.setdefault((total - 1) // size, []).append(item)
    return list(groups.values())


def _joined(inputs: Sequence[Any], indices: dict[str, str]) -> Iterator[Tensor]:
    """Join a network's inputs field by field. `indices` names the fields that point to the rows of another."""
    for field in inputs[0]._fields:
        arrays = [getattr(one, field) for one in inputs]
        if field in indices:
            offsets = np.cumsum([0, *(len(getattr(one, indices[field])) for one in inputs)])
            arrays = [np.where(array < 0, -1, array + offset) for array, offset in zip(arrays, offsets, strict=False)]
            if arrays[0].ndim == 2:
                width = max(array.shape[1] for array in arrays)
                arrays = [np.pad(array, [(0, 0), (0, width - array.shape[1])], constant_values=-1) for array in arrays]
        yield torch.from_numpy(np.concatenate(arrays))
