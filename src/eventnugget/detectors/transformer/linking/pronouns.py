"""What a pronoun stands for: every short run of the words before it is scored, and so is having no referent."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eventnugget.detectors.transformer.linking.layers import Layers, Tensor
from eventnugget.detectors.transformer.linking.words import Floats, Integers, Lexicon, Words, columns
from eventnugget.document import Argument, Nugget, Referent

# The characters that are read on each side of a pronoun, and the words among them that may be in its referent.
_BEFORE, _AFTER = 650, 40
_CANDIDATE_WORDS = 112
_NUGGETS_NEAR = 32
_NEAR = np.array([-2, -1, 1, 2])
_NAME_RARITY = 0.3
_HIDDEN = 32


class Candidates(NamedTuple):
    """What the network reads about some pronouns, and about the words before each, in order."""

    pronouns: Tensor
    """The vectors of each pronoun and of the words on either side."""
    pronoun_features: Tensor
    pronoun_roles: Tensor
    owners: Tensor
    """For each word, the pronoun that it comes before."""
    vectors: Tensor
    features: Tensor
    roles: Tensor
    near: Tensor
    """For each word, the two words on either side."""
    runs: Tensor
    """For each word, the last word of the runs of one, two, ... words that it starts, or -1."""


class Search(NamedTuple):
    """The words among which one pronoun's referent is sought."""

    candidates: Candidates
    starts: Integers
    ends: Integers
    ids: Integers


