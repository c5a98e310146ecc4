"""How wrong the network is on a batch of examples."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from eventnugget.detectors.transformer.arguments import BEGINS, ENDS, INSIDE, OPEN_TYPE
from eventnugget.detectors.transformer.training.examples import Example
from eventnugget.detectors.transformer.training.network import GATE_LOGIT, ArgumentTagger, Network, Output, TypeSpace

Batch = Sequence[Example]

_GATE_WEIGHT = 0.5
# Each of these has far more to learn than triggers have, and at full weight would take the encoder over.
_ARGUMENT_WEIGHT = 0.25
_TYPE_SPACE_WEIGHT = 0.25
_COSINE_SCALE = 20
_OPEN_ARGUMENT_SHARE = 0.4
"""Of the open events, whose few roles need less practice than their number would give them."""


def summed_loss(network: Network, batch: Batch) -> Tensor:
    device, scheme = network.embeddings.device, network.scheme
    tokens, present, is_word, targets = (torch.from_numpy(array).to(device) for array in _padded(batch, scheme.width))
    has_open_labels = torch.tensor([example.has_open_labels for example in batch], device=device)
    # Both have a column for events of a reported type, and one for events of any type.
    is_event = torch.stack([1 - targets[..., 0], targets[..., scheme.boundary].sum(dim=-1)], dim=-1)
    is_known = torch.stack([is_word, is_word & has_open_labels[:, None]], dim=-1)
    gates = torch.where(is_known, GATE_LOGIT, torch.inf)
    gates[is_event > 0.1] = -torch.inf  # the upper layers learn from triggers that the gate still misses
    gates[:, 0] = -torch.inf
    output = network(tokens, present, gates)

    is_event, is_known, targets = is_event[present], is_known[present], targets[present][output.is_candidate]
    loss = _GATE_WEIGHT * _binary_loss(output.gate_logits, is_event, is_known)
    is_event, is_known = is_event[output.is_candidate], is_known[output.is_candidate]
    log_probabilities = torch.cat([output.logits[:, group].log_softmax(dim=1) for group in scheme.groups], dim=1)
    loss = loss - (targets * log_probabilities * is_known[:, :1]).sum()
    first_rows = list(accumulate((len(example.window.tokens) for example in batch), initial=0))
    if network.arguments:
        loss = loss + _ARGUMENT_WEIGHT * _argument_loss(network.arguments, batch, first_rows, output)
    if space := network.type_space:
        any_event = _binary_loss(space.event_head(output.candidate_states), is_event[:, 1:], is_known[:, 1:])
        loss = loss + _GATE_WEIGHT * any_event + _TYPE_SPACE_WEIGHT * _meaning_loss(space, batch, first_rows, output)
    return loss


def _padded(batch: Batch, columns: int) -> tuple[np.ndarray, ...]:
    shape = (len(batch), max(len(example.window.tokens) for example in batch))
    tokens, present, is_word = np.zeros(shape, np.int64), np.zeros(shape, bool), np.zeros(shape, bool)
    targets = np.zeros((*shape, columns), np.float32)
    targets[..., 0] = 1
    for row, example in enumerate(batch):
        window = example.window
        tokens[row, : len(window.tokens)] = window.tokens
        present[row, : len(window.tokens)] = True
        is_word[row, window.word_tokens] = True
        targets[row, window.word_tokens[example.words]] = example.rows
    is_word[:, 0] = False
    return tokens, present, is_word, targets


def _argument_loss(tagger: ArgumentTagger, batch: Batch, first_rows: list[int], output: Output) -> Tensor | float:
    roles, device = tagger.roles, output.logits.device
    events = [
        (first_row, event)
        for first_row, example in zip(first_rows, batch, strict=False)
        for event in example.events
        if event.type_number != roles.type_numbers[OPEN_TYPE] or torch.rand(()) < _OPEN_ARGUMENT_SHARE
    ]
    if not events:
        return 0.0
    lengths = [len(event.context.tokens) for _, event in events]
    targets = np.zeros((len(events), max(lengths), 3, len(roles.columns)), np.float32)
    weights = np.zeros_like(targets)
    for number, (_, (context, _, type_number, arguments)) in enumerate(events):
        weights[number, context.word_tokens, INSIDE] = roles.allowed[type_number]
        for column, first, last in arguments:
            inside = context.word_tokens[first : last + 1]
            targets[number, inside, INSIDE, column] = weights[number, inside, :, column] = 1
            targets[number, inside[0], BEGINS, column] = targets[number, inside[-1], ENDS, column] = 1

    def tensor(values: object) -> Tensor:
        return torch.as_tensor(values, device=device)

    def present(counts: Sequence[int]) -> Tensor:
        return tensor(np.arange(max(counts)) < np.array(counts)[:, None])

    # A sentence with several events is read once. Its first word tells it from the others.
    keys = [first_row + int(event.context.tokens[1]) for first_row, event in events]
    sentences = {key: first_row + event.context.tokens for key, (first_row, event) in zip(keys, events, strict=True)}
    sizes = list(map(len, sentences.values()))
    read = tagger.read(
        output.token_states.index_select(0, tensor(np.concatenate([*sentences.values()]))), present(sizes)
    )
    read_of = dict(zip(sentences, torch.split(read, sizes), strict=True))
    logits = tagger(
        torch.cat([read_of[key] for key in keys]),
        present(lengths),
        _states_of([first_row + event.trigger for first_row, event in events], output),
        tensor(np.concatenate([event.context.distances(np.array([event.trigger]))[:, 0] for _, event in events])),
        tensor([event.type_number for _, event in events]),
    )
    return _binary_loss(logits, tensor(targets), tensor(weights))


def _meaning_loss(space: TypeSpace, batch: Batch, first_rows: list[int], output: Output) -> Tensor | float:
    typed = [(first + token, n) for first, e in zip(first_rows, batch, strict=False) for token, n in e.typed_tokens]
    if not typed:
        return 0.0
    cosines = space(_states_of([row for row, _ in typed], output))
    types = torch.tensor([number for _, number in typed], device=cosines.device)
    # Beating the other names is not enough: a trigger must lie near its own, or new names would mean nothing.
    distance: Tensor = (1 - cosines.gather(1, types[:, None])).sum()
    return functional.cross_entropy(_COSINE_SCALE * cosines, types, reduction="sum") + distance


def _states_of(token_rows: list[int], output: Output) -> Tensor:
    """The last states of these tokens, all of which are candidates."""
    return output.candidate_states.index_select(0, output.is_candidate.cumsum(dim=0)[token_rows] - 1)


def _binary_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, targets, weights.float(), reduction="sum")
