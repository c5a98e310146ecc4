import json
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from saving import save
from strategies import corpora
from toy import labels, toy_corpus

from eventnugget import Document, InputError, Nugget, read, write


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@given(corpora(st.text(min_size=1)), st.sampled_from(["a.jsonl", "a.jsonl.gz"]), st.floats(0, 1))
def test_json_lines_round_trip(corpus, name, score):
    corpus = [
        replace(d, extra={"k": [d.text]}, nuggets=tuple(replace(n, score=score, extra={"by": 1}) for n in d.nuggets))
        for d in corpus
    ]
    write(corpus, name)
    assert list(read(name)) == corpus


@given(corpora(st.text("ab./\\%2E: ", min_size=1, max_size=6)))
def test_brat_round_trip_with_any_id_stays_in_its_folder(corpus):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "a", "b", "brat")
        write(corpus, folder)
        assert all(folder in path.parents for path in Path(scratch).rglob("*") if path.is_file())
        assert sorted(read(folder), key=lambda document: document.id) == corpus


@given(corpora())
def test_tbf_round_trip(corpus):
    with tempfile.TemporaryDirectory() as scratch:
        write([replace(document, nuggets=None) for document in corpus], Path(scratch, "sources"))
        write(corpus, "a.tbf")
        assert list(read("a.tbf", sources=Path(scratch, "sources"))) == corpus


@given(
    st.lists(st.sampled_from([None, "A", "A", "B"]), max_size=12),
    st.sampled_from(["conll", "conll-bio1"]),
    st.integers(1, 3),
)
def test_conll_round_trip(types, format, length):
    trigger = " ".join(["w"] * length)
    step = len(trigger) + 1
    nuggets = tuple(Nugget(step * n, step * n + len(trigger), trigger, t) for n, t in enumerate(types) if t)
    corpus = [Document("# d 1", " ".join([trigger] * len(types)), nuggets), Document("empty", "", ())]
    write(corpus, "a.conll", format=format)
    assert list(read("a.conll")) == corpus


def test_conll_tags():
    nuggets = (Nugget(0, 3, "a b", "X", "Other"), Nugget(0, 3, "a b", "Y"), Nugget(4, 5, "c", "X"))
    for format, tags in [("conll", ["B-X", "I-X", "B-X", "O"]), ("conll-bio1", ["I-X", "I-X", "B-X", "O"])]:
        write([Document("d", "a b cd", nuggets)], "a.conll", format=format)
        assert [line.split("\t")[-1] for line in Path("a.conll").read_text().splitlines()[1:-1]] == tags
    assert labels(next(read("a.conll"))) == [("a b", "X", "Other"), ("c", "X", None)]


def test_conll_as_others_write_it():
    save(
        a_conll="-DOCSTART- -X- O\r\n\r\n# NN O\r\nopened VB I-life_die\r\n\r\n"
        "fire NN I-X\r\n-DOCSTART- -X- O\r\nx  S-X"
    )
    first, second = read("a.conll")
    assert (first.id, first.text, second.id) == ("a-1", "# opened\nfire", "a-2")
    assert labels(first) == [("opened", "Life.Die", None), ("fire", "X", None)]


def test_conll_with_numbered_tokens():
    save(a_conll="1\tHe\tPRP\t_\tO\r2\tdied\tVBD\tActual\tB-Life.Die\r")
    assert labels(next(read("a.conll"))) == [("died", "Life.Die", "Actual")]


def test_sources_inside_the_input_folder_are_not_more_documents():
    Path("source").mkdir()
    Path("source/d.txt").write_text("Calm.")
    save(a_tbf="#BeginOfDocument d\n#EndOfDocument\n")
    assert list(read(".", sources="source")) == [Document("d", "Calm.", ())]


def test_skipping_every_record_is_an_error(run):
    save(a_jsonl="{")
    assert run("convert", "a.jsonl", "-o", "b.jsonl", "--skip-bad").refused("line 1", "no record")


def test_brat_events_with_everything_around_them():
    save(
        a_txt="He let the man go and killed.",
        a_ann="E10\tLife_Die:T2 Agent:T3\nE2\tConflict_Attack:T2\nM1\tRealis E10 Other\nA2\tNegated E2\n\n"
        "T1\tX 3 6;15 17\tlet go\nT2\tX 22 28\tkilled\nT3\tPerson 0 2\tHe\nE1\tX:T1\n"
        "R1\tCoreference Arg1:E1 Arg2:E2\n#1\tAnnotatorNotes T1\tsure?\n*\tEquiv T1 T2\n",
        b_txt="He slept.",
        b_ann="T1\tPerson 0 2\tHe\n",
        c_txt="Not yet labelled.",
    )
    a, b, c = read(".")
    assert labels(a) == [
        ("let the man go", "X", None),
        ("killed", "Conflict.Attack", None),
        ("killed", "Life.Die", "Other"),
    ]
    assert (a.nuggets[0].fragments, b.nuggets, c.nuggets) == (((3, 6), (15, 17)), (), None)


@pytest.mark.parametrize(
    ("edited", "message"),
    [("T2\tMeet 3 8\tslept\nE2\tSleep:T2", "type on its E line"), ("T2\tSleep 3 8\tslept", "no line like E9")],
)
def test_brat_edited_by_half(run, edited, message):
    save(a_txt="He slept.", a_ann=f"T1\tSleep 0 2\tHe\nE1\tSleep:T1\n{edited}\n")
    warned = run("convert", "a.ann", "-o", "out.jsonl").err
    assert "a.ann, line 3: T2" in warned and message in warned


def test_brat_bare_spans():
    save(a_txt="He slept.", a_ann="\ufeffT1\tEVENT 3 8\tslept \r\nA1\tRealis T1 actual\r\n")
    assert labels(next(read("a.ann"))) == [("slept", "EVENT", "Actual")]


