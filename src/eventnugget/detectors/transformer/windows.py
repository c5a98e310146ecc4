"""Cutting a passage into the encoder's inputs. Training and inference share this, so they cannot drift."""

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

# Tokenizers delete or refuse control characters, and take an emoji and the word that it touches for one
# unknown piece. So all of these reach the tokenizer as spaces.
_SEPARATOR = regex.compile(
    r"[[\s\p{Cc}\p{Cs}\p{Co}\p{Cn}\p{So}\p{Sk}\p{Me}\u200b\ufeff\ufe0e\ufe0f]--[ -~]]", regex.VERSION1
)
_UNKNOWN_PIECES = ("[UNK]", "<unk>")
# Any vocabulary spells out some short words, and a Korean character is a whole syllable.
_LONG_WORD = regex.compile(r"\P{Hangul}{4,}")


@dataclass(frozen=True, slots=True)
class Window:
    pieces: Integers
    """Token ids, with the encoder's opening and closing token."""
    first_word: int
    word_pieces: Integers
    """For each word that this window answers for, from `first_word` on: where its first piece is.
    A word with no piece points to the opening token, which is never a trigger."""

    @property
    def words(self) -> slice:
        return slice(self.first_word, self.first_word + len(self.word_pieces))


class WindowCutter:
    def __init__(self, tokenizer_json: str, size: int) -> None:
        self.tokenizer = Tokenizer.from_str(tokenizer_json)
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        self._opening, self._closing = np.array(self.tokenizer.encode("").ids, np.int64)[:, None]
        self.tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text is only text
        self._capacity = size - 2

    def cut(self, passage: str) -> tuple[Integers, list[Window]]:
        """The offsets of the passage's words, and windows that answer for each word exactly once."""
        words = _as_array(segmentation.words(passage))
        # The leading space makes a first word look like any other to byte-level tokenizers.
        # Only the batch call releases the GIL.
        spaced = " " + _SEPARATOR.sub(" ", passage)
        (encoding,) = self.tokenizer.encode_batch([spaced], add_special_tokens=False)
        offsets = _as_array(encoding.offsets) - 1
        # Pieces for white space alone are left out: line endings and blanked markup must not change a result.
        following_word = np.searchsorted(words[:, 1], offsets[:, 0], side="right")
        in_word = np.append(words[:, 0], len(passage))[following_word] < offsets[:, 1]
        pieces, piece_ends = np.array(encoding.ids, np.int64)[in_word], offsets[in_word, 1]
        if not len(pieces):
            return words[:0], []
        first_pieces = np.minimum(np.searchsorted(piece_ends, words[:, 0], side="right"), len(pieces) - 1)
        has_piece = (offsets[in_word, 0][first_pieces] < words[:, 1]) & (piece_ends[first_pieces] > words[:, 0])
        breaks = np.searchsorted(piece_ends, segmentation.sentence_starts(passage), side="right")

        windows = []
        for (start, end), owned in self._ranges([*breaks.tolist(), len(pieces)]):
            first, last = np.searchsorted(first_pieces, owned).tolist()
            if first < last:
                framed = np.concatenate([self._opening, pieces[start:end], self._closing])
                positions = (first_pieces[first:last] - start + 1) * has_piece[first:last]
                windows.append(Window(framed, first, positions))
        return words, windows

    def unreadable_share(self, text: str) -> float:
        """The share of the letters that are in unknown pieces, or in words spelt out by the letter or the byte."""
        spaced = _SEPARATOR.sub(" ", text)
        encoding = self.tokenizer.encode(spaced, add_special_tokens=False)
        pieces_of_letter = np.zeros(len(spaced), np.int64)
        for piece, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            pieces_of_letter[start:end] += 2 if self.tokenizer.id_to_token(piece) in _UNKNOWN_PIECES else 1
        is_unread = pieces_of_letter > 1
        is_letter = np.array([character.isalpha() for character in spaced], bool)
        piece_starts = [start for start, _ in encoding.offsets]
        continues_piece = is_letter & ~np.isin(np.arange(len(spaced)), piece_starts)
        for start, end in segmentation.words(spaced):
            if _LONG_WORD.fullmatch(spaced, start, end) and not continues_piece[start:end].any():
                is_unread[start:end] = True
        return float(is_unread[is_letter].mean()) if is_letter.any() else 0.0

    def _ranges(self, sentence_ends: list[int]) -> Iterator[tuple[Span, Span]]:
        """Pairs of piece ranges: what a window sees, and the part of that which it answers for."""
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


def _as_array(spans: list[Span]) -> Integers:
    return np.fromiter(chain.from_iterable(spans), np.int64, 2 * len(spans)).reshape(-1, 2)
