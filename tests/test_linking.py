"""Coreference and pronoun referents, learnt from a made-up language with its own types, roles and pronouns."""

import json
import random
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from eventnugget.detectors.transformer.embeddings import Embeddings
from eventnugget.detectors.transformer.linking.blocks import blocks
from eventnugget.detectors.transformer.linking.clustering import clusters
from eventnugget.detectors.transformer.linking.linker import Linker
from eventnugget.detectors.transformer.linking.pair_head import pair_logits
from eventnugget.detectors.transformer.linking.training import LinkExample, train_linker
from eventnugget.detectors.transformer.training.gold import GoldTargets
from eventnugget.detectors.transformer.training.labels import Labels, by_trigger
from eventnugget.detectors.transformer.training.link_lessons import link_lessons
from eventnugget.detectors.transformer.training.network import PairScorer
from eventnugget.detectors.transformer.training.targets import Lessons
from eventnugget.detectors.transformer.windows import WindowCutter
from eventnugget.document import Argument, Document, Nugget, Referent

NAMES = [first + last for first in ("Ka", "Lo", "Mi", "Nu", "Po", "Re") for last in ("ban", "dor", "fel", "gim")]
TYPES = {"vendis": "sale", "kuris": "race"}
STATE_WIDTH = 20


@pytest.fixture(scope="module")
def embeddings():
    vocabulary = {word: n for n, word in enumerate(["[UNK]", ".", "Zi", "dormis", "apud", "domo", *TYPES, *NAMES])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFD(), normalizers.StripAccents()])
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing((".", 1), (".", 1))
    table = np.random.default_rng(0).integers(-127, 128, (len(vocabulary), STATE_WIDTH), np.int8)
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
    _, found, states = example(document)
    return linker.link([(document.text, found, states)])[0]


def trained_on(documents, embeddings, seed=0, **more):
    return train_linker(list(documents), lambda labelled: list(map(example, labelled)), embeddings, seed, **more)


@pytest.fixture(scope="module")
def stored(embeddings):
    learnt, files = trained_on(corpus(110), embeddings)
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
    assert link(linker, Document("story", "Zi kuris.", (nugget,))) == [replace(nugget, event="e1")]


def test_a_pronoun_is_known_however_the_tokenizer_lets_it_be_spelt(linker):
    document = story(("Mifel", "dormis"), ("Zi", "kuris"))
    text = document.text.replace("Zi", "ZÍ")
    found = [nugget.moved(text, lambda span: span) for nugget in example(document).found]
    (nugget,) = link(linker, Document("story", text, tuple(found)))
    assert nugget.arguments[0].refers_to.text == "Mifel"


def test_types_and_roles_that_training_never_saw_are_linked_too(linker):
    document = story(("Kaban", "vendis"), ("Lodor", "vendis"), ("Kaban", "vendis"), ("Lodor", "vendis"))
    renamed = [
        replace(n, type="recall", arguments=(replace(n.arguments[0], role="Affected"),)) for n in document.nuggets
    ]
    assert [nugget.event for nugget in link(linker, replace(document, nuggets=renamed))] == ["e1", "e2", "e1", "e2"]


def test_a_script_with_no_spaces_and_no_capitals_is_linked():
    names, rng = ["张伟", "王芳", "李娜", "刘洋", "陈静", "杨帆"], random.Random(0)
    pieces = ["<unk>", "▁", "。", "他", *"辞职了", *"".join(names)]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=0))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    table = np.random.default_rng(0).integers(-127, 128, (len(pieces), STATE_WIDTH), np.int8)
    embeddings = Embeddings(tokenizer, table, np.full(len(pieces), 0.01, np.float32))

    def resignations(*people):
        text, nuggets = "", []
        for person in people:
            start, end = len(text), len(text) + len(person)
            name = Referent(start, end, person) if person != "他" else nuggets[-1].extra["name"]
            who = Argument("Person", start, end, person, refers_to=name if person == "他" else None)
            nuggets.append(
                Nugget(end, end + 2, "辞职", "quit", event=name.text, arguments=(who,), extra={"name": name})
            )
            text += f"{person}辞职了。"
        return Document("story", text, tuple(nuggets))

    casts = (rng.sample(names, 2) for _ in range(60))
    documents = [resignations(cast[0], *rng.choices([*cast, "他"], k=4)) for cast in casts]
    linked = link(Linker(*trained_on(documents, embeddings), embeddings), resignations("王芳", "刘洋", "他", "王芳"))
    assert [nugget.event for nugget in linked] == ["e1", "e2", "e2", "e1"]
    assert linked[2].arguments[0].refers_to.text == "刘洋"


