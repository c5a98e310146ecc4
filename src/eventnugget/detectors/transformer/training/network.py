"""The network in PyTorch. `export.py` writes the same computation as ONNX.

Few words are triggers, and the lower layers are enough to rule out most of the others. So a gate above
the lower layers picks candidates, and the upper layers update those alone. They attend to what the lower layers
made of every token, so a candidate's result does not depend on which others passed the gate.
Arguments are read from the lower layers' states too, and only in the sentences that have an event.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from eventnugget.detectors.transformer.arguments import INSIDE, RoleScheme
from eventnugget.detectors.transformer.settings import TransformerSettings
from eventnugget.detectors.transformer.training.bases import Base, below
from eventnugget.detectors.transformer.training.labels import Labels
from eventnugget.detectors.transformer.training.layers import (
    BertLayer,
    Packing,
    RotaryLayer,
    Weights,
    norm,
    optional_norm,
)
from eventnugget.detectors.transformer.windows import FARTHEST

GATE_LOGIT = math.log(0.01 / 0.99)
_PRIOR_LOGIT = math.log(0.04 / 0.96)
"""About one word in 25 is a trigger, or lies in an argument with a given role."""
_NARROWEST_LSTM, _WIDEST_LSTM = 24, 160
_LSTM_LAYERS = 2
_IDENTITY_WIDTH = 128
_DISTANCE_BUCKETS = 15


class Output(NamedTuple):
    """The first three have a row for each token that is present, and the others for each candidate."""

    token_states: Tensor
    gate_logits: Tensor
    """Of being an event of a reported type, and of any type."""
    is_candidate: Tensor
    candidate_states: Tensor
    logits: Tensor


class Network(nn.Module):
    embeddings: Tensor
    membership: Tensor

    def __init__(
        self,
        base: Base,
        labels: Labels,
        settings: TransformerSettings,
        meanings: Tensor | None,
        *,
        has_pairs: bool = False,
    ) -> None:
        """`settings` must be `suited_to` the base. `meanings` is as `TypeSpace` takes it."""
        super().__init__()
        weights, scheme = base.weights, labels.triggers
        self.scheme, self.width = scheme, weights["embeddings"].shape[1]
        # Frozen token vectors keep words that training never saw close to their trained neighbours.
        self.register_buffer("embeddings", weights["embeddings"], persistent=False)
        has_positions = "positions" in weights
        self.positions = nn.Parameter(weights["positions"][: settings.window].clone()) if has_positions else None
        self.embedding_norm = norm(weights, "embedding_norm", base.epsilon)
        self.last_norm = optional_norm(weights, "last_norm", base.epsilon)
        self.dropout = nn.Dropout(settings.dropout)

        layers = _layers(base, base.layers, settings)
        self.lower, self.upper = layers[: settings.full_layers], layers[settings.full_layers :]
        if settings.frozen_layers:
            for frozen in (self.positions, self.embedding_norm, layers[: settings.frozen_layers]):
                if frozen is not None:
                    frozen.requires_grad_(False)

        self.gate_head = nn.Linear(self.width, 2)
        self.label_head = nn.Linear(self.width, scheme.width)
        # A set of types also draws on weights for each type in it, so a rare double tag is not learnt alone.
        self.type_head = nn.Linear(self.width, len(scheme.types), bias=False)
        membership = torch.zeros(scheme.width, len(scheme.types))
        membership[scheme.tags] = torch.from_numpy(scheme.membership)
        self.register_buffer("membership", membership)
        with torch.no_grad():
            for head in (self.gate_head, self.label_head, self.type_head):
                for parameter in head.parameters():
                    parameter.mul_(0.1)
            self.gate_head.bias.fill_(_PRIOR_LOGIT)
            self.label_head.bias[0] = math.log(len(scheme.type_sets))
            self._inherit_heads(base)
        self.arguments = ArgumentTagger(base, labels.roles, settings) if labels.roles else None
        self.type_space = None if meanings is None else TypeSpace(base, meanings, labels.type_names)
        self.pairs = PairScorer(self.width) if has_pairs else None

    def _inherit_heads(self, base: Base) -> None:
        """Keep what a model of our own knows of the labels that this corpus has too."""
        if base.scheme is None:
            return
        known = base.scheme.column_names()[: len(base.weights["label_head.bias"])]
        inherited = {name: column for column, name in enumerate(known)}
        shares_types = not set(base.scheme.type_sets).isdisjoint(self.scheme.type_sets)
        for kind in ("weight", "bias"):
            for column, name in enumerate(self.scheme.column_names()):
                if name in inherited and (column or shares_types):  # with other types, "no event" means something else
                    self.label_head.get_parameter(kind)[column] = base.weights[f"label_head.{kind}"][inherited[name]]
            if shares_types:
                self.gate_head.get_parameter(kind).copy_(base.weights[f"gate_head.{kind}"])

    def label_weight(self) -> Tensor:
        weight: Tensor = self.label_head.weight + self.membership @ self.type_head.weight
        return weight

    def forward(self, tokens: Tensor, present: Tensor, gates: Tensor) -> Output:
        """A token becomes a candidate if one of its two gate logits is above its value in `gates`."""
        every = Packing(present)
        positions = 0 if self.positions is None else self.positions.index_select(0, every.positions)
        states = self.dropout(self.embedding_norm(self.embeddings[tokens[present]] + positions))
        for layer in self.lower:
            states = layer(states, every, states, every)
        token_states, gate_logits = states, self.gate_head(self.last_norm(states))
        is_candidate = (gate_logits > gates[present]).any(dim=1)
        chosen, rows = Packing(every.padded(is_candidate)), is_candidate.nonzero()[:, 0]
        own = states.index_select(0, rows)
        for layer in self.upper:
            own = layer(states, every, own, chosen)
        own = self.last_norm(own)
        logits = functional.linear(self.dropout(own), self.label_weight(), self.label_head.bias)
        return Output(token_states, gate_logits, is_candidate, own, logits)


class ArgumentTagger(nn.Module):
    """Finds the arguments of the events in a sentence.

    Its layers, which start as copies of those above the gate, read the sentence once. A small BiLSTM then reads
    their states again for each event, with the trigger and its type marked on every token.
    """

    def __init__(self, base: Base, roles: RoleScheme, settings: TransformerSettings) -> None:
        super().__init__()
        self.roles, width, count = roles, base.weights["embeddings"].shape[1], settings.argument_layers or 0
        hidden = min(max(width // 6, _NARROWEST_LSTM), _WIDEST_LSTM)
        hidden = base.weights["arguments.types"].shape[1] // 2 if base.roles else hidden
        first = min(settings.full_layers or 0, len(base.layers) - count)
        sources = [*base.argument_layers, *base.layers[first + len(base.argument_layers) :]]
        self.layers = _layers(base, sources[:count], settings)
        self.last_norm = optional_norm(base.weights, "last_norm", base.epsilon)
        # At first the network is told only which token is the trigger, and on which side each other one lies.
        sides = torch.randn(3, 2 * hidden) * torch.tensor([[0.1], [0.3], [0.1]])
        self.distances = nn.Parameter(sides[torch.arange(-FARTHEST, FARTHEST + 1).sign() + 1])
        self.types = nn.Parameter(0.03 * torch.randn(len(roles.roles), 2 * hidden))
        # The subject of "sold" gives the goods and receives the money, so each type reads the states its own way.
        self.type_gains = nn.Parameter(torch.ones(len(roles.roles), 2 * hidden))
        self.token_proj, self.trigger_proj = nn.Linear(width, 2 * hidden), nn.Linear(width, 2 * hidden)
        self.dropout = nn.Dropout(settings.dropout)
        self.rightwards, self.leftwards = (
            nn.ModuleList(nn.LSTM(2 * hidden, hidden, batch_first=True) for _ in range(_LSTM_LAYERS)) for _ in range(2)
        )
        self.role_head = nn.Linear(2 * hidden, 3 * len(roles.columns))
        with torch.no_grad():
            self.trigger_proj.weight.mul_(0.1)
            self.role_head.bias.view(3, -1)[INSIDE] = _PRIOR_LOGIT
            if base.roles:
                self._inherit(below("arguments.", base.weights), base.roles)

    def _inherit(self, weights: Weights, old: RoleScheme) -> None:
        """Keep what a model of our own knows of arguments, and of the types and roles that this corpus has too."""
        for name, parameter in self.named_parameters():
            if name not in weights:
                continue
            if name in ("types", "type_gains"):
                for type_name in old.roles.keys() & self.roles.roles.keys():
                    parameter[self.roles.type_numbers[type_name]] = weights[name][old.type_numbers[type_name]]
            elif name.startswith("role_head."):
                own, known = (torch.unflatten(each, 0, (3, -1)) for each in (parameter, weights[name]))
                for role in set(old.columns) & set(self.roles.columns):  # a role's columns stand side by side
                    count = min(old.columns.count(role), self.roles.columns.count(role))
                    first, old_first = self.roles.columns.index(role), old.columns.index(role)
                    own[:, first : first + count] = known[:, old_first : old_first + count]
            elif not name.startswith("layers."):
                parameter.copy_(weights[name])

    def read(self, states: Tensor, present: Tensor) -> Tensor:
        """What all events of a sentence share. It takes and gives a row for each token that is present."""
        every = Packing(present)
        for layer in self.layers:
            states = layer(states, every, states, every)
        projected: Tensor = self.token_proj(self.dropout(self.last_norm(states)))
        return projected

    def forward(
        self, read: Tensor, present: Tensor, trigger_states: Tensor, distances: Tensor, types: Tensor
    ) -> Tensor:
        """Give logits of the shape (rows, 3, columns). Like `read`, they have a row for each token of each event."""
        every = Packing(present)
        marks = self.trigger_proj(trigger_states) + self.types.index_select(0, types)
        states = read + self.distances.index_select(0, distances) + marks.index_select(0, every.sequences)
        # Reversing each sentence within its own length leaves the padding last, where it affects nothing.
        mirror = torch.arange(len(states), device=states.device) - 2 * every.positions
        mirror += present.sum(dim=1)[every.sequences] - 1
        for rightwards, leftwards in zip(self.rightwards, self.leftwards, strict=True):
            with torch.autocast(states.device.type, enabled=False):  # in half precision, its gradients would vanish
                ahead = every.packed(rightwards(every.padded(states))[0])
                back = every.packed(leftwards(every.padded(states.index_select(0, mirror)))[0])
            states = states + torch.cat([ahead, back.index_select(0, mirror)], dim=1)
        gains = self.type_gains.index_select(0, types).index_select(0, every.sequences)
        return torch.unflatten(self.role_head(self.dropout(states) * gains), -1, (3, -1))


class TypeSpace(nn.Module):
    """Says whether a candidate is an event of any type, and puts it near the meaning of its type's name."""

    type_vectors: Tensor
    meanings: Tensor

    def __init__(self, base: Base, meanings: Tensor, type_names: list[str]) -> None:
        """`meanings` has a sentence encoder's vector for each type's name.

        After those may come vectors for other phrases, the last of which are the tokens of the vocabulary.
        """
        super().__init__()
        self.type_names, type_count = type_names, len(type_names)
        width = base.weights["embeddings"].shape[1]
        self.event_head, self.meaning_proj = nn.Linear(width, 1), nn.Linear(width, meanings.shape[1])
        self.early_proj = nn.Linear(width, meanings.shape[1])
        """Guesses the meaning from the state at the gate, so that taught types open it for few words."""
        # All names have much in common. What is left without that tells them apart.
        meanings = functional.normalize(meanings - meanings[:type_count].mean(dim=0))
        self.register_buffer("type_vectors", meanings[:type_count].clone())
        self.register_buffer("meanings", meanings, persistent=False)
        self.early_proj.weight.data.zero_()
        for name, parameter in self.named_parameters():
            if (known := base.weights.get(f"type_space.{name}")) is not None and known.shape == parameter.shape:
                parameter.data.copy_(known)

    def forward(self, candidate_states: Tensor) -> Tensor:
        """The meaning of each candidate, at length 1."""
        return functional.normalize(self.meaning_proj(candidate_states).float())


