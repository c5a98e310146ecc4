"""Cutting a passage into the encoder's inputs. Training and inference share this, so they cannot drift."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import regex
from numpy.typing import NDArray
from tokenizers import Tokenizer

from eventnugget.document import Span
from eventnugget.text import segmentation

Integers = NDArray[np.int64]

FARTHEST = 64
"""Tokens that are farther from a trigger all count as this far."""

# Tokenizers delete or refuse control characters, and take an emoji and the word that it touches for one
# unknown token. So all of these reach the tokenizer as spaces.
_SEPARATOR = regex.compile(
    r"[[\s\p{Cc}\p{Cs}\p{Co}\p{Cn}\p{So}\p{Sk}\p{Me}\u200b\ufeff\ufe0e\ufe0f]--[ -~]]", regex.VERSION1
)
_UNKNOWN_TOKENS = ("[UNK]", "<unk>")
# Any vocabulary spells out some short words, and a Korean character is a whole syllable.
_LONG_WORD = regex.compile(r"\P{Hangul}{4,}")


@dataclass(frozen=True, slots=True)
class Window:
    """One input of the encoder."""

    tokens: Integers
    """Token ids, with the encoder's opening and closing token."""
    first_token: int
    """Where it starts among the tokens of the passage."""
    first_word: int
    word_tokens: Integers
    """For each word that this window answers for, from `first_word` on: where its first token is.
    A word with no token points to the opening token, which is never a trigger."""

    @property
    def words(self) -> slice:
        return slice(self.first_word, self.first_word + len(self.word_tokens))


@dataclass(frozen=True, slots=True)
class Context:
    """The part of a window in which the arguments of its triggers are looked for."""

    tokens: Integers
    """Positions in the window. The opening and closing token are among them, as an encoder's layers expect."""
    word_tokens: Integers
    """Where each word's first token is, counted from the start of the context."""
    word_offsets: Integers
    """Words that share a token, as Chinese characters often do, are one word here."""

    def distances(self, triggers: Integers) -> Integers:
        """From each token to each of these positions in the window, as rows of a table that starts at `-FARTHEST`."""
        distances = np.arange(len(self.tokens))[:, None] - np.searchsorted(self.tokens, triggers)
        rows: Integers = np.minimum(np.maximum(distances, -FARTHEST), FARTHEST) + FARTHEST
        return rows


@dataclass(frozen=True, slots=True)
class Tokenized:
    """A passage as words and tokens, in windows that answer for each word exactly once."""

    word_offsets: Integers
    first_tokens: Integers
    """Of each word. For a word with no token, that of the next word."""
    has_token: NDArray[np.bool_]
    sentence_breaks: list[int]
    """The first token of each sentence, and then the number of tokens."""
    windows: list[Window]

    def context_range(self, window: Window, word: int, *, whole_window: bool) -> Span:
        """The tokens of this word's sentence, as far as the window sees it, or else all of the window's."""
        start, end = window.first_token, window.first_token + len(window.tokens) - 2
        if whole_window:
            return start, end
        after = bisect_right(self.sentence_breaks, self.first_tokens[word])
        return max(start, self.sentence_breaks[after - 1]), min(end, self.sentence_breaks[after])

    def context(self, window: Window, start: int, end: int) -> Context:
        first, last = np.searchsorted(self.first_tokens, (start, end))
        is_read = self.has_token[first:last]
        tokens, offsets = self.first_tokens[first:last][is_read], self.word_offsets[first:last][is_read]
        if (shared := tokens[1:] == tokens[:-1]).any():
            opens, closes = np.append(True, ~shared), np.append(~shared, True)
            tokens, offsets = tokens[opens], np.stack([offsets[opens, 0], offsets[closes, 1]], axis=1)
        positions = np.arange(start, end + 2) - window.first_token
        positions[0], positions[-1] = 0, len(window.tokens) - 1
        return Context(positions, tokens - start + 1, offsets)


