"""The trigger module (section 4.1): the network of the paper's figure 1, its vocabularies, and its training."""

import json
import logging
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple, Self

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from eventnugget.detectors.bilstm.settings import BilstmSettings
from eventnugget.detectors.bilstm.vectors import WordVectors
from eventnugget.detectors.manifest import Files
from eventnugget.detectors.papers import bio
from eventnugget.detectors.papers.gold import LabelledSentence
from eventnugget.detectors.papers.parsing import Sentence
from eventnugget.scoring import PRF
from eventnugget.scoring.matching import Overlaps, Spans
from eventnugget.system.progress import tracked
from eventnugget.text.markup import PLACEHOLDERS

log = logging.getLogger(__name__)

TAGS = ("O", "B-EVENT", "I-EVENT")
_TOKENS_AT_ONCE = 2048
_PADDING = -100


@dataclass(frozen=True, kw_only=True)
class Design:
    """All that it takes to build a network again. Row 0 of each embedding table is UNKNOWN."""

    words: list[str]
    tags: list[str]
    relations: list[str]
    word_size: int
    tag_size: int
    lstm_size: int
    shared_directions: bool
    inputs: list[str]
    shortcuts: list[str]


class Batch(NamedTuple):
    """Each tensor has a row for each sentence and a column for each token, and is padded at the end."""

    words: Tensor
    tags: Tensor
    relations: Tensor
    heads: Tensor
    present: Tensor


class Network(nn.Module):
    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design = design
        self.words = nn.Embedding(1 + len(design.words), design.word_size)
        self.tags = nn.Embedding(1 + len(design.tags), design.tag_size)
        self.relations = nn.Embedding(1 + len(design.relations), design.tag_size)
        for table in (self.tags, self.relations):
            nn.init.normal_(table.weight, std=0.1)
        sizes = {"word": design.word_size, "dt": design.word_size, "pos": design.tag_size, "dep": design.tag_size}
        input_size, shortcut_size = (sum(map(sizes.__getitem__, names)) for names in (design.inputs, design.shortcuts))
        self.lstms = nn.ModuleList(
            nn.LSTM(input_size, design.lstm_size, batch_first=True) for _ in range(1 if design.shared_directions else 2)
        )
        self.output = nn.Linear(2 * design.lstm_size + shortcut_size, len(TAGS))

    def forward(self, batch: Batch) -> Tensor:
        """The logits of each token's tag."""
        embedded = self.embed(batch)
        inputs = torch.cat([embedded[name] for name in self.design.inputs], dim=-1)
        # Reversing each sentence within its own length leaves the padding last, where it affects nothing.
        positions = torch.arange(inputs.shape[1])
        mirror = torch.where(batch.present, batch.present.sum(dim=1, keepdim=True) - 1 - positions, positions)
        rows = torch.arange(len(inputs))[:, None]
        rightwards, _ = self.lstms[0](inputs)
        leftwards, _ = self.lstms[-1](inputs[rows, mirror])
        shortcuts = (embedded[name] for name in self.design.shortcuts)
        logits: Tensor = self.output(torch.cat([rightwards, leftwards[rows, mirror], *shortcuts], dim=-1))
        return logits

    def embed(self, batch: Batch) -> dict[str, Tensor]:
        is_dependent = batch.present & (batch.heads != torch.arange(batch.heads.shape[1]))

        def sum_over_dependents(values: Tensor) -> Tensor:
            heads = batch.heads[..., None].expand_as(values)
            return torch.zeros_like(values).scatter_add(1, heads, values * is_dependent[..., None])

        words = self.words(batch.words)
        makers: dict[str, Callable[[], Tensor]] = {
            "word": lambda: words,
            "pos": lambda: self.tags(batch.tags),
            "dep": lambda: sum_over_dependents(self.relations(batch.relations)),
            "dt": lambda: words + sum_over_dependents(words),
        }
        return {name: make() for name, make in makers.items() if name in self.design.inputs + self.design.shortcuts}


