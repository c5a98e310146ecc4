"""Fit the small networks with which `teach` scores a word against a type's name and examples.

    python recipes/teaching.py CORPORA

It teaches the English model many small sets of types, and learns from the words that are then right and wrong. The
types are the rarer ones of `open-events` and those of `maven-sample`, without any that benchmarks/teaching.py scores.
Run it again whenever the English model changes. It takes about two minutes on one core.
"""

import argparse
import json
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

import eventnugget
from eventnugget import Detector, Document
from eventnugget.detectors.transformer.teaching.clues import Kind, Table, read_clues, translated
from eventnugget.detectors.transformer.teaching.scorer import Evidence, Network, Scorer
from eventnugget.detectors.transformer.teaching.space import Units, Views, normalized
from eventnugget.detectors.transformer.teaching.teacher import SCORER_FILE
from eventnugget.detectors.transformer.teaching.topics import Topics
from eventnugget.detectors.transformer.windows import words_covered
from eventnugget.formats.tables.labels import TYPE_NAME
from eventnugget.text.view import cleaned
from eventnugget.workflows.syllabus import Syllabus

WITHHELD = Path(__file__).with_name("withheld-types.txt")
SCORED_OPEN_TYPES = 20
FEWEST_MENTIONS, POOL_SIZE = 5, 50
TEXT_STRIDES = {"open-events": 7, "maven-sample": 3}
"""One training document in so many joins dev as text to search, since dev alone has too few types."""
FOREIGN_SHARES = {"open-events": 0.3, "maven-sample": 0}
"""The share of users whose clues are in another language. MAVEN's types go by words more than by meanings."""
EXAMPLE_COUNTS = (0, 0, 0, 0, 1, 2, 3, 5, 5, 5, 10, 20, 100)
TYPE_COUNTS = (1, 3, 8, 20, 20, 30)
OWN_SHIFTS, FOREIGN_SHIFTS = (0, 0, 0, 0, 0.5, 0.9), (0.5, 0.9, 1.3)
"""The Spanish and Chinese models place a word less exactly, at a cosine down to 0.6 from its English translation."""
MEANINGLESS_NAME_SHARE, LONE_NAME_SHARE, BROAD_SHARE = 0.15, 0.15, 0.25
"""A description is read only once, and not in several sentences as a name is. A broad type is a union of several."""
WORDS_A_TYPE, FARTHER_WORDS = 80, 200
"""An episode scores so many of the words that are nearest to its types, and some others."""
HIDDEN, BATCH, STEPS_AN_EPISODE = 24, 512, 5
WEIGHT_DECAY = 0.1
FULL_MENTIONS = 15
"""A type with more mentions than this counts no more in an episode."""
TYPE_NOISE = 0.3
"""There are only a few hundred types, which a network would tell apart by their traits if those were exact."""
BOLDNESS = (1.5, 3.5, 1)
"""A factor on the odds for each kind of `Evidence`. Without it, the networks are too cautious on types of a corpus
that they have not seen, as those of FewFC showed."""


class Episode(NamedTuple):
    """What a network reads of each word and a type near it, and whether the word is a trigger of that type."""

    of_words: np.ndarray
    of_types: np.ndarray
    is_trigger: np.ndarray
    weights: np.ndarray