@pytest.mark.parametrize(
    ("before", "stated", "note"),
    [
        ("a\r\n" * 40, 80, "CRLF as one"),
        ("a\n" * 40, 120, "two characters"),
        ("😀" * 40, 80, "UTF-16"),
        ("😀\r\n\r\n" * 40, 160, "UTF-16 units, CRLF"),
        ("é" * 40, 80, "UTF-8 bytes"),
        ("The ", 5, "moved"),
    ],
)
def test_shifted_offsets_are_repaired_and_counted(run, before, stated, note):
    save(a_txt=before + "war and war.", a_ann=f"T1\tX {stated} {stated + 3}\twar\n")
    result = run("convert", "a.ann", "-o", "out.jsonl")
    assert note in result.err and result.err.strip().endswith(": 1")
    assert [nugget.start for nugget in next(read("out.jsonl")).nuggets] == [len(before)]


@pytest.mark.parametrize(
    ("text", "span", "found"),
    [
        ("The big war.", "0 3", "The"),
        ("war war", "2 5", "r w"),
        ("The towards it", "8 11", "rds"),
        ("Peace.", "90 93", ""),
    ],
)
def test_an_uncertain_span_is_reported(text, span, found):
    save(a_txt=text, a_ann=f"\nT1\tX {span}\twar\n")
    with pytest.raises(InputError, match=f"a.ann, line 2: expected 'war' at .*, found '{found}'"):
        list(read("a.ann"))


ERE = """<?xml version="1.0"?>{}
<deft_ere doc_id="NYT_1.5">
<relations><relation><trigger offset="0" length="1">x</trigger></relation></relations>
<hoppers><hopper><event_mention id="m" type="justice" subtype="arrestjail" realis="generic">
<trigger offset="{}" length="7">{}</trigger><em_arg>x</em_arg>
</event_mention></hopper></hoppers></deft_ere>"""


def test_rich_ere_with_sources_beside_it_or_elsewhere():
    Path("source").mkdir()
    Path("source/NYT_1.5.xml").write_text("<DOC>A &amp; B arrests</DOC>")
    Path("NYT_1.5.rich_ere.xml").write_text(ERE.format("", 15, "arrests"))
    (document,) = read("NYT_1.5.rich_ere.xml", sources="source")
    assert (document.id, document.markup) == ("NYT_1.5", "tags")
    assert labels(document) == [("arrests", "Justice.Arrest-Jail", "Generic")]
    with pytest.raises(InputError, match="--sources"):
        list(read("NYT_1.5.rich_ere.xml"))
    Path("NYT_1.5.rich_ere.xml").rename("source/NYT_1.5.rich_ere.xml")
    assert list(read("source")) == [document]
    write([document], "kept.jsonl")
    assert list(read("kept.jsonl")) == [document]


def test_xml_entities_are_not_expanded():
    Path("a.rich_ere.xml").write_text(ERE.format('<!DOCTYPE d [<!ENTITY e "arrests">]>', 15, "&e;"))
    with pytest.raises(InputError, match="entities"):
        list(read("a.rich_ere.xml"))


def test_an_id_never_leads_a_reader_out_of_the_sources():
    Path("sources").mkdir()
    save(secret_txt="private", a_tbf="#BeginOfDocument ../secret\n#EndOfDocument\n")
    with pytest.raises(InputError, match="no text for document"):
        list(read("a.tbf", sources="sources"))


def test_casie_with_a_split():
    nugget = {"startOffset": 4, "endOffset": 13, "text": "paid off"}
    event = {"type": "Attack", "subtype": "Ransom", "realis": "General", "nugget": nugget}
    record = {"content": "We paid off all.", "cyberevent": {"hopper": [{"events": [event]}]}}
    save(**{"1_json": json.dumps(record), "2_json": json.dumps(record)}, split_lst="2.txt\r\n", wrong_lst="3\n2")
    (document,) = read(".", format="casie", ids="split.lst")
    assert (document.id, labels(document)) == ("2", [("paid off", "Attack.Ransom", "Generic")])
    with pytest.raises(InputError, match="1 of its 2 ids"):
        list(read(".", format="casie", ids="wrong.lst"))


def test_maven():
    content = [
        {"sentence": "Calm.", "tokens": ["Calm", "."]},
        {"sentence": 'The "war" broke out.', "tokens": ["The", "``", "war", "''", "broke", "out", "."]},
    ]
    events = [{"type": "Process_start", "mention": [{"trigger_word": "broke out", "sent_id": 1, "offset": [4, 6]}]}]
    records = [{"id": "m", "content": content, "events": events}, {"id": "t", "content": content, "candidates": []}]
    save(a_jsonl="\n".join(map(json.dumps, records)))
    labelled, test = read("a.jsonl", format="maven")
    assert (labelled.text, labelled.nuggets[0].start, test.nuggets) == ('Calm.\nThe "war" broke out.', 16, None)


def test_a_conversion_says_what_it_loses(run):
    corpus = toy_corpus(20)
    write(corpus, "a.jsonl")
    doubles = sum(d.text.count("Gunmen") for d in corpus)
    assert f"(double tags and overlaps): {doubles}\n" in run("convert", "a.jsonl", "-o", "a.conll").err


def test_a_brat_folder_is_never_written_over(run):
    write(toy_corpus(2), "a.jsonl")
    assert run("convert", "a.jsonl", "-o", "brat").code == 0
    assert run("convert", "a.jsonl", "-o", "brat").refused("already exists")


def test_a_failed_write_leaves_nothing():
    with pytest.raises(InputError, match="used twice"):
        write(toy_corpus(1) * 2, "a.tbf")
    assert list(Path().iterdir()) == []
