"""The network of the paper's figure 1."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

TAGS = ("O", "B-EVENT", "I-EVENT")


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
    """Each is (sentences, tokens), padded at the end."""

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