class Corpus:
    """Clues to draw from for each of some types, and text in which all their triggers are known."""

    def __init__(
        self, detector: Detector, types: list[str], pool: list[Document], text: list[Document], scored: set[str]
    ) -> None:
        """The triggers of the `scored` types are left out, so that they teach nothing even as wrong answers."""
        model, trained = detector.model, detector.model.scheme.types
        syllabus = Syllabus(detector.models, trained, len(trained))
        for document in (*(Document(name, "", (), {TYPE_NAME: name}) for name in types), *pool):
            syllabus.add(document)
        self.space, table = model.type_space, read_clues(model, syllabus.clues()[model.manifest.language])
        table["type"] -= len(trained)
        is_example = table["kind"] == Kind.EXAMPLE
        self.names = [table[~is_example & (table["type"] == number)] for number in range(len(types))]
        examples = np.split(table[is_example], np.flatnonzero(table[is_example]["is_first"])[1:])
        self.examples = [[each for each in examples if each["type"][0] == number] for number in range(len(types))]

        text = list(map(cleaned, text))
        encoded = model.encode([document.text for document in text], lambda _, states, __: np.ones(len(states), bool))
        units, words = Units(encoded.tokenized), encoded.tokenized.words
        self.views, self.events = self.space.read(encoded, units, encoded.candidates.searchsorted(units.first_words))
        self.is_trigger = np.zeros((len(units.rows), len(types)), bool)
        self.is_left_out = np.zeros(len(units.rows), bool)
        for number, document in enumerate(text):
            first, end = words.passage_numbers.searchsorted([number, number + 1])
            for nugget in document.nuggets:
                covered = words_covered(words.offsets[first:end], (nugget.start, nugget.end))
                own = units.of_words(first + np.arange(covered.start, covered.stop))
                self.is_left_out[own] |= nugget.type in scored
                self.is_trigger[own] |= np.array(types) == nugget.type
        centres = normalized([self.views.meaning[own].sum(axis=0) for own in self.is_trigger.T])
        self.relatives = np.argsort(-centres @ centres.T)[:, 1:12].tolist()
        _, firsts, self.spelling_numbers = np.unique(self.views.spelling[:, :8], True, True, axis=0)
        self.distinct_spellings = self.views.spelling[firsts]
        self.mentions = self.is_trigger.sum(axis=0).tolist()

    def _groups(self, rng: random.Random, is_broad: bool) -> list[list[int]]:
        """The corpus's types that make each of one user's. People ask for what is common in their texts."""
        ranked = sorted(range(len(self.names)), key=lambda number: rng.expovariate(self.mentions[number] + 1))
        groups = [[number] for number in ranked[: rng.choice(TYPE_COUNTS[:3] if is_broad else TYPE_COUNTS)]]
        for group in groups if is_broad else ():
            free = sorted(set(self.relatives[group[0]]).difference(*groups))
            group += rng.sample(free, min(len(free), rng.choice((1, 2, 4))))
        return groups

    def _clues(self, rng: random.Random, group: list[int], count: int) -> Table:
        """What an imagined user gives for a type, whose name may mean nothing."""
        is_meaningless = count and rng.random() < MEANINGLESS_NAME_SHARE
        name = rng.choice(self.names) if is_meaningless else self.names[group[0]]
        if rng.random() < LONE_NAME_SHARE:
            name = name[name["key"] == rng.choice(name["key"][name["kind"] == Kind.NAME])]
        pool = [example for number in group for example in self.examples[number]]
        table = np.concatenate([name, *rng.sample(pool, min(count, len(pool)))])
        if is_meaningless and rng.random() < 0.3:  # a code
            table["weight"][: len(name)] = 0
        elif count and rng.random() < MEANINGLESS_NAME_SHARE:  # a name in another language than the examples
            table[: len(name)] = translated(name, name)
        return table

    def episode(self, rng: random.Random, foreign_share: float) -> tuple[Evidence, Episode]:
        count, is_foreign, shift = rng.choice(EXAMPLE_COUNTS), rng.random() < foreign_share, rng.choice(OWN_SHIFTS)
        groups = self._groups(rng, is_broad=count > 0 and rng.random() < BROAD_SHARE)
        tables = [self._clues(rng, group, count) for group in groups]
        table = np.concatenate(tables)
        table["type"] = np.repeat(np.arange(len(groups)), list(map(len, tables)))
        own_shift = (rng.choice(FOREIGN_SHIFTS), 2) if is_foreign else (shift, 1)
        table["meaning"] = shifted(table["meaning"], table["spelling"], *own_shift)
        unfitted = Network(*[np.empty(0)] * 4), Topics(*[np.empty(0)] * 2)
        scorer = Scorer(translated(table, table) if is_foreign else table, self.space, *unfitted)

        spellings = np.unique(table["spelling"][table["is_head"]].astype(np.float32), axis=0)
        nearness = (self.views.meaning @ scorer.meanings.T).max(axis=1) + 0.02 * self.events.clip(max=0)
        nearness += 0.7 * (self.distinct_spellings @ spellings.T).max(axis=1)[self.spelling_numbers] * (not is_foreign)
        ranked = np.argsort(-nearness)
        near, farther = np.split(ranked[~self.is_left_out[ranked]], [200 + WORDS_A_TYPE * len(groups)])
        near = np.append(near, farther[: 10 * FARTHER_WORDS : 10])
        views = Views(*(view[near] for view in self.views))
        views = views._replace(meaning=shifted(views.meaning, views.spelling, shift, 1))
        nearest, of_words, of_types = scorer.features(views, self.events[near])
        is_trigger = np.column_stack([self.is_trigger[near][:, group].any(axis=1) for group in groups])
        is_trigger = np.take_along_axis(is_trigger, nearest, axis=1)
        weights = FULL_MENTIONS / np.bincount(nearest.ravel(), is_trigger.ravel()).clip(FULL_MENTIONS)[nearest]
        evidence = Evidence.FOREIGN if is_foreign else Evidence.EXAMPLES if count else Evidence.NAME
        return evidence, Episode(*map(np.concatenate, (of_words, of_types, is_trigger, weights)))


