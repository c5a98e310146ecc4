"""Coreference and pronoun referents, learnt from a made-up language with its own types, roles and pronouns."""

import json
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers

from eventnugget.detectors.transformer.embeddings import Embeddings
from eventnugget.detectors.transformer.linking.coreference import candidate_pairs, clusters
from eventnugget.detectors.transformer.linking.linker import Linker
from eventnugget.detectors.transformer.linking.training import LinkExample, train_linker
from eventnugget.document import Argument, Document, Nugget, Referent

NAMES = [first + last for first in ("Ka", "Lo", "Mi", "Nu", "Po", "Re") for last in ("ban", "dor", "fel", "gim")]
TYPES = {"vendis": "sale", "kuris": "race"}
STATE_WIDTH = 6


@pytest.fixture(scope="module")
def embeddings():
    vocabulary = {word: n for n, word in enumerate(["[UNK]", ".", "Zi", "dormis", "apud", "domo", *TYPES, *NAMES])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    table = np.random.default_rng(0).integers(-127, 128, (len(vocabulary), 20), np.int8)
    return Embeddings(tokenizer, table, np.full(len(vocabulary), 0.01, np.float32))


def story(*clauses):
    """A text of (name, verb) clauses. A person's deeds of one kind are one happening. "Zi" means the last name."""
    text, nuggets, last = "", [], None
    for name, verb in clauses:
        start, end = len(text), len(text) + len(name)
        last = last if name == "Zi" else Referent(start, end, name)
        if verb in TYPES:
            doer = Argument("doer", start, end, name, refers_to=last if name == "Zi" else None)
            trigger = Nugget(end + 1, end + 1 + len(verb), verb, TYPES[verb])
            nuggets.append(replace(trigger, event=f"{last.text} {verb}", arguments=(doer,)))
        text += f"{name} {verb} apud domo. "
    return Document("story", text, tuple(nuggets))


def without_events(document):
    return replace(document, nuggets=tuple(replace(nugget, event=None) for nugget in document.nuggets))


def without_referents(document):
    nuggets = (replace(n, arguments=tuple(replace(a, refers_to=None) for a in n.arguments)) for n in document.nuggets)
    return replace(document, nuggets=tuple(nuggets))


def example(document):
    found = list(without_events(without_referents(document)).nuggets)
    return LinkExample(document, found, np.ones((len(found), STATE_WIDTH), np.float16))


def corpus(size):
    rng = random.Random(0)
    for _ in range(size):
        names = rng.sample(NAMES, 3)
        later = [(rng.choice([*names, "Zi"]), rng.choice([*TYPES, "vendis", "dormis"])) for _ in range(6)]
        yield story(*[(names[0], "dormis")] * rng.choice([1, 1, 150]), *later)


def link(linker, document):
    _, found, vectors = example(document)
    return linker.link(document.text, found, vectors)


def trained_on(documents, embeddings, seed=0):
    return train_linker(list(map(example, documents)), [], embeddings, seed)


@pytest.fixture(scope="module")
def stored(embeddings):
    examples = list(map(example, corpus(140)))
    learnt, files = train_linker(examples[:110], examples[110:], embeddings, seed=0)
    return json.loads(json.dumps(learnt)), files


@pytest.fixture(scope="module")
def linker(stored, embeddings):
    return Linker(*stored, embeddings)


def test_mentions_are_one_happening_when_their_type_and_participant_agree(linker):
    clauses = [("Kaban", "vendis"), ("Lodor", "vendis"), ("Kaban", "kuris"), ("Kaban", "vendis"), ("Lodor", "vendis")]
    assert [nugget.event for nugget in link(linker, story(*clauses))] == ["e1", "e2", "e3", "e1", "e2"]


def test_a_pronoun_points_to_a_name_that_is_no_argument(linker):
    document = story(("Kaban", "dormis"), ("Mifel", "dormis"), ("Zi", "kuris"))
    (nugget,) = link(linker, document)
    assert nugget.arguments == document.nuggets[0].arguments
    assert nugget.arguments[0].refers_to.text == "Mifel"


def test_a_pronoun_counts_as_its_referent_in_coreference(linker):
    clauses = [("Kaban", "vendis"), ("Lodor", "vendis"), ("Kaban", "dormis"), ("Zi", "vendis")]
    assert [nugget.event for nugget in link(linker, story(*clauses))] == ["e1", "e2", "e1"]


def test_a_pronoun_that_opens_the_text_has_no_referent(linker):
    nugget = Nugget(3, 8, "kuris", "race", arguments=(Argument("doer", 0, 2, "Zi"),))
    assert linker.link("Zi kuris.", [nugget], np.ones((1, STATE_WIDTH), np.float16)) == [replace(nugget, event="e1")]


def test_the_two_tags_of_a_double_tag_are_different_happenings(linker):
    document = story(("Kaban", "vendis"), ("Kaban", "vendis"))
    doubled = tuple(replace(nugget, type=name) for nugget in document.nuggets for name in ("sale", "race"))
    assert [nugget.event for nugget in link(linker, replace(document, nuggets=doubled))] == ["e1", "e2", "e1", "e2"]


def test_happenings_are_found_to_the_end_of_a_long_document(linker):
    pause = [("Mifel", "dormis")] * 200
    document = story(*[("Kaban", "vendis"), ("Kaban", "vendis"), *pause] * 6)
    assert [nugget.event for nugget in link(linker, document)] == [f"e{n // 2 + 1}" for n in range(12)]


def test_a_happening_is_followed_from_block_to_block():
    blocks = [[(0, 1, 0.9)], [(1, 2, 0.1), (1, 3, 0.9), (2, 3, 0.1)], [(3, 4, 0.9)]]
    assert clusters(5, blocks, 0.5) == [0, 0, 2, 0, 0]


def test_the_pairs_grow_in_step_with_the_document_and_come_in_small_blocks():
    sizes = [len(block) for block in candidate_pairs([Nugget(n, n + 1, "x", "sale") for n in range(5000)])]
    assert sum(sizes) < 20 * 5000
    assert max(sizes) < 1000


def test_one_likely_pair_does_not_join_happenings_that_other_pairs_tell_apart():
    pairs = [(0, 1, 0.9), (0, 2, 0.1), (1, 2, 0.8), (0, 3, 0.1), (1, 3, 0.1), (2, 3, 0.95)]
    assert clusters(5, [pairs], 0.5) == [0, 0, 2, 2, 4]


def test_threads_get_the_same_links(stored, embeddings, linker):
    documents, fresh = list(corpus(20)), Linker(*stored, embeddings)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda d: link(fresh, d), documents)) == [link(linker, d) for d in documents]