class Tagger:
    def __init__(self, design: Design) -> None:
        self.network = Network(design)
        self._word_rows, self._tag_rows, self._relation_rows = (
            {name: row for row, name in enumerate(names, 1)} for names in (design.words, design.tags, design.relations)
        )

    def encode(self, sentence: Sentence) -> Tensor:
        """A row for each token, with a column for each field of a `Batch`."""
        words, tags, relations = self._word_rows, self._tag_rows, self._relation_rows
        return torch.tensor(
            [(words.get(t.text, 0), tags.get(t.tag, 0), relations.get(t.relation, 0), t.head, 1) for t in sentence]
        )

    def logits(self, encoded: list[Tensor]) -> Tensor:
        words, tags, relations, heads, present = pad_sequence(encoded, batch_first=True).unbind(dim=-1)
        logits: Tensor = self.network(Batch(words, tags, relations, heads, present.bool()))
        return logits

    def triggers(self, sentences: Sequence[Sentence]) -> list[list[tuple[range, float]]]:
        """The triggers of each sentence, with the mean probability that their tokens are in a trigger."""
        found: list[list[tuple[range, float]]] = [[] for _ in sentences]
        for numbers in _batches(sentences):
            with torch.inference_mode():
                batch = self.logits([self.encode(sentences[number]) for number in numbers]).softmax(dim=-1).numpy()
            for number, probabilities in zip(numbers, batch, strict=True):
                best = zip(sentences[number], probabilities.argmax(axis=1), strict=False)
                tags = [bio.OUTSIDE if token.text in PLACEHOLDERS.values() else TAGS[tag] for token, tag in best]
                found[number] = [(tokens, 1 - float(probabilities[tokens, 0].mean())) for tokens, _ in bio.decode(tags)]
        return found

    def files(self) -> dict[str, bytes]:
        return {
            "triggers.json": json.dumps(asdict(self.network.design)).encode(),
            "triggers.safetensors": safetensors.torch.save(self.network.state_dict()),
        }

    @classmethod
    def from_files(cls, files: Files) -> Self:
        tagger = cls(Design(**json.loads(files["triggers.json"])))
        tagger.network.load_state_dict(safetensors.torch.load(files["triggers.safetensors"]))
        return tagger


def _batches(sentences: Sequence[Sentence]) -> Iterator[list[int]]:
    batch: list[int] = []
    for number in sorted(range(len(sentences)), key=lambda number: len(sentences[number])):
        if batch and (len(batch) + 1) * len(sentences[number]) > _TOKENS_AT_ONCE:
            yield batch
            batch = []
        batch.append(number)
    if batch:
        yield batch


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
    """Train a tagger, and return it as it was after its best epoch on dev."""
    best, best_files = (-1.0, 0, PRF()), {}
    for epoch, tagger in enumerate(train_epochs(train, vectors, settings, progress=progress), 1):
        scores = trigger_scores(tagger, dev)
        log.info("Epoch %d of %d: dev trigger F1 %.1f", epoch, settings.epochs, scores.f1 or 0)
        if (scores.f1 or 0) > best[0]:
            best, best_files = (scores.f1 or 0, epoch, scores), tagger.files()
    return TrainedTagger(Tagger.from_files(best_files), *best[1:])


def train_epochs(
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
    """Score as the paper's table 3 does: a double-tagged trigger counts once, and overlap in tokens earns a share."""
    credit, in_system, in_gold = 0.0, 0, 0
    for sentence, found in zip(gold, tagger.triggers([sentence.tokens for sentence in gold]), strict=True):
        wanted, spans = _spans(event.tokens for event in sentence.events), _spans(tokens for tokens, _ in found)
        overlaps = Overlaps(wanted, spans, exact=False, document="dev")
        credit += sum(overlap for overlap, _, _ in overlaps.mapping([None] * len(wanted), [[None]] * len(spans)))
        in_system, in_gold = in_system + len(found), in_gold + len(wanted)
    return PRF.from_counts(100 * credit, in_system, in_gold)


def _spans(triggers: Iterable[range]) -> list[Spans]:
    return [((tokens.start, tokens.stop),) for tokens in dict.fromkeys(triggers)]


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
