"""The bundled Spanish and Chinese models, as a user gets them: with no option."""

import csv
from pathlib import Path

import pytest

import eventnugget

ARRESTS = {
    "en": ("Police arrested two men in Madrid yesterday.", "arrested", "two men"),
    "es": ("La policía detuvo a dos hombres en Madrid ayer.", "detuvo", "dos hombres"),
    "zh": ("警方昨天在北京逮捕了两名男子。", "逮捕", "两名男子"),
}


@pytest.fixture(scope="module")
def default():
    return eventnugget.load()


def arrests(document):
    return [nugget.text for nugget in document.nuggets if nugget.type == "Justice.Arrest-Jail"]


def test_a_mixed_export_becomes_one_table_of_dated_incidents(run):
    rows = "".join(f"2026-03-11,{text}\n" for text, _, _ in ARRESTS.values())
    Path("export.csv").write_text(f"published,text\n{rows}", "utf-8")
    assert run("detect", "export.csv", "--per", "event", "--date-field", "published", "-o", "out.csv").code == 0
    table = csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines())
    found = [
        (row["detected_language"], row["sentence"], row["trigger"], row["whom"], row["event_date"]) for row in table
    ]
    assert found == [(language, *expected, "2026-03-10") for language, expected in ARRESTS.items()]


@pytest.mark.parametrize(
    ("text", "trigger"),
    [
        ("LA POLICÍA DETUVO A DOS HOMBRES EN MADRID.", "DETUVO"),
        ("La policia arresto a dos hombres en Bogota.", "arresto"),
        ("Arrestan a narcotraficante", "Arrestan"),
        ("警方昨天在臺北逮捕了兩名男子。", "逮捕"),
    ],
)
def test_capitals_missing_accents_headlines_and_traditional_characters_are_read(default, text, trigger):
    assert arrests(default(text)) == [trigger]


def test_each_paragraph_is_read_by_its_own_model(default):
    document = default("\n\n".join(text for text, _, _ in ARRESTS.values()))
    assert arrests(document) == [trigger for _, trigger, _ in ARRESTS.values()]
    assert [nugget.event for nugget in document.nuggets] == ["e1", "e2", "e3"]


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("She was arrested in 2004.", "2004"),
        ("He resigned in March 2019.", "March 2019"),
        ("Fue detenido el 3 de mayo de 2004.", "3 de mayo de 2004"),
    ],
)
def test_an_argument_leaves_out_the_mark_after_its_number(default, text, time):
    times = [each for nugget in default(text).nuggets for each in nugget.arguments if each.role == "Time"]
    assert {(each.text, text[each.start : each.end]) for each in times} == {(time, time)}
