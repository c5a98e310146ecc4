"""Asking a trained network for all that it knows of some passages. It runs in PyTorch, and on a GPU if there is one."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from eventnugget.detectors.transformer.arguments import BEGINS, ENDS, INSIDE, OPEN_TYPE
from eventnugget.detectors.transformer.packing import ranges
from eventnugget.detectors.transformer.training.batches import Reading
from eventnugget.detectors.transformer.training.examples import LINK as TOKEN_LINK
from eventnugget.detectors.transformer.training.examples import Layout
from eventnugget.detectors.transformer.training.fitting import fast_arithmetic
from eventnugget.detectors.transformer.training.gold import mention_pairs
from eventnugget.detectors.transformer.training.loss import COSINE_SCALE
from eventnugget.detectors.transformer.training.network import GATE_LOGIT, Network
from eventnugget.detectors.transformer.training.targets import ARGUMENT, EVENT, LINK, MEANING, Targets
from eventnugget.detectors.transformer.windows import WindowCutter

_CHARACTERS_AT_ONCE = 80_000
_LEAST_EVENT, _LEAST_MEANING, _LEAST_ARGUMENT = 0.02, 0.1, 0.08
"""Less likely things are not stored."""
_LIKELY = 0.4
_MEANINGS = 3


def taught(
    network: Network, cutter: WindowCutter, passages: Sequence[str], *, triggers_only: bool
) -> dict[str, Targets]:
    network.eval()
    ordered, targets = sorted(passages, key=len), {}
    numbers = np.cumsum(list(map(len, ordered))) // _CHARACTERS_AT_ONCE
    for batch in np.split(np.array(ordered, object), np.flatnonzero(np.diff(numbers)) + 1):
        layouts = {passage: Layout(tokenized) for passage in batch if len((tokenized := cutter.cut(passage)).lengths)}
        with torch.no_grad(), fast_arithmetic(network.embeddings.device):
            read = _Batch(network, list(layouts.values()))
            targets.update(zip(layouts, read.triggers() if triggers_only else read.targets(), strict=True))
    return targets


class _Batch:
    """Passages laid end to end. `rows`, `types` and `weights` have an entry for each of the `candidates`."""

    def __init__(self, network: Network, layouts: list[Layout]) -> None:
        self.network, self.layouts, scheme = network, layouts, network.scheme
        self.shifts = np.cumsum([0, *(len(layout.tokens) for layout in layouts)])
        tokens, lengths, self.starts_word = (
            np.concatenate([getattr(layout, name) for layout in layouts])
            for name in ("tokens", "lengths", "starts_word")
        )
        gates = np.where(self.starts_word, GATE_LOGIT, np.inf)[:, None].repeat(2, axis=1)
        self.reading = Reading(network, tokens, lengths, gates)
        output, space = self.reading.output, network.type_space
        rows = torch.cat([output.logits[:, group].float().softmax(dim=1) for group in scheme.groups], dim=1)
        any_event = space.event_head(output.candidate_states).float().sigmoid().maximum(1 - rows[:, :1])
        rows[:, scheme.tags.stop :] *= any_event
        meanings = (COSINE_SCALE * space(output.candidate_states) @ space.type_vectors.T).float().softmax(dim=1)
        is_kept = any_event[:, 0] >= _LEAST_EVENT
        self.candidates = output.is_candidate.nonzero()[is_kept, 0].cpu().numpy()
        self.rows, self.weights, self.types = (
            each[is_kept].cpu().numpy() for each in (rows, *meanings.topk(_MEANINGS))
        )

    def triggers(self) -> Iterator[Targets]:
        return map(self._triggers, self.layouts, self.shifts)

    def targets(self) -> Iterator[Targets]:
        triggers, events, links = zip(*map(self._events, self.triggers(), self.layouts, self.shifts), strict=True)
        arguments, probabilities = self._arguments(np.concatenate(events)), self._links(np.concatenate(links))
        first_event = first_link = 0
        for layout, shift, own in zip(self.layouts, self.shifts, triggers, strict=False):
            span = slice(*np.searchsorted(arguments["event"], [first_event, first_event + len(own.events)]))
            found = arguments[span].copy()
            found["event"] -= first_event
            found["word"] -= shift
            own.links["probability"] = probabilities[first_link : first_link + len(own.links)]
            first_event, first_link = first_event + len(own.events), first_link + len(own.links)
            yield own._replace(arguments=_by_word(found, layout))

    def _triggers(self, layout: Layout, shift: int) -> Targets:
        scheme = self.network.scheme
        tokens = np.where(layout.word_tokens >= 0, layout.word_tokens + shift, -1)
        words = np.flatnonzero(np.isin(tokens, self.candidates))
        own, starts = np.searchsorted(self.candidates, tokens[words]), layout.word_starts[words].astype(np.int32)
        rows = self.rows[own]
        any_event = rows[:, scheme.boundary].sum(axis=1)
        shared = np.flatnonzero(np.diff(own) == 0)
        scheme.join_within_tokens(rows, shared)
        rows[shared + 1, scheme.boundary] *= any_event[shared + 1, None]
        rows[shared, scheme.ending] *= any_event[shared, None]

        is_meant = (self.weights[own] >= _LEAST_MEANING) & (any_event >= _LIKELY)[:, None]
        meanings = np.empty(is_meant.sum(), MEANING)
        meanings["word"], meanings["type"] = starts[is_meant.nonzero()[0]], self.types[own][is_meant]
        meanings["weight"] = self.weights[own][is_meant]
        return Targets(starts, rows, meanings)

    def _events(self, triggers: Targets, layout: Layout, shift: int) -> tuple[Targets, np.ndarray, np.ndarray]:
        """A passage's targets without arguments, and what to ask the network about its events and their pairs."""
        scheme, roles, (starts, rows, meanings, *_) = self.network.scheme, self.network.arguments.roles, triggers
        likeliest = dict(meanings[["word", "type"]][::-1].tolist())
        mentions = []  # each with its type as the argument tagger knows it, and as its pairs are chosen
        for at in np.flatnonzero(rows[:, scheme.boundary.start] >= _LIKELY):
            if 1 - rows[at, 0] >= _LIKELY:
                names = scheme.type_sets[rows[at, 1 : scheme.tags.stop].argmax()]
                mentions += [(at, roles.type_numbers[name], name) for name in names if name in roles.type_numbers]
            else:
                mentions.append((at, roles.type_numbers[OPEN_TYPE], str(likeliest.get(starts[at]))))
        events = np.array([(starts[at], number) for at, number, _ in mentions], EVENT)
        links = np.array([(*pair, 0) for pair in mention_pairs((starts[at], name) for at, _, name in mentions)], LINK)

        asked = layout.events(layout.words_at(events["word"]), events["type"], whole_window=roles.whole_window)
        for field in ("token", "start", "end"):
            asked[field] += shift
        pairs = np.zeros(len(links), TOKEN_LINK)
        pairs["token"], pairs["later"] = (layout.tokens_at(links[end]) + shift for end in ("earlier", "later"))
        pairs["distance"] = links["later"] - links["earlier"]
        return Targets(starts, rows, meanings, events, links=links), asked, pairs

    def _arguments(self, events: np.ndarray) -> np.ndarray:
        """With a token in the place of each word."""
        if not len(events):
            return np.empty(0, ARGUMENT)
        logits, owners, tokens = self.reading.role_logits(events)
        probabilities, tensor = logits.sigmoid(), self.reading.tensor
        allowed = self.network.arguments.roles.allowed[events["type"][owners]] & self.starts_word[tokens, None]
        rows, columns = (tensor(allowed) & (probabilities[:, INSIDE] >= _LEAST_ARGUMENT)).nonzero(as_tuple=True)
        values, rows = probabilities[rows, :, columns].cpu().numpy(), rows.cpu().numpy()
        found = np.empty(len(rows), ARGUMENT)
        found["event"], found["word"], found["column"] = owners[rows], tokens[rows], columns.cpu().numpy()
        found["inside"], found["begins"], found["ends"] = values[:, INSIDE], values[:, BEGINS], values[:, ENDS]
        return found

    def _links(self, pairs: np.ndarray) -> np.ndarray:
        return self.reading.link_logits(pairs).sigmoid().cpu().numpy()


def _by_word(found: np.ndarray, layout: Layout) -> np.ndarray:
    """A token may hold several words. An argument can then begin only at the first, and end only at the last."""
    firsts, afters = layout.words_of(found["word"])
    counts = afters - firsts
    found = found.repeat(counts)
    words = ranges(firsts, counts)
    found["word"] = layout.word_starts[words]
    found["begins"] *= words == firsts.repeat(counts)
    found["ends"] *= words == afters.repeat(counts) - 1
    return found
