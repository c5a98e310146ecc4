"""The command line, Python, the service and spaCy give the same results for the same documents and options."""

import importlib
import json
from pathlib import Path

import pytest
import spacy
from rule_model import SMALL_MODEL, use_rules
from starlette.testclient import TestClient

import eventnugget
from eventnugget.server import create_app

WEDDING = "Ann will marry in the spring, as the whole town has known for years. She married in May. "
FORUM = f'<post title="Bob died"><quote>Gunmen killed the baker.</quote><p>Caf&eacute; <b>{WEDDING}</b></p></post>'
RECORDS = [
    {"id": "plain", "text": f"😀 Gunmen killed the baker. {WEDDING}People vote."},
    {"id": 7, "text": FORUM, "markup": "tags"},
    {"id": 2.5, "text": FORUM, "markup": "tags+quotes"},
    {"id": "unmarked", "text": FORUM},
    {"id": "scanned", "text": "Jos&eacute; mar-\nried in the ﬁrst week. She di\xaded at www.example.org/he-died."},
    {"id": "own keys", "text": WEDDING, "nuggets": 3, "event": "fair", "more": [{"a": None}]},
    {"id": "stale", "text": WEDDING, "foreign_language": "es", "nuggets": [{"start": 0, "end": 3, "type": "Old"}]},
    {"id": "surrogate", "text": f"\ud83d {WEDDING}", "\udc00": "\udc00"},
    {"id": "long", "text": "R&amp;D. " + (WEDDING * 10 + " " * 8000) * 3},  # three passages, quick to read
    {"id": "foreign", "text": "Hombres armados mataron a siete personas en la ciudad."},
    {"id": "empty", "text": ""},
]
OPTIONS = [
    {},
    {"markup": True},
    {"skip_quotes": True},
    {"triggers_only": True},
    {"threshold": 0.1},
    {"types": ["life"], "realis": ["actual"], "threshold": 0.7},
]


def flags(options):
    for name, value in options.items():
        yield f"--{name.replace('_', '-')}"
        if value is not True:
            yield ",".join(value) if isinstance(value, list) else value


def parsed(lines):
    return [json.loads(line) for line in lines.splitlines()]


@pytest.fixture
def rules(monkeypatch):
    return use_rules(monkeypatch)


@pytest.fixture(scope="module")
def nlp():
    return spacy.blank("en")


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("by_rules", [False, True])
def test_all_four_agree(run, monkeypatch, nlp, by_rules, options):
    folder = use_rules(monkeypatch) if by_rules else SMALL_MODEL
    detector = eventnugget.load(folder)
    Path("in.jsonl").write_text("".join(json.dumps(record) + "\n" for record in RECORDS))
    expected = parsed(run("detect", "in.jsonl", "-m", folder, *flags(options)).out)
    assert [record["id"] for record in expected] == [record["id"] for record in RECORDS]
    assert expected[0]["nuggets"] and expected[5]["input_nuggets"] == 3
    assert (expected[6]["detected_language"], expected[9]["foreign_language"]) == ("en", "es")
    assert "foreign_language" not in expected[6] and "detected_language" not in expected[9]

    documents = list(detector.pipe(RECORDS, **options))
    eventnugget.write(documents, "python.jsonl")
    assert parsed(Path("python.jsonl").read_text(encoding="utf-8")) == expected
    assert list(detector.pipe(eventnugget.read("python.jsonl"), **options)) == list(eventnugget.read("python.jsonl"))

    body, headers = json.dumps({"documents": RECORDS, **options}), {"content-type": "application/json"}
    answer = TestClient(create_app(detector)).post("/detect", content=body, headers=headers)
    assert answer.json() == {"documents": expected}

    for document in documents:
        if document.id == "surrogate":  # spaCy cannot hold one
            continue
        markup = {"markup": bool(document.markup), "skip_quotes": document.markup == "tags+quotes"}
        component = nlp.create_pipe("eventnugget", config={"model": str(folder), **options, **markup})
        doc = component(nlp(document.text))
        assert (doc._.detected_language, doc._.foreign_language) == (
            document.detected_language,
            document.foreign_language,
        )
        for span, nugget in zip(doc.spans["events"], document.nuggets, strict=True):
            assert span.start_char <= nugget.start < nugget.end <= span.end_char and span.label_ == nugget.type
            for name in ("realis", "score", "realis_score", "event", "arguments"):
                assert span._.get(name) == getattr(nugget, name)


