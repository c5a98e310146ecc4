"""The parts of the published systems that need no spaCy pipeline and no WordNet."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from toy import toy_corpus

import eventnugget
from eventnugget.detectors.bilstm.classifier import group_members
from eventnugget.detectors.bilstm.settings import SYSTEMS
from eventnugget.detectors.bilstm.tagger import Batch, Design, Tagger
from eventnugget.detectors.papers import bio
from eventnugget.detectors.papers.model import Trigger
from eventnugget.detectors.papers.parsing import Token

WORDS = ["Police", "say", "he", "passed", "away", "today", "."]
HEADS = [1, 1, 3, 1, 3, 3, 1]
RELATIONS = ["nsubj", "ROOT", "nsubj", "ccomp", "prt", "npadvmod", "punct"]
SENTENCE = [Token(0, 0, w, w, "X", "X", "", r, h) for w, r, h in zip(WORDS, RELATIONS, HEADS, strict=True)]


def tagger(shared_directions=True):
    every = ["word", "pos", "dep", "dt"]
    sizes = {"word_size": 4, "tag_size": 3, "lstm_size": 5}
    names = {"words": WORDS, "tags": ["X"], "relations": sorted(set(RELATIONS))}
    torch.manual_seed(0)
    return Tagger(Design(**names, **sizes, shared_directions=shared_directions, inputs=every, shortcuts=every))


@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(1, 3), st.sampled_from("AB"))), st.sampled_from(["BIO1", "BIO2"])
)
def test_tags_round_trip(steps, scheme):
    chunks, end = [], 0
    for gap, length, name in steps:
        chunks.append((range(end + gap, end := end + gap + length), name))
    assert list(bio.decode([tag for (tag,) in bio.encode(chunks, end, scheme)])) == chunks


def test_bio1_marks_a_beginning_only_between_touching_triggers_of_one_type():
    chunks = [(range(0, 2), "A"), (range(2, 3), "A"), (range(3, 4), "B"), (range(3, 4), "C")]
    assert bio.encode(chunks, 5, "BIO1") == [["I-A"], ["I-A"], ["B-A"], ["I-B", "I-C"], ["O"]]


def test_the_six_groups_of_a_trigger():
    members = group_members(Trigger(SENTENCE, range(3, 5)))
    assert {name: " ".join(WORDS[position] for position in group) for name, group in members.items()} == {
        "trigger": "passed away",
        "sentence": "Police say he passed away today .",
        "window": "say he today .",
        "dependents": "he today",
        "governors": "say",
        "linked": "he today say",
    }


def test_dep_sums_a_tokens_dependents_and_dt_adds_the_token_itself():
    model = tagger()
    *ids, present = model.encode(SENTENCE)[None].unbind(dim=-1)
    embedded = model.network.embed(Batch(*ids, present.bool()))
    words, relations = embedded["word"][0], model.network.relations(ids[2][0])
    assert torch.allclose(embedded["dt"][0, 1], words[[0, 1, 3, 6]].sum(dim=0))
    assert torch.allclose(embedded["dep"][0, 1], relations[[0, 3, 6]].sum(dim=0))
    assert torch.equal(embedded["dt"][0, 0], words[0]) and not embedded["dep"][0, 0].any()


@pytest.mark.parametrize("shared_directions", [True, False])
def test_padding_changes_nothing_and_a_token_sees_what_follows_it(shared_directions):
    model = tagger(shared_directions)
    short, long = model.encode(SENTENCE[:2]), model.encode(SENTENCE)
    alone, padded = model.logits([short])[0], model.logits([short, long])
    assert torch.allclose(alone, padded[0, :2], atol=1e-6)
    assert not torch.allclose(alone[0], padded[1, 0], atol=1e-4)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--arch maxent --lstm-size 9", "--lstm-size is no setting of maxent"),
        ("--system submission1", "--system is no setting of transformer"),
        ("--arch bilstm --system submission4", "choose from post-submission"),
        ("--arch bilstm --inputs word,lemma", "cannot be 'lemma'"),
        ("--arch bilstm --inputs none", "cannot be empty"),
        ("--arch bilstm --modules type", "--reuse"),
        ("--arch maxent --negative-share 10", "at most 1"),
        ("--arch maxent --features FS1,FS3", "--nomlex"),
        ("--arch maxent --features FS1 --pipeline xx_none", "python -m spacy download xx_none"),
    ],
)
def test_settings_that_cannot_work(run, options, words):
    eventnugget.write(toy_corpus(9), "train.jsonl")
    assert run("train", "train.jsonl", "-o", "m", *options.split()).refused(words)


def test_the_published_systems_keep_the_papers_ten_epochs():
    assert {eventnugget.BilstmSettings.published(system).epochs for system in SYSTEMS} == {10}
