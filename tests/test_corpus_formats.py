"""Arguments and coreference in brat, BioNLP, TBF, ERE, CASIE and MAVEN, and CoNLL as other programs write it."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from saving import save
from strategies import linked_corpora
from toy import labels

from eventnugget import Document, InputError, Nugget, read, score, write
from eventnugget.document import Argument, Markup


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def roles(nugget):
    return nugget.arguments and [(argument.role, argument.text) for argument in nugget.arguments]


def events(document):
    return [nugget.event for nugget in document.nuggets]


def assert_brat_accepts(path):
    """Applies the rules of brat's parser: it splits at single separators, and compares each span with its text."""
    text = path.with_suffix(".txt").read_bytes().decode("utf-8-sig")
    lines = [line.split("\t", 2) for line in path.read_bytes().decode().splitlines()]
    ids = [name for name, *_ in lines]
    assert len(set(ids)) == len(ids)
    for name, data, *tail in lines:
        if name[0] == "T":
            spans = [map(int, span.split(" ")) for span in data.split(" ", 1)[1].split(";")]
            assert tail == [" ".join(text[start:end] for start, end in spans)]
        elif name[0] == "E":
            assert all(member.count(":") == 1 and member.split(":")[1] in ids for member in data.split(" "))


@given(linked_corpora())
def test_brat_accepts_what_we_write_and_it_reads_back(corpus):
    with tempfile.TemporaryDirectory() as scratch:
        write(corpus, folder := Path(scratch, "brat"))
        for path in folder.glob("*.ann"):
            assert_brat_accepts(path)
        assert list(read(folder)) == corpus


def test_a_trigger_over_a_line_break_is_written_to_brat_in_fragments():
    document = Document("d", "They opened \r\nfire.", (Nugget(5, 18, "opened \r\nfire", "war: attack"),))
    write([document], "brat")
    assert Path("brat/d.ann").read_text().splitlines()[0] == "T1\twar_x3A__x20_attack 5 11;14 18\topened fire"
    assert list(read("brat")) == [document]


def test_awkward_ids_come_back_from_brat_and_suit_any_disk():
    ids = ["b.cmp", "y.unfinished/c", "b", "B", "b.txt", "b.txt/c", "b.ann/c", "Dir/x", "dir/y", "nul", "COM1.x/aux"]
    ids += ["end.", "end ", "_temporary/z", "~$lock", "annotation.conf/a", "é", "e\u0301", "B%+2", "50%25"]
    corpus = [Document(name, "Calm.", ()) for name in ids]
    write(corpus, "brat")
    assert sorted(document.id for document in read("brat")) == sorted(ids)
    paths = list(Path("brat").rglob("*"))
    assert len({str(path).casefold() for path in paths}) == len(paths)
    assert not {path.name.split(".")[0].lower() for path in paths} & {"nul", "com1", "aux"}
    write([Document(name, "Calm.") for name in ids], "unlabelled")
    assert sorted(document.id for document in read("unlabelled")) == sorted(ids)
    write(corpus[:11], "a.tbf")
    assert list(read("a.tbf", sources="brat")) == corpus[:11]


def test_someone_elses_escapes_stay_in_a_brat_id():
    save(**{"New%20York_txt": "Calm.", "New%20York_ann": ""})
    assert next(read(".")).id == "New%20York"


def test_an_id_too_long_for_a_file_is_named():
    with pytest.raises(InputError, match="too long"):
        write([Document("x" * 300, "Calm.", ())], "brat")


CELLS = """T1\tBinding 4 9\tbinds
T2\tProtein 0 3\tIL2
T3\tProtein 10 13\tCD4
T4\tProtein 18 21\tCD8
T5\tInhibition 29 35\tblocks
T6\tBinding 41 48\tbinding
E1\tBinding:T1 Theme:T2 Theme2:T3
E2\tBinding:T1 Theme:T2 Theme2:T4
E3\tInhibition:T5 Cause:E1 Arg0:T2
E4\tBinding:T6
"""


@pytest.mark.parametrize("link", ["*\tEquiv E1 E4", "R1\tCoreference Arg1:E4 Arg2:E1", "R1\tcoref Arg1:E1 Arg2:T6"])
def test_brat_arguments_and_coreference(link):
    save(a_txt="IL2 binds CD4 and CD8, which blocks more binding.", a_ann=CELLS + link, b_txt="x", b_ann="")
    document, _ = read(".")
    assert list(map(roles, document.nuggets)) == [
        [("Theme", "IL2"), ("Theme", "CD4")],
        [("Theme", "IL2"), ("Theme", "CD8")],
        [("Cause", "binds"), ("Arg0", "IL2")],
        (),
    ]
    assert events(document) == ["e1", "e2", "e3", "e1"]


