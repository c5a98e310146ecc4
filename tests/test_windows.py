"""Cutting passages into words, tokens and windows."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from toy import build_encoder

from eventnugget.detectors.transformer import tokenizing
from eventnugget.detectors.transformer.embeddings import read_tokenizer
from eventnugget.detectors.transformer.windows import WindowCutter
from eventnugget.text.segmentation import words

SIZE = 16
PIECES = [
    "Gunmen killed the mayor. ",
    "storm",
    "-",
    " ",
    "  ",
    "\n",
    "\r\n",
    "\t",
    "🙂",
    "雪",
    "e\u0301",
    "\x00",
    "\ud800",
]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@pytest.fixture(scope="module", params=["bert", "roberta"])
def tokenizer(request, tmp_path_factory):
    folder = build_encoder(tmp_path_factory.mktemp("encoder"), request.param)
    return read_tokenizer(Path(folder, "tokenizer.json").read_bytes())


def contents(tokenized):
    """Each window's tokens, with those that its words are read from."""
    return [
        (w.tokens.tolist(), w.word_tokens[w.word_tokens > 0].tolist()) for w in tokenized.windows if w.word_tokens.any()
    ]


@given(text=texts)
def test_each_word_is_answered_for_once_in_a_window_that_fits(tokenizer, text):
    tokenized = WindowCutter(tokenizer, SIZE).cut(text)
    assert list(map(tuple, tokenized.word_offsets.tolist())) == (words(text) if tokenized.windows else [])
    owned = [window.first_word + n for window in tokenized.windows for n in range(len(window.word_tokens))]
    assert owned == list(range(len(tokenized.word_offsets)))
    assert all(window.word_tokens.max() < len(window.tokens) - 1 < SIZE for window in tokenized.windows)


@given(passages=st.lists(texts, max_size=4))
def test_neither_other_passages_nor_earlier_calls_change_a_window(tokenizer, passages):
    cutter = WindowCutter(tokenizer, SIZE)
    alone = [window for text in passages for window in contents(WindowCutter(tokenizer, SIZE).cut(text))]
    assert contents(cutter.cut(*passages)) == contents(cutter.cut(*passages)) == alone


def test_the_tokens_are_those_of_the_whole_text_also_when_the_cache_is_full(tokenizer, monkeypatch):
    monkeypatch.setattr(tokenizing, "_MOST_CHUNKS_KEPT", 3)
    cutter, text = WindowCutter(tokenizer, 96), "The storm killed the doctor's baker, at home."
    for own in (text[:9], text, text):
        assert np.array_equal(cutter.cut(own).tokens, tokenizer.encode(" " + own).ids)


def test_a_token_that_holds_a_space_never_joins_two_words(tmp_path):
    tokenizer = read_tokenizer(Path(build_encoder(tmp_path, "bert", ["storm storm."]), "tokenizer.json").read_bytes())
    cutter, added = WindowCutter(tokenizer, SIZE), tokenizer.token_to_id("storm storm.")
    assert added in tokenizer.encode("storm storm.").ids
    assert all(added not in cutter.cut(text).tokens for text in ("storm storm.", "storm. storm"))


@pytest.mark.parametrize(("keeps_bare_spaces", "read_from"), [(False, ["死亡", "死亡"]), (True, ["▁", "死亡"])])
def test_only_old_models_read_a_character_from_the_space_before_it(keeps_bare_spaces, read_from):
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in ("<s>", "</s>", "▁", "死亡")], 0))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    tokenizer.post_processor = processors.BertProcessing(("</s>", 1), ("<s>", 0))
    tokenized = WindowCutter(tokenizer, SIZE, keeps_bare_spaces=keeps_bare_spaces).cut("死亡")
    assert list(map(tokenizer.id_to_token, tokenized.tokens[tokenized.word_rows])) == read_from