class PairScorer(nn.Module):
    """Says whether two triggers are one happening. Training it makes the encoder keep what tells happenings apart."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.identity_proj = nn.Linear(width, _IDENTITY_WIDTH)
        self.pair_proj = nn.Linear(4 * _IDENTITY_WIDTH, _IDENTITY_WIDTH)
        self.distances = nn.Parameter(torch.zeros(_DISTANCE_BUCKETS, _IDENTITY_WIDTH))
        self.link_head = nn.Linear(_IDENTITY_WIDTH, 1)

    def forward(self, earlier: Tensor, later: Tensor, distances: Tensor) -> Tensor:
        """One logit for each pair of last states, whose triggers start `distances` characters apart."""
        a, b = self.identity_proj(earlier), self.identity_proj(later)
        buckets = (distances + 1).log2().long().clamp(max=_DISTANCE_BUCKETS - 1)
        hidden = self.pair_proj(torch.cat([a, b, a * b, (a - b).abs()], dim=1))
        logits: Tensor = self.link_head((hidden + self.distances.index_select(0, buckets)).relu())
        return logits[:, 0]


def _layers(base: Base, sources: Sequence[Weights], settings: TransformerSettings) -> nn.ModuleList:
    kind = BertLayer if "positions" in base.weights else RotaryLayer
    shared = base.head_width, base.epsilon, settings.dropout, settings.activation or base.activation
    return nn.ModuleList(kind(weights, *shared) for weights in sources)