def test_an_argument_that_is_an_event_is_written_to_brat_as_one_but_never_in_a_circle():
    fire = Nugget(0, 4, "Fire", "Fire", arguments=(Argument("Result", 5, 10, "kills"),))
    kills = Nugget(5, 10, "kills", "Die", arguments=(Argument("Cause", 0, 4, "Fire"),))
    write([Document("d", "Fire kills", (fire, kills))], "brat")
    assert {"E1\tFire:T1 Result:E2", "E2\tDie:T2 Cause:T3"} < set(Path("brat/d.ann").read_text().splitlines())


def test_a_brat_corpus_with_no_argument_or_link_says_nothing_on_them():
    save(a_txt="He slept.", a_ann="T1\tSleep 3 8\tslept\nE1\tSleep:T1\nT2\tP 0 2\tHe\nT3\tP 0 1\tH\n*\tEquiv T2 T3")
    assert next(read(".")).nuggets == (Nugget(3, 8, "slept", "Sleep"),)


def test_bionlp():
    save(
        p_txt="TNF induces IL6.",
        p_a1="T1\tProtein 0 3\tTNF\nT2\tProtein 12 15\tIL6\n",
        p_a2="T3\tRegulation 4 11\tinduces\nE1\tRegulation:T3 Cause:T1 Theme:T2\nM1\tSpeculation E1\n",
        q_txt="TNF.",
        q_a1="T1\tProtein 0 3\tTNF\n",
        q_a2="",
    )
    induced, empty = read(".")
    assert (labels(induced), empty.nuggets) == ([("induces", "Regulation", None)], ())
    assert roles(induced.nuggets[0]) == [("Cause", "TNF"), ("Theme", "IL6")]
    assert list(read("q.a2")) == [empty]


@given(linked_corpora(with_arguments=False))
def test_coreference_round_trip_through_tbf(corpus):
    with tempfile.TemporaryDirectory() as scratch:
        write([replace(document, nuggets=None) for document in corpus], Path(scratch, "sources"))
        write(corpus, "a.tbf")
        assert list(read("a.tbf", sources=Path(scratch, "sources"))) == corpus


@pytest.mark.parametrize(
    ("output", "lost"),
    [("a.conll", {"Event arguments", "Coreference links"}), ("a.tbf", {"Event arguments"}), ("brat", set())],
)
def test_what_an_output_cannot_hold_is_counted(run, output, lost):
    war = Nugget(0, 3, "War", "X", event="w", arguments=(Argument("Kind", 5, 8, "war"),))
    write([Document("d", "War, war", (war, Nugget(5, 8, "war", "X", event="w")))], "a.jsonl")
    counted = run("convert", "a.jsonl", "-o", output).err
    names = ("Event arguments", "Coreference links")
    assert {name for name in names if f"{name} that the format cannot hold: 1" in counted} == lost


MENTION = '<event_mention type="life" subtype="die" realis="actual"><trigger offset="{}" length="{}">{}</trigger>{}'
DIED, DEATH = (MENTION.format(*each) + "</event_mention>" for each in [(14, 4, "died", "{}"), (28, 5, "death", "")])
OBITUARY = "Ann fell. She died today. A death."


def test_rich_ere_arguments_and_hoppers():
    entities = (
        '<entities><entity id="a"><entity_mention id="m2" noun_type="PRO" offset="10" length="3">'
        '<mention_text>She</mention_text></entity_mention><entity_mention id="m1" noun_type="NAM" offset="0" '
        'length="3"><mention_text>Ann</mention_text></entity_mention></entity></entities>'
        '<fillers><filler id="f1" offset="19" length="5" type="time">today</filler></fillers>'
    )
    died = DIED.format('<em_arg entity_mention_id="m2" role="victim"/><em_arg filler_id="f1" role="time"/>')
    Path("d.txt").write_text(OBITUARY)
    hoppers = f'<hoppers><hopper id="h-1">{died}{DEATH}</hopper></hoppers>'
    Path("d.rich_ere.xml").write_text(f'<deft_ere doc_id="d">{entities}{hoppers}</deft_ere>')
    (document,) = read(".")
    assert list(map(roles, document.nuggets)) == [[("victim", "She"), ("time", "today")], ()]
    assert (document.nuggets[0].arguments[0].refers_to.text, events(document)) == ("Ann", ["h-1", "h-1"])


@pytest.mark.parametrize(
    ("name", "xml", "expected"),
    [
        ("d.event_nuggets.xml", '<document doc_id="d">{}</document>', [None, None]),
        ("d.event_hoppers.xml", "<any><hoppers><hopper>{}</hopper></hoppers></any>", ["e1", "e1"]),
        ("d.event_nuggets.xml", "<document/>", []),
    ],
)
def test_the_xml_of_tac_2015_with_any_root(name, xml, expected):
    Path("d.txt").write_text(OBITUARY)
    Path(name).write_text(xml.format(DIED.format("") + DEATH))
    (document,) = read(name)
    assert events(document) == expected and all(nugget.arguments is None for nugget in document.nuggets)


