"""Training and evaluating the trigger module (section 4.1)."""

import logging
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from eventnugget.detectors.bilstm.network import TAGS, Design
from eventnugget.detectors.bilstm.settings import BilstmSettings
from eventnugget.detectors.bilstm.tagger import Tagger
from eventnugget.detectors.bilstm.vectors import WordVectors
from eventnugget.detectors.papers import bio
from eventnugget.detectors.papers.gold import LabelledSentence
from eventnugget.scoring import PRF, Mention
from eventnugget.scoring.matching import greedy_mapping, overlapping_pairs
from eventnugget.system.progress import tracked

log = logging.getLogger(__name__)

_PADDING = -100


class TrainedTagger(NamedTuple):
    tagger: Tagger
    epoch: int
    dev_scores: PRF


def train_tagger(
    train: Sequence[LabelledSentence],
    dev: Sequence[LabelledSentence],
    vectors: WordVectors,
    settings: BilstmSettings,
    *,
    progress: bool = False,
) -> TrainedTagger:
    """The tagger as it was after its best epoch on dev."""
    best, best_files = (-1.0, 0, PRF()), {}
    for epoch, tagger in enumerate(epochs(train, vectors, settings, progress=progress), 1):
        scores = trigger_scores(tagger, dev)
        log.info("Epoch %d of %d: dev trigger F1 %.1f", epoch, settings.epochs, scores.f1 or 0)
        if (scores.f1 or 0) > best[0]:
            best, best_files = (scores.f1 or 0, epoch, scores), tagger.files()
    return TrainedTagger(Tagger.from_files(best_files), *best[1:])


def epochs(
    train: Sequence[LabelledSentence], vectors: WordVectors, settings: BilstmSettings, *, progress: bool = False
) -> Iterator[Tagger]:
    """Train a new tagger, and yield it after each epoch."""
    torch.manual_seed(settings.seed)
    rng, tagger = random.Random(settings.seed), _untrained(train, vectors, settings)
    optimiser = torch.optim.Adam(tagger.network.parameters(), settings.learning_rate, fused=True)
    examples = [(tagger.encode(sentence.tokens), _gold_tags(sentence)) for sentence in train]
    size = settings.batch_sentences
    for epoch in range(1, settings.epochs + 1):
        examples.sort(key=lambda example: len(example[0]) + 3 * rng.random())  # little padding
        batches = [examples[start : start + size] for start in range(0, len(examples), size)]
        rng.shuffle(batches)
        for batch in tracked(batches, f"Epoch {epoch} of {settings.epochs}", len(batches), show=progress):
            logits = tagger.logits([encoded for encoded, _ in batch])
            gold = pad_sequence([tags for _, tags in batch], batch_first=True, padding_value=_PADDING)
            # Summed, or each token in a batch of short sentences would weigh more than others.
            loss = functional.cross_entropy(
                logits.flatten(0, 1), gold.flatten(), ignore_index=_PADDING, reduction="sum"
            )
            (loss / size).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            optimiser.zero_grad()
        yield tagger


def trigger_scores(tagger: Tagger, gold: Sequence[LabelledSentence]) -> PRF:
    """As in the paper's table 3, a double-tagged trigger counts once. Overlap in tokens earns its share."""
    credit, in_system, in_gold = 0.0, 0, 0
    for sentence, found in zip(gold, tagger.triggers([sentence.tokens for sentence in gold]), strict=True):
        wanted = _mentions(event.tokens for event in sentence.events)
        pairs = overlapping_pairs(wanted, _mentions(tokens for tokens, _ in found), exact=False)
        credit += sum(overlap for overlap, _, _ in greedy_mapping(pairs))
        in_system, in_gold = in_system + len(found), in_gold + len(wanted)
    return PRF.from_counts(100 * credit, in_system, in_gold)


def _mentions(triggers: Iterable[range]) -> list[Mention]:
    return [Mention(((tokens.start, tokens.stop),), "EVENT", None) for tokens in dict.fromkeys(triggers)]


def _gold_tags(sentence: LabelledSentence) -> torch.Tensor:
    tags = bio.encode(((event.tokens, "EVENT") for event in sentence.events), len(sentence.tokens))
    return torch.tensor([min(map(TAGS.index, of_token)) for of_token in tags])  # where triggers overlap, B wins


def _untrained(train: Sequence[LabelledSentence], vectors: WordVectors, settings: BilstmSettings) -> Tagger:
    tokens = [token for sentence in train for token in sentence.tokens]
    counts = Counter(token.text for token in tokens)
    design = Design(
        words=sorted(word for word, count in counts.items() if count >= settings.least_word_count),
        tags=sorted({token.tag for token in tokens}),
        relations=sorted({token.relation for token in tokens}),
        word_size=len(vectors.centroid),
        tag_size=settings.tag_size,
        lstm_size=settings.lstm_size,
        shared_directions=settings.shared_directions,
        inputs=list(settings.inputs),
        shortcuts=list(settings.shortcuts),
    )
    tagger = Tagger(design)
    table = tagger.network.words.weight.requires_grad_(False)
    table.normal_(std=float(vectors.table[:10_000].astype(float).std()))
    table[0] = torch.tensor(vectors.centroid)
    for own_row, word in enumerate(design.words, 1):
        if (row := vectors.row(word)) is not None:
            table[own_row] = torch.tensor(vectors.table[row])
    table.requires_grad_(settings.tune_vectors)
    return tagger