def shifted(meaning: np.ndarray, spelling: np.ndarray, size: float, direction: int) -> np.ndarray:
    """Move meanings in a direction that is arbitrary, but the same for the same word."""
    return normalized(meaning + size * np.roll(spelling, direction, axis=1))


def thinned(documents: list[Document], types: list[str]) -> Iterator[Document]:
    """Keep enough triggers of each of these types to draw examples from, and no other label."""
    counts: Counter[str] = Counter()
    for document in random.Random(0).sample(documents, len(documents)):
        one_each = {n.type: n for n in document.nuggets if n.type in types and counts[n.type] < POOL_SIZE}
        counts.update(one_each.keys())
        yield replace(document, nuggets=tuple(one_each.values()))


def tuning_corpora(corpora: Path, detector: Detector) -> Iterator[tuple[str, Corpus]]:
    def read(name: str) -> list[Document]:
        return list(eventnugget.read(corpora / f"{name}.jsonl"))

    def counted(documents: list[Document]) -> Counter[str]:
        return Counter(n.type for d in documents for n in d.nuggets if n.type not in detector.manifest.types)

    scored = {name for name, _ in counted(read("open-events/dev")).most_common(SCORED_OPEN_TYPES)}
    scored |= {*counted(read("maven-fewshot/dev")), *WITHHELD.read_text().splitlines()}
    for corpus, stride in TEXT_STRIDES.items():
        pool = read(f"{corpus}/train")
        text = read(f"{corpus}/dev") + pool[::stride]
        del pool[::stride]
        enough = counted(pool) & counted(text)
        if types := sorted(name for name, count in enough.items() if count >= FEWEST_MENTIONS and name not in scored):
            yield corpus, Corpus(detector, types, list(thinned(pool, types)), text, scored)


def fitted_layers(words: Episode, steps: int) -> list[np.ndarray]:
    """One network. A feature that these episodes never vary gets no weight, so a name is judged without examples."""
    torch.manual_seed(0)
    features = np.hstack([words.of_words, words.of_types])
    mean, scale = features.mean(axis=0), (np.ptp(features, axis=0) > 0) / (features.std(axis=0) + 1e-2)
    inputs, targets = (torch.from_numpy(array).float() for array in ((features - mean) * scale, words.is_trigger))
    noise = TYPE_NOISE * (torch.arange(inputs.shape[1]) >= words.of_words.shape[1])
    hidden, output = torch.nn.Linear(inputs.shape[1], HIDDEN), torch.nn.Linear(HIDDEN, 1)
    optimizer = torch.optim.AdamW([*hidden.parameters(), *output.parameters()], 0.01, weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    for batch in np.random.default_rng(0).choice(len(inputs), (steps, BATCH), p=words.weights / words.weights.sum()):
        optimizer.zero_grad()
        logits = output(hidden(inputs[batch] + noise * torch.randn(BATCH, len(noise))).tanh())[:, 0]
        torch.nn.functional.binary_cross_entropy_with_logits(logits, targets[batch]).backward()
        optimizer.step()
        schedule.step()
    weight, bias, last_weight, last_bias = (p.detach().numpy() for p in (*hidden.parameters(), *output.parameters()))
    return [weight.T * scale[:, None], bias - weight @ (mean * scale), last_weight[0], last_bias[0]]


def fitted(episodes: list[tuple[Evidence, Episode]]) -> Network:
    """A kind of evidence that no episode had gets the layers for all episodes."""
    chosen = ([e for own, e in episodes if own == kind] or [e for _, e in episodes] for kind in Evidence)
    joined = (Episode(*map(np.concatenate, zip(*own, strict=True))) for own in chosen)
    layers = (fitted_layers(words, STEPS_AN_EPISODE * len(episodes)) for words in joined)
    weights, biases, last_weights, last_biases = map(np.stack, zip(*layers, strict=True))
    return Network(weights.swapaxes(0, 1), biases, last_weights, last_biases + np.log(BOLDNESS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--model", default="en")
    parser.add_argument("--output", type=Path, default=SCORER_FILE, help="default: the package's own file")
    parser.add_argument("--episodes", type=int, default=300, help="for each corpus")
    given, rng = parser.parse_args(), random.Random(0)
    episodes = [
        corpus.episode(rng, FOREIGN_SHARES[name])
        for name, corpus in tuning_corpora(given.corpora, eventnugget.load(given.model))
        for _ in range(given.episodes)
    ]
    tensors = {name: np.round(tensor.astype(float), 4).tolist() for name, tensor in fitted(episodes)._asdict().items()}
    given.output.write_text(json.dumps(tensors) + "\n")
    print(f"Wrote {given.output}")


if __name__ == "__main__":
    main()