@st.composite
def texts_with_nuggets(draw):
    parts = st.sampled_from(["Zi", "Kaban", " ", ". ", "\n", "他", "\ud800", "\0", "é", "😀", "x" * 900, " " * 900])
    text = "".join(draw(st.lists(parts, min_size=1, max_size=20)))
    spans = st.tuples(st.integers(0, len(text) - 1), st.integers(1, 3)).map(lambda s: (s[0], min(sum(s), len(text))))
    pronouns = [(n, n + 2) for n in range(len(text)) if text.startswith("Zi", n)]
    phrases = st.lists(spans | st.sampled_from(pronouns) if pronouns else spans, max_size=7)
    nuggets = []
    for start, end in sorted(draw(st.lists(spans, max_size=6))):
        arguments = tuple(Argument(draw(st.sampled_from(["doer", "new"])), a, b, text[a:b]) for a, b in draw(phrases))
        name = draw(st.sampled_from(["sale", "unseen"]))
        nuggets.append(Nugget(start, end, text[start:end], name, arguments=arguments))
    return Document("any", text, tuple(nuggets))


@pytest.mark.filterwarnings("error")
@settings(max_examples=100, derandomize=True, deadline=None)
@given(document=texts_with_nuggets())
def test_linking_any_text_adds_only_events_and_earlier_referents(linker, document):
    linked = link(linker, document)
    assert without_events(without_referents(replace(document, nuggets=linked))) == document
    events = list(dict.fromkeys((nugget.event, nugget.type) for nugget in linked))
    assert [event for event, _ in events] == [f"e{n + 1}" for n in range(len(events))]
    for pronoun in (argument for nugget in linked for argument in nugget.arguments if argument.refers_to):
        referent = pronoun.refers_to
        assert referent.start < referent.end <= pronoun.start
        assert document.text[referent.start : referent.end] == referent.text


def test_one_seed_gives_one_linker_even_from_a_single_document(embeddings):
    documents = [story(("Kaban", "vendis"), ("Zi", "vendis"))]
    first = trained_on(documents, embeddings)
    assert first == trained_on(documents, embeddings)
    assert [nugget.event for nugget in link(Linker(*first, embeddings), documents[0])] == ["e1", "e1"]


@pytest.mark.parametrize(
    "documents",
    [
        [],
        [without_events(without_referents(document)) for document in corpus(3)],
        [story(("Kaban", "vendis"), ("Lodor", "vendis")), story(("Kaban", "dormis"))],
    ],
    ids=["no documents", "no labels", "only singletons"],
)
def test_a_corpus_with_no_links_gives_a_linker_that_changes_nothing(embeddings, documents):
    assert trained_on(documents, embeddings) == ({}, {})
    document = story(("Kaban", "vendis"), ("Zi", "vendis"))
    assert link(Linker({}, {}, embeddings), document) == example(document).found


@pytest.mark.parametrize("strip", [without_events, without_referents])
def test_only_what_the_corpus_labels_is_learnt(embeddings, strip):
    document = story(("Kaban", "vendis"), ("Zi", "vendis"))
    _, second = link(Linker(*trained_on([strip(document)], embeddings), embeddings), document)
    assert (second.event is None) == (strip is without_events)
    assert (second.arguments[0].refers_to is None) == (strip is without_referents)


@pytest.mark.parametrize(
    "change",
    [
        {"roles": ["doer", "another"]},
        {"shapes": {}},
        {"coreference": {"types": [], "threshold": 0.5}},
        {"coreference": {"types": ["race", "sale"], "threshold": "high"}},
        {"pronouns": {"words": ["zi"], "longest": 9, "threshold": 0.3}},
        {"pronouns": {}},
    ],
)
def test_settings_that_do_not_fit_the_weights_are_refused(stored, embeddings, change):
    with pytest.raises((ValueError, KeyError)):
        Linker(stored[0] | change, stored[1], embeddings)


def test_another_encoders_embeddings_are_refused(stored, embeddings):
    with pytest.raises(ValueError, match="another encoder"):
        Linker(*stored, replace(embeddings, table=embeddings.table[:, :8]))


def test_linking_needs_no_pytorch():
    code = "import sys, eventnugget.detectors.transformer.linking.linker; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