def test_a_document_with_both_files_of_tac_2015_is_read_once():
    Path("d.txt").write_text(OBITUARY)
    Path("d.event_nuggets.xml").write_text(f'<document doc_id="d">{DEATH}</document>')
    Path("d.event_hoppers.xml").write_text(f"<document><hopper>{DEATH}</hopper></document>")
    assert [(document.id, events(document)) for document in read(".")] == [("d", ["e1"])]


def test_a_source_is_not_taken_for_ere_with_no_events():
    save(d_xml="<DOC>Ann fell.</DOC>")
    with pytest.raises(InputError, match="give the annotation file"):
        list(read("d.xml", format="ere"))


def test_casie_arguments_are_repaired_or_dropped_and_hoppers_are_events(run):
    def span(start, text):
        return {"startOffset": start, "endOffset": start + len(text), "text": text}

    def event(nugget, *arguments):
        return {"type": "Attack", "subtype": "Ransom", "nugget": nugget, "argument": list(arguments)}

    paid = event(
        span(3, "paid"), {**span(9, "$40"), "role": {"type": "Price"}}, {**span(0, "Bob"), "role": {"type": "V"}}
    )
    hoppers = [{"events": [paid, event(span(17, "payment"))]}, {"events": [event(span(0, "We"))]}]
    save(a_json=json.dumps({"content": "We paid $40. The payment hurt.", "cyberevent": {"hopper": hoppers}}))
    assert "cannot be repaired: 1" in run("convert", "a.json", "--from", "casie", "-o", "a.jsonl").err
    (document,) = read("a.jsonl")
    assert (list(map(roles, document.nuggets)), events(document)) == ([[("Price", "$40")], (), ()], ["e1", "e1", "e2"])


def test_maven_mentions_of_one_event_corefer():
    content = [{"sentence": "War, a long war", "tokens": ["War", ",", "a", "long", "war"]}]
    mentions = [{"sent_id": 0, "offset": [0, 1]}, {"sent_id": 0, "offset": [4, 5]}]
    save(
        a_jsonl=json.dumps({"id": "m", "content": content, "events": [{"id": "f3", "type": "W", "mention": mentions}]})
    )
    (document,) = read("a.jsonl", format="maven")
    assert events(document) == ["f3", "f3"] and document.nuggets[0].arguments is None


@pytest.mark.parametrize("gap", ["\t", " "])
def test_conll_comments_are_no_tokens_but_hashtags_are(gap):
    comments = "# text = Take vitamin B-12\n# checked by O\n#note\n# e-mail\n#lang = I-Kiribati\n"
    save(a_conll=comments + "We O\n#struck B-Strike\n# O\n1 O\n".replace(" ", gap))
    (document,) = read("a.conll")
    assert (document.text, labels(document)) == ("We #struck # 1", [("#struck", "Strike", None)])


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("O B I B", [("opened fire", "EVENT"), ("twice", "EVENT")]),
        ("O EVENT O EVENT", [("opened", "EVENT"), ("twice", "EVENT")]),
        ("O Attack Attack Life.Die", [("opened fire", "Attack"), ("twice", "Life.Die")]),
        ("_ End-Org _ _", [("opened", "End-Org")]),
        ("0 1 0 0", [("opened", "EVENT")]),
    ],
)
def test_conll_tags_with_no_prefix_or_no_type(tags, expected):
    rows = zip(["word", "They", "opened", "fire", "twice"], ["tag", *tags.split()], strict=True)
    save(a_conll="\n".join(map("\t".join, rows)))
    assert [(nugget.text, nugget.type) for nugget in next(read("a.conll")).nuggets] == expected


@pytest.mark.parametrize("rows", ["He PRP\nran VBD", "He PRP B-X\nran VBD", "He PRP O\nran VBD"])
def test_a_part_of_speech_is_not_taken_for_a_conll_tag(rows):
    save(a_conll=rows)
    with pytest.raises(InputError, match="no tag in the last column"):
        list(read("a.conll"))


def test_conll_files_with_different_names_are_scored_against_each_other(run):
    save(truth_conll="He O\nleft B-Go\n-DOCSTART-\nGo B-Go", mine_conll="He O\nleft B-Go\n-DOCSTART-\nGo B-Go")
    assert json.loads(run("score", "truth.conll", "mine.conll", "--json").out)["micro"]["mention_type"]["f1"] == 100
    assert score(read("truth.conll"), read("mine.conll")).micro["mention_type"].f1 == 100
    assert len({document.id for document in read(".")}) == 4


def test_markup_gives_no_conll_tokens():
    write(
        [Document("d", "<p>Jos&eacute; <b>left</b></p>", (Nugget(18, 22, "left", "Go"),), markup=Markup.TAGS)],
        "a.conll",
    )
    (document,) = read("a.conll")
    assert (document.text, labels(document)) == ("José left", [("left", "Go", None)])