def test_every_span_points_into_the_raw_text(rules):
    text = "R&amp;D. Jos&eacute; will marry. " + "It is late. " * 2000 + "She mar-\nried."
    first, last = eventnugget.load(rules)(text).nuggets
    (who,) = last.arguments
    assert (last.text, who.text, who.refers_to.text, last.event) == ("mar-\nried", "She", "Jos&eacute;", first.event)
    assert all(text[each.start : each.end] == each.text for each in (first, last, who, who.refers_to))


@pytest.mark.parametrize(
    ("option", "triggers"),
    [
        ({"types": "Life.Marry"}, ["marry", "married"]),
        ({"types": ["conflict.*", "life_marry"]}, ["killed", "marry", "married"]),
        ({"realis": "Other,Generic"}, ["marry"]),
        ({"threshold": 0.8}, ["killed", "married"]),
        ({"threshold": 0.8, "per": "event"}, ["killed", "marry", "married"]),
        ({"realis": "Other", "per": "event"}, []),
    ],
    ids=str,
)
def test_a_filter_changes_nothing_in_the_nuggets_that_it_keeps(rules, option, triggers):
    detector, text = eventnugget.load(rules), RECORDS[0]["text"]
    kept = detector(text, **option).nuggets
    assert [nugget.text for nugget in kept] == triggers and set(kept) <= set(detector(text).nuggets)


def test_triggers_only_gives_the_same_triggers_and_nothing_else(rules):
    detector = eventnugget.load(rules)
    full, bare = detector(WEDDING).nuggets, detector(WEDDING, triggers_only=True).nuggets
    assert [(n.start, n.type, n.realis, n.score, None, None) for n in full] == [
        (n.start, n.type, n.realis, n.score, n.event, n.arguments) for n in bare
    ]


def test_a_file_of_types_is_read_for_its_owner_but_never_for_a_request(run, rules):
    Path("wanted.txt").write_text("life marry\n")
    Path("a.txt").write_text(RECORDS[0]["text"], encoding="utf-8")
    detector = eventnugget.load(rules)
    (record,) = parsed(run("detect", "a.txt", "-m", rules, "--types", "wanted.txt").out)
    assert len(record["nuggets"]) == len(detector(record["text"], types="wanted.txt").nuggets) == 2
    answer = TestClient(create_app(detector)).post("/detect", json={"text": WEDDING, "types": ["wanted.txt"]})
    assert answer.status_code == 422 and "unknown type 'wanted.txt'" in answer.text


@pytest.mark.parametrize("per", ["mention", "event"])
@pytest.mark.parametrize("options", [{"types": ["Life"]}, {"realis": ["actual"], "threshold": 0.75}], ids=str)
def test_convert_filters_stored_results_as_detect_does(run, rules, options, per):
    Path("a.txt").write_text(RECORDS[0]["text"], encoding="utf-8")
    assert run("detect", "a.txt", "-m", rules, "-o", "all.jsonl").code == 0
    assert run("detect", "a.txt", "-m", rules, "-o", "detected.csv", "--per", per, *flags(options)).code == 0
    assert run("convert", "all.jsonl", "-o", "converted.csv", "--per", per, *flags(options)).code == 0
    assert Path("converted.csv").read_bytes() == Path("detected.csv").read_bytes()
    assert b"Life.Marry" in Path("converted.csv").read_bytes()
    assert b"Conflict.Attack" not in Path("converted.csv").read_bytes()


def test_convert_knows_the_inputs_own_types_and_keeps_labels_without_a_score(run):
    nuggets = [{"start": 0, "end": 3, "type": name} for name in ("product recall", "flood")]
    Path("gold.jsonl").write_text(f'{json.dumps({"text": "One", "nuggets": nuggets})}\n{{"text": "unlabelled"}}')
    wanted = ["--types", "Product-Recall,Justice.Sue", "--threshold", 0.9]
    first, second = parsed(run("convert", "gold.jsonl", "-o", "-", *wanted).out)
    assert [nugget["type"] for nugget in first["nuggets"]] == ["product recall"] and "nuggets" not in second
    assert run("convert", "gold.jsonl", "-o", "-", "--types", "flod").refused("did you mean flood")
    assert run("convert", "gold.jsonl", "-o", "-", "--threshold", 90).refused("0 to 1")


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_data_frame_goes_in_and_comes_out(rules, library):
    articles = importlib.import_module(library).DataFrame({"body": ["Nothing.", WEDDING], "desk": ["a", "b"]})
    frame = eventnugget.to_frame(eventnugget.load(rules).pipe(articles, text="body", types="Life"), per="event")
    assert type(frame) is type(articles)
    assert [list(frame[name])[-1] for name in ("whom", "realis", "mentions", "desk")] == ["Ann", "Actual", 2, "b"]
