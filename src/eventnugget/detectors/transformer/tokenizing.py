"""Finding the words and tokens of a text. Most of what stands between two spaces has been seen before."""

from itertools import chain, pairwise, repeat
from typing import NamedTuple

import numpy as np
import regex
from tokenizers import Tokenizer
from tokenizers.pre_tokenizers import BertPreTokenizer

from eventnugget.detectors.transformer.packing import Integers, starts_of
from eventnugget.document import Span
from eventnugget.text import segmentation
from eventnugget.text.caches import within_limit

# Tokenizers delete or refuse control characters, and take an emoji and the word that it touches for one
# unknown token. So all of these reach the tokenizer as spaces.
_SEPARATOR = regex.compile(
    r"[[\s\p{Cc}\p{Cs}\p{Co}\p{Cn}\p{So}\p{Sk}\p{Me}\u200b\ufeff\ufe0e\ufe0f]--[ -~]]", regex.VERSION1
)
_SENTENCEPIECE_SPACE = "▁"
_UNKNOWN_TOKENS = ("[UNK]", "<unk>")
# Any vocabulary spells out some short words, and a Korean character is a whole syllable.
_LONG_WORD = regex.compile(r"\P{Hangul}{4,}")

_MOST_CHUNKS_KEPT = 30_000
_LONGEST_CHUNK_KEPT = 24
_WORD = -1
"""Stands in place of a token's id, in the rows that are words."""
_ROW_BYTES = 3 * np.dtype(np.int32).itemsize


class WordsAndTokens(NamedTuple):
    word_offsets: Integers
    tokens: Integers
    token_offsets: Integers


class CachingTokenizer:
    """Tokenizes each *chunk*, which is a stretch of text between spaces, by itself, and remembers the result."""

    def __init__(self, tokenizer: Tokenizer, *, keeps_bare_spaces: bool) -> None:
        self._tokenizer = tokenizer
        self._space = None if keeps_bare_spaces else tokenizer.token_to_id(_SENTENCEPIECE_SPACE)
        self._known: dict[str, bytes] = {}
        """For each chunk, a row of id, start and end for each token and word. As bytes, these are quick to join."""

    def __call__(self, text: str) -> WordsAndTokens:
        chunks = text.replace("\n", " ").split(" ")
        known = self._known = within_limit(self._known, _MOST_CHUNKS_KEPT)
        new = self._tokenize(sorted(set(chunks).difference(known)))
        parts = list(map(new.get, chunks, map(known.get, chunks, repeat(b""))))
        known.update(item for item in new.items() if len(item[0]) <= _LONGEST_CHUNK_KEPT)

        rows = np.frombuffer(b"".join(parts), np.int32).reshape(-1, 3).astype(np.int64)
        rows[:, 1:] += starts_of(_lengths(chunks) + 1).repeat(_lengths(parts) // _ROW_BYTES)[:, None]
        is_word = rows[:, 0] == _WORD
        words, tokens = rows.compress(is_word, axis=0), rows.compress(~is_word, axis=0)
        return WordsAndTokens(words[:, 1:], tokens[:, 0], tokens[:, 1:])

    def _tokenize(self, chunks: list[str]) -> dict[str, bytes]:
        if not chunks:
            return {}
        # The space before each chunk is what byte-level tokenizers expect at the start of a word.
        text, lengths = " " + " ".join(chunks), _lengths(chunks) + 1
        spaced, spaces = _SEPARATOR.sub(" ", text, concurrent=False), starts_of(lengths)
        inputs = [spaced[start:end] for start, end in pairwise([*spaces.tolist(), len(text)])]
        tokens, token_chunks, token_offsets = tokenize_each(self._tokenizer, inputs)
        words = word_offsets(segmentation.gaps_and_words(text))
        word_chunks = spaces.searchsorted(words[:, 0]) - 1

        owners = np.concatenate([token_chunks, word_chunks])
        ids = np.concatenate([tokens, np.full(len(words), _WORD)])
        offsets = np.concatenate([token_offsets, words - spaces[word_chunks, None]]) - 1
        # SentencePiece's token for a bare space claims the character after it, which would then be read from it.
        offsets[ids == self._space] = -1, 0
        content = np.column_stack([ids, offsets])[owners.argsort(kind="stable")].astype(np.int32).tobytes()
        ends = (np.bincount(owners, minlength=len(chunks)).cumsum() * _ROW_BYTES).tolist()
        return {chunk: content[start:end] for chunk, start, end in zip(chunks, [0, *ends], ends, strict=False)}

    def unreadable_share(self, text: str) -> float:
        """Measure the share of letters that are in unknown tokens, or in words spelt out by the letter or the byte."""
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


def tokenize_each(tokenizer: Tokenizer, texts: list[str]) -> tuple[Integers, Integers, Integers]:
    """Give the tokens of texts that start with a space, the number of the text that each is in, and its offsets there.

    No text affects the tokens of another. These are batch calls, as only those release the GIL.
    """
    if not _stops_at_spaces(tokenizer):
        (encoding,) = tokenizer.encode_batch([texts], is_pretokenized=True, add_special_tokens=False)
        return np.array(encoding.ids, np.int64), np.array(encoding.word_ids, np.int64), _as_array(encoding.offsets)
    (encoding,) = tokenizer.encode_batch(["".join(texts)], add_special_tokens=False)  # nearly twice as fast
    starts, offsets = starts_of(_lengths(texts)), _as_array(encoding.offsets)
    owners = starts.searchsorted(offsets[:, 0], side="right") - 1
    return np.array(encoding.ids, np.int64), owners, offsets - starts[owners, None]


def _stops_at_spaces(tokenizer: Tokenizer) -> bool:
    """Say whether it is certain that no token holds a space."""
    added = tokenizer.get_added_tokens_decoder().values()
    return isinstance(tokenizer.pre_tokenizer, BertPreTokenizer) and not any(" " in token.content for token in added)


def word_offsets(gaps_and_words: list[str]) -> Integers:
    """Give the start and end of each word."""
    return _lengths(gaps_and_words).cumsum()[:-1].reshape(-1, 2)


def _lengths(items: list[str] | list[bytes]) -> Integers:
    return np.fromiter(map(len, items), np.int64, len(items))


def _as_array(spans: list[Span]) -> Integers:
    return np.fromiter(chain.from_iterable(spans), np.int64, 2 * len(spans)).reshape(-1, 2)
