"""What a pronoun stands for: every short run of the words before it is scored, and so is having no referent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eventnugget.detectors.transformer.linking.layers import Layers, Tensor
from eventnugget.detectors.transformer.linking.words import Floats, Integers, Lexicon, Words, columns
from eventnugget.document import Argument, Nugget, Referent

REACH = 900
"""How many characters before a pronoun are read."""
_CANDIDATE_WORDS = 128
_FOLLOWING = 40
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
    salience: Floats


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
        """Describe the words before a pronoun, if there are any. `nuggets` are those near it."""
        words = Words(self.lexicon, text, pronoun.start - REACH, pronoun.end + _FOLLOWING)
        at = int(words.first_of(pronoun.start))
        if not 0 < at < words.count:
            return None
        every = np.arange(words.count + 1)
        roles, marks = np.zeros(len(every), np.intp), np.zeros((len(every), 6), np.float32)
        for nugget in nuggets:
            marks[words.first_of(nugget.start), 0] = 1
            shares_event = any(argument.start == pronoun.start for argument in nugget.arguments or ())
            for argument in nugget.arguments or ():
                first, end = words.first_of(argument.start), words.after(argument.end)
                if first < end <= at:
                    roles[first:end] = self.roles.get(argument.role, 0)
                    marks[first:end, 1] = marks[first, 2] = marks[end - 1, 3] = 1
                    marks[first:end, 4] += shares_event
                    marks[first:end, 5] += 0.5

        before = every[max(at - _CANDIDATE_WORDS, 0) : at]
        ids, sentence = words.first_use[before], words.sentence[before]
        back = words.sentence[at] - sentence
        same_word = ids[:, None] == ids
        same_sentence = sentence[:, None] == sentence
        precedes = before[:, None] > before
        name = words.capital[before] * words.rarity[before]
        opens_name = (name > 0.3) & ~np.append(False, name[:-1] > 0.3)
        is_pronoun = ids == words.first_use[at]
        features = columns(
            np.log(at - before),
            back == 0,
            back == 1,
            np.log1p(back),
            words.line[at] > words.line[before],
            words.in_sentence[before] == 0,
            np.log1p(words.in_sentence[before]),
            words.sentence[before] == 1,
            name,
            name * np.log(np.bincount(words.first_use)[ids]),
            name * (same_word & precedes.T).any(axis=1),
            words.is_new[before],
            name * (same_word & (words.in_sentence[before] < 3)).any(axis=1),
            np.log1p((precedes.T & opens_name).sum(axis=1)),
            np.log1p((precedes & same_sentence & opens_name).sum(axis=1)),
            np.log1p((precedes & same_sentence) @ words.mark[before]),
            is_pronoun,
            (precedes.T & is_pronoun).any(axis=1),
            (precedes & is_pronoun).any(axis=1),
            (precedes & same_sentence & is_pronoun).any(axis=1),
            name * (same_word @ marks[before, 1] > 0),
            np.append(False, words.starts[before[1:]] == words.ends[before[:-1]]),
        )
        own = np.arange(len(before))
        runs = own[:, None] + np.arange(self.longest)
        runs[(runs >= len(own)) | (sentence[runs.clip(max=own[-1])] != sentence[:, None])] = -1
        near = own[:, None] + np.array([-2, -1, 1, 2])
        near[(near < 0) | (near >= len(own))] = -1
        candidates = Candidates(
            words.vectors[[at, at - 1, at + 1]].reshape(1, -1),
            columns(
                [words.capital[at]],
                [np.log1p(words.in_sentence[at])],
                [np.log(at)],
                [np.log1p(opens_name.sum())],
                [is_pronoun.any()],
                [is_pronoun[: opens_name.argmax() + 1].any()],
            ),
            np.array([self.roles.get(pronoun.role, 0)]),
            np.zeros(len(own), np.intp),
            words.vectors[before],
            np.concatenate([features, words.traits[before], marks[before]], axis=1),
            roles[before],
            near,
            runs,
        )
        return Search(candidates, words.starts[before], words.ends[before], ids, name)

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
        near = (layers.rows(words, x.near.clip(0)) * (x.near >= 0)[..., None]).reshape(len(words), len(x.near), -1)
        asked = layers.rows(pronouns, x.owners)
        hidden = layers.relu(
            "context",
            layers.linear("context", xp.concatenate([words, near, asked, words * asked], axis=2), 2 * _HIDDEN),
        )
        parts = layers.linear("parts", layers.dropout(hidden, 0.2), 3)
        lasts = x.runs.clip(0)
        logits = (
            parts[..., :1]
            + layers.rows(parts[..., 1], lasts)
            + layers.rows(parts[..., 2], lasts).cumsum(2)
            + layers.weight("length", 1, self.longest, 0)
        )
        return xp.where(x.runs >= 0, logits, -1e4), layers.output("nothing", pronouns)