@dataclass(frozen=True)
class Pronouns:
    lexicon: Lexicon
    roles: dict[str, int]
    longest: int
    """The most words in a referent."""

    def resolve(self, layers: Layers, text: str, search: Search) -> tuple[Referent, float]:
        """The likeliest referent, and the probability that it or another mention of its name is right."""
        logits, nothing = self.network(layers, search.candidates)
        runs = search.candidates.runs
        logits = np.concatenate([logits.reshape(len(logits), -1), nothing], axis=1)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        probabilities = (odds / odds.sum(axis=1, keepdims=True)).mean(axis=0)[:-1].reshape(runs.shape)
        # The mentions of a name, long or short, mostly end in one word, so they pool their probability.
        names = search.ids[runs]
        pooled = np.bincount(names.ravel(), probabilities.ravel())
        first, length = np.unravel_index((probabilities * (names == pooled.argmax())).argmax(), runs.shape)
        start, end = int(search.starts[first]), int(search.ends[first + length])
        return Referent(start, end, text[start:end]), float(pooled.max())

    def search(self, text: str, nuggets: Sequence[Nugget], pronoun: Argument) -> Search | None:
        """Describe the words before a pronoun, if there are any. `nuggets` are the document's, in order."""
        words = Words(self.lexicon, text, pronoun.start - _BEFORE, pronoun.end + _AFTER)
        at = int(words.first_of(pronoun.start))
        if not 0 < at < words.count:
            return None
        before = slice(max(at - _CANDIDATE_WORDS, 0), at)
        roles, marks = self._arguments_among(words, nuggets, pronoun)
        features, summary = _salience(words, before, marks[:, 1])

        own, sentence = np.arange(at - before.start), words.sentence[before]
        runs = own[:, None] + np.arange(self.longest)
        runs[runs >= sentence.searchsorted(sentence, side="right")[:, None]] = -1
        near = own[:, None] + _NEAR
        near[(near < 0) | (near >= len(own))] = -1
        candidates = Candidates(
            words.vectors[[at, at - 1, at + 1]].reshape(1, -1),
            summary[None],
            np.array([self.roles.get(pronoun.role, 0)]),
            np.zeros_like(own),
            words.vectors[before],
            np.concatenate([features, words.traits[before], marks[before]], axis=1),
            roles[before],
            near,
            runs,
        )
        return Search(candidates, words.starts[before], words.ends[before], words.first_use[before])

    def _arguments_among(self, words: Words, nuggets: Sequence[Nugget], pronoun: Argument) -> tuple[Integers, Floats]:
        """Each word's role, and whether it is a trigger, or is in, starts or ends an argument, and of which event."""
        roles, marks = np.zeros(words.count + 1, np.intp), np.zeros((words.count + 1, 5), np.float32)
        first, end = (bisect(nuggets, pronoun.start + step, key=lambda n: n.start) for step in (-_BEFORE, _BEFORE // 4))
        for nugget in nuggets[max(first, end - _NUGGETS_NEAR) : end]:
            marks[words.first_of(nugget.start), 0] = 1
            has_pronoun = any(argument.start == pronoun.start for argument in nugget.arguments or ())
            for argument in nugget.arguments or ():
                start, stop = words.first_of(argument.start), words.after(argument.end)
                if start < stop and argument.end <= pronoun.start:
                    roles[start:stop] = self.roles.get(argument.role, 0)
                    marks[start:stop, 1] = marks[start, 2] = marks[stop - 1, 3] = 1
                    if has_pronoun:
                        marks[start:stop, 4] = 1
        return roles, marks

    def network(self, layers: Layers, x: Candidates) -> tuple[Tensor, Tensor]:
        """A logit for each run of words, and one for each pronoun's having no referent."""
        xp, roles = layers.xp, len(self.roles) + 1
        pronouns = layers.relu(
            "pronoun",
            layers.linear("pronoun", layers.dropout(x.pronouns, 0.2), _HIDDEN) * 5
            + layers.linear("pronoun_features", layers.standardised("pronoun", x.pronoun_features), _HIDDEN)
            + layers.embedding("pronoun_role", x.pronoun_roles, roles, _HIDDEN),
        )
        words = layers.relu(
            "word",
            layers.linear("word", layers.dropout(x.vectors, 0.2), _HIDDEN) * 5
            + layers.linear("features", layers.standardised("word", x.features), _HIDDEN)
            + layers.embedding("role", x.roles, roles, _HIDDEN),
        )
        words = layers.dropout(words, 0.1)
        near = (layers.rows(words, x.near * (x.near >= 0)) * (x.near >= 0)[..., None]).reshape(
            len(words), len(x.near), -1
        )
        asked = layers.rows(pronouns, x.owners)
        hidden = layers.relu(
            "context",
            layers.linear("context", xp.concatenate([words, near, asked, words * asked], axis=2), 2 * _HIDDEN),
        )
        # A run scores the sum of its first word as a start, its last word as an end, and all its words as insides.
        parts = layers.linear("parts", layers.dropout(hidden, 0.2), 3)
        lasts = x.runs * (x.runs >= 0)
        logits = (
            parts[..., :1]
            + layers.rows(parts[..., 1], lasts)
            + layers.rows(parts[..., 2], lasts).cumsum(2)
            + layers.weight("length", 1, self.longest, 0)
        )
        return xp.where(x.runs >= 0, logits, -1e4), layers.output("nothing", pronouns)


def _salience(words: Words, before: slice, in_argument: Floats) -> tuple[Floats, Floats]:
    """How recent, prominent and often repeated each word before a pronoun is; and a summary for the pronoun itself."""
    at, ids = before.stop, words.first_use[before]
    sentence, place = words.sentence[before], words.in_sentence[before]
    back = words.sentence[at] - sentence
    name = words.capital[before] * words.rarity[before]
    opens_name = (name > _NAME_RARITY) & (np.append(np.float32(0), name[:-1]) <= _NAME_RARITY)
    is_pronoun = ids == words.first_use[at]

    # Names, marks and uses of the same pronoun: how many come earlier, earlier in the sentence, and later.
    landmarks = np.array([opens_name, words.mark[before], is_pronoun])
    earlier = landmarks.cumsum(axis=1) - landmarks
    in_sentence = earlier - earlier[:, sentence.searchsorted(sentence)]
    totals = landmarks.sum(axis=1)
    later = totals[:, None] - earlier - landmarks

    uses = [np.bincount(ids, weights)[ids] for weights in (None, place < 3, in_argument[before], back <= 1)]
    features = columns(
        *np.log1p([np.arange(len(ids), 0, -1), back, place, *earlier[::2], *in_sentence, *later]),
        *(name * np.log1p(uses)),
        back == 0,
        back == 1,
        place == 0,
        sentence == 1,
        name,
        is_pronoun,
        words.is_new[before],
        words.paragraph[before] < words.paragraph[at],
        words.starts[before] == words.ends[np.arange(before.start, at) - 1],
    )
    counts = [words.in_sentence[at], at, *totals, earlier[2, opens_name.argmax()]]
    return features, np.array([*np.log1p(counts), words.capital[at]], np.float32)