def test_a_teachers_stored_labels_give_back_its_mentions_and_links(embeddings):
    taught = story(("Kaban Lodor", "vendis"), ("Mifel", "vendis"), ("Kaban Lodor", "vendis"))
    labels = Labels.of([taught], has_open_types=False)
    tokenized = WindowCutter(embeddings.tokenizer, 32).cut(taught.text)
    targets = GoldTargets(labels, Counter())(tokenized, 0, by_trigger(taught).items())
    lessons = list(link_lessons(Lessons.of({taught.text: targets}, labels), [taught, story(("Mifel", "dormis"))]))

    (lesson,) = (lesson for lesson in lessons if lesson.mentions)
    first, second, third = (nugget.start for nugget in taught.nuggets)
    assert lesson.links == {(first, second): 0, (first, third): 1, (second, third): 0}
    assert [(m.text, m.type, [(a.role, a.text) for a in m.arguments]) for m in lesson.mentions] == [
        ("vendis", "sale", [("doer", name)]) for name in ("Kaban Lodor", "Mifel", "Kaban Lodor")
    ]
    assert trained_on([taught], embeddings, lessons=lessons) != trained_on([taught], embeddings)


def test_the_pair_head_says_in_numpy_what_it_says_in_training():
    torch.manual_seed(0)
    scorer, starts = PairScorer(STATE_WIDTH), [0, 1, 3, 10, 255, 3000]
    torch.nn.init.normal_(scorer.distances)
    states = torch.randn(len(starts), STATE_WIDTH).half()
    (block,) = blocks(None, "", [Nugget(start, start + 1, "x", "sale") for start in starts])
    pairs = torch.tensor(block.pairs).T
    expected = scorer(*states.float()[pairs], torch.tensor(starts)[pairs].diff(dim=0)[0])
    head = {name: weight.numpy() for name, weight in scorer.state_dict().items()}
    assert pair_logits(head, block, states.numpy()) == pytest.approx(expected.detach().numpy(), abs=1e-4)


def test_the_two_tags_of_a_double_tag_are_different_happenings(linker):
    document = story(("Kaban", "vendis"), ("Kaban", "vendis"))
    doubled = tuple(replace(nugget, type=name) for nugget in document.nuggets for name in ("sale", "race"))
    assert [nugget.event for nugget in link(linker, replace(document, nuggets=doubled))] == ["e1", "e2", "e1", "e2"]


@pytest.mark.parametrize("sellers", [("Kaban", "Kaban"), ("Kaban", "Lodor")])
def test_double_tagged_triggers_are_linked_under_both_types_or_neither(linker, sellers):
    """The races have one runner whoever sells, so by themselves they would be linked in both cases."""
    document = story(*((name, "vendis") for name in sellers))
    runner = document.nuggets[0].arguments
    doubled = tuple(each for n in document.nuggets for each in (n, replace(n, type="race", arguments=runner)))
    sale, race, later_sale, later_race = (nugget.event for nugget in link(linker, replace(document, nuggets=doubled)))
    assert (sale == later_sale) == (race == later_race)


def test_happenings_are_found_to_the_end_of_a_long_document(linker):
    pause = [("Mifel", "dormis")] * 200
    document = story(*[("Kaban", "vendis"), ("Kaban", "vendis"), *pause] * 6)
    assert [nugget.event for nugget in link(linker, document)] == [f"e{n // 2 + 1}" for n in range(12)]


def test_a_happening_is_followed_from_block_to_block():
    scored = [[(0, 1, 0.9)], [(1, 2, 0.1), (1, 3, 0.9), (2, 3, 0.1)], [(3, 4, 0.9)]]
    assert clusters(5, scored) == [0, 0, 2, 0, 0]


def test_the_pairs_grow_in_step_with_the_document_and_come_in_small_blocks():
    sizes = [len(block.pairs) for block in blocks(None, "", [Nugget(n, n + 1, "x", "sale") for n in range(5000)])]
    assert sum(sizes) < 20 * 5000
    assert max(sizes) < 1000


def test_one_likely_pair_does_not_join_happenings_that_other_pairs_tell_apart():
    pairs = [(0, 1, 0.9), (0, 2, 0.1), (1, 2, 0.8), (0, 3, 0.1), (1, 3, 0.1), (2, 3, 0.95)]
    assert clusters(5, [pairs]) == [0, 0, 2, 2, 4]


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


@settings(max_examples=30, derandomize=True, deadline=None)
@given(documents=st.lists(texts_with_nuggets() | st.sampled_from(list(corpus(8))), min_size=2, max_size=5))
def test_no_bit_of_a_pairs_score_depends_on_the_other_documents(linker, documents):
    def scores(batch):
        seen = []

        def watched(count, scored):
            seen.append(list(scored))
            return clusters(count, seen[-1])

        with mock.patch("eventnugget.detectors.transformer.linking.linker.clusters", watched):
            linked = linker.link([(document.text, *example(document)[1:]) for document in batch])
        return list(zip(linked, seen, strict=True))

    assert scores(documents) == [scores([document])[0] for document in documents]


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
def test_a_corpus_with_no_links_gives_no_linker(embeddings, documents):
    assert trained_on(documents, embeddings) == ({}, {})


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
        {"coreference": {"types": []}},
        {"pronouns": {"words": ["zi"], "longest": 9}},
        {"pronouns": {"words": ["zi"]}},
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