class WindowCutter:
    def __init__(self, tokenizer: Tokenizer, size: int) -> None:
        self._tokenizer, self._capacity = tokenizer, size - 2
        self._opening, self._closing = np.array(tokenizer.encode("").ids, np.int64)[:, None]

    def cut(self, passage: str) -> Tokenized:
        words = _as_array(segmentation.words(passage))
        # The leading space makes a first word look like any other to byte-level tokenizers.
        # Only the batch call releases the GIL.
        spaced = " " + _SEPARATOR.sub(" ", passage)
        (encoding,) = self._tokenizer.encode_batch([spaced], add_special_tokens=False)
        offsets = _as_array(encoding.offsets) - 1
        # Tokens for white space alone are left out, so that line endings cannot change a result.
        following_word = np.searchsorted(words[:, 1], offsets[:, 0], side="right")
        in_word = np.append(words[:, 0], np.int64(len(passage)))[following_word] < offsets[:, 1]
        tokens, token_ends = np.array(encoding.ids, np.int64)[in_word], offsets[in_word, 1]
        if not len(tokens):
            return Tokenized(words[:0], tokens, in_word[:0], [], [])
        first_tokens = np.minimum(np.searchsorted(token_ends, words[:, 0], side="right"), len(tokens) - 1)
        has_token = (offsets[in_word, 0][first_tokens] < words[:, 1]) & (token_ends[first_tokens] > words[:, 0])
        sentence_starts = np.searchsorted(token_ends, segmentation.sentence_starts(passage), side="right")
        breaks = [0, *sentence_starts.tolist(), len(tokens)]

        windows = []
        for (start, end), owned in self._ranges(breaks):
            first, last = np.searchsorted(first_tokens, owned).tolist()
            if first < last:
                framed = np.concatenate([self._opening, tokens[start:end], self._closing])
                positions = (first_tokens[first:last] - start + 1) * has_token[first:last]
                windows.append(Window(framed, start, first, positions))
        return Tokenized(words, first_tokens, has_token, breaks, windows)

    def unreadable_share(self, text: str) -> float:
        """The share of the letters that are in unknown tokens, or in words spelt out by the letter or the byte."""
        spaced = _SEPARATOR.sub(" ", text)
        encoding = self._tokenizer.encode(spaced, add_special_tokens=False)
        tokens_of_letter = np.zeros(len(spaced), np.int64)
        for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            tokens_of_letter[start:end] += 2 if self._tokenizer.id_to_token(token) in _UNKNOWN_TOKENS else 1
        is_unread = tokens_of_letter > 1
        is_letter = np.array([character.isalpha() for character in spaced], bool)
        token_starts = [start for start, _ in encoding.offsets]
        continues_token = is_letter & ~np.isin(np.arange(len(spaced)), token_starts)
        for start, end in segmentation.words(spaced):
            if _LONG_WORD.fullmatch(spaced, start, end) and not continues_token[start:end].any():
                is_unread[start:end] = True
        return float(is_unread[is_letter].mean()) if is_letter.any() else 0.0

    def _ranges(self, sentence_ends: list[int]) -> Iterator[tuple[Span, Span]]:
        """Pairs of token ranges: what a window sees, and the part of that which it answers for."""
        start = end = 0
        for sentence_end in sentence_ends:
            if sentence_end - start > self._capacity:
                yield from self._slide(start, end)
                start = end
            end = sentence_end
        yield from self._slide(start, end)

    def _slide(self, start: int, end: int) -> Iterator[tuple[Span, Span]]:
        """One window if the range fits. A longer sentence gets overlapping ones, to keep context."""
        margin = self._capacity // 6
        seen = owned = start
        while end - seen > self._capacity:
            limit = seen + self._capacity
            yield (seen, limit), (owned, limit - margin)
            owned = limit - margin
            seen = owned - margin
        yield (seen, end), (owned, end)


def words_covered(word_offsets: Integers, span: Span) -> slice:
    """The words that a stretch of text touches."""
    first = np.searchsorted(word_offsets[:, 1], span[0], side="right")
    return slice(int(first), int(np.searchsorted(word_offsets[:, 0], span[1], side="left")))


def _as_array(spans: list[Span]) -> Integers:
    return np.fromiter(chain.from_iterable(spans), np.int64, 2 * len(spans)).reshape(-1, 2)
