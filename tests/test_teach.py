"""Teaching the bundled English model, from the command line and from Python."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

import eventnugget
from eventnugget import Document, Nugget, Realis

EXAMPLES = """\
type,example,description
Product recall,The bakery [recalled] its nut bars.,A maker asks for goods back.
Product recall,A [recall] of the kettles began on Monday.,
Product recall,The firm is [recalling] 900 bicycles.,
none,He [recalled] his years at school.,
Weather.RiverFlood,Water [flooded] the lower streets.,
Weather.RiverFlood,The [flood] ruined the harvest.,
Weather.RiverFlood,The stream [inundated] two farms.,
earthquake,,
"""
EXAMPLES_FOLDER = Path(__file__).parent.parent / "examples"
NEWS = [
    "Volvo recalled 5,000 trucks in Sweden on Tuesday. The recall surprised dealers.",
    "Gunmen killed seven people in Jos, and police arrested two men after the floods.",
    "An earthquake struck the island. The president met survivors and promised to resign.",
]


def found(detector, text):
    return {(nugget.text, nugget.type) for nugget in detector(text).nuggets}


def taught(folder, rows, base="en", **options):
    folder.mkdir(exist_ok=True)
    (folder / "types.csv").write_text(rows, encoding="utf-8")
    return eventnugget.teach(eventnugget.read(folder / "types.csv"), folder / "model", base=base, **options)


@pytest.fixture(scope="module")
def english():
    return eventnugget.load("en")


@pytest.fixture(scope="module")
def mine(tmp_path_factory, english):
    return taught(tmp_path_factory.mktemp("taught"), EXAMPLES, english)


def test_new_types_are_found_from_examples_or_a_name_and_keep_their_spelling(mine):
    assert ("recalled", "Product recall") in found(mine, NEWS[0])
    assert ("floods", "Weather.RiverFlood") in found(mine, NEWS[1])
    assert ("earthquake", "earthquake") in found(mine, NEWS[2])
    assert not found(mine, "She recalled her years at college.")


def test_a_counter_example_reaches_its_sense_among_other_sentences(english, tmp_path):
    detector = eventnugget.teach(eventnugget.read(EXAMPLES_FOLDER / "my-types.csv"), tmp_path / "model", base=english)
    text = "Floods hit the valley on Thursday. A farmer recalled that the river had been as high only once in his life."
    assert found(detector, text) == {("Floods", "flood")}
    assert [n.start for n in detector("Toyota recalled the cars. She recalled her childhood.").nuggets] == [7]
    assert "flood" not in dict(map(reversed, found(detector, "The ticket office was flooded with calls.")))


def test_a_word_scores_more_near_the_topic_that_its_type_is_named_after(english, tmp_path):
    def scores(name):
        examples = [
            "Ann [found] a vulnerability.",
            "The vulnerability was [discovered].",
            "We [spotted] the vulnerability.",
        ]
        detector = taught(
            tmp_path, "\n".join(["type,example", *(f"{name},{each}" for each in examples)]), english, only=True
        )
        texts = [f"Researchers found a {thing} in the printer." for thing in ("vulnerability", "coin")]
        return [max((n.score for n in each.nuggets), default=0) for each in detector.pipe(texts, threshold=0)]

    (on_topic, off_topic), (plain_on_topic, plain_off_topic) = scores("Discover vulnerability"), scores("Discover")
    assert on_topic > 0.5 and off_topic < plain_off_topic and on_topic - off_topic > plain_on_topic - plain_off_topic


def test_a_new_type_gets_realis_arguments_and_coreference(mine):
    first, second = (nugget for nugget in mine(NEWS[0]).nuggets if nugget.type == "Product recall")
    assert first.realis is Realis.ACTUAL and 0 < first.realis_score <= 1 and first.event and second.event
    assert {("Agent", "Volvo"), ("Time", "Tuesday")} <= {(each.role, each.text) for each in first.arguments}


def test_built_in_types_keep_their_results(mine, english):
    def built_in(detector):
        nuggets = (n for document in detector.pipe(NEWS, threshold=0.05) for n in document.nuggets)
        return [(n.start, n.type, n.score, n.realis, n.arguments) for n in nuggets if n.type in english.manifest.types]

    assert built_in(mine) == built_in(english) != []


def test_a_result_depends_on_neither_its_neighbours_nor_the_threshold(mine):
    together = [document.nuggets for document in mine.pipe([*NEWS, "", "…"], threshold=0, triggers_only=True)]
    alone = [mine(text, threshold=0.6, triggers_only=True).nuggets for text in (*NEWS, "", "…")]
    assert [tuple(nugget for nugget in nuggets if nugget.score >= 0.6) for nuggets in together] == alone


def test_teaching_a_taught_model_adds_to_it_and_only_drops_the_built_in_types(mine, tmp_path):
    more = taught(tmp_path, "type,example\nLife.Die,Two men [died].\nvaccination,\n", mine, only=True)
    assert more.manifest.types == ["Life.Die", "Product recall", "Weather.RiverFlood", "earthquake", "vaccination"]
    assert found(more, NEWS[1]) == {("killed", "Life.Die"), ("floods", "Weather.RiverFlood")}


def test_a_later_row_overrules_an_earlier_one(mine, tmp_path):
    later = taught(tmp_path, "type,example\nnone,The stream [inundated] two farms.\n", mine)
    assert not found(later, "The stream inundated two farms.")
    assert later.manifest.training["taught"]["Weather.RiverFlood"]["examples"] == 2


def test_rows_can_extend_a_built_in_type_or_speak_against_it(english, tmp_path):
    rows = "type,example\nlife.die,The old king [kicked] the bucket.\nnone,Police [arrested] the thief.\n"
    detector = taught(tmp_path, rows, english)
    assert detector.manifest.types == english.manifest.types
    assert ("kicked", "Life.Die") in found(detector, "The old king kicked the bucket.")
    assert found(english, "Police arrested a thief.") and not found(detector, "Police arrested a thief.")
    assert detector("They married in June.").nuggets == english("They married in June.").nuggets


def test_double_tags_several_words_and_one_word_in_two_senses(english, tmp_path):
    rows = """type,example
        theft,Hackers [stole] the passwords.
        breach,Hackers [stole] the passwords.
        outage,The site [went down] at noon.
        outage,Our servers [went down] again.
        outage,The network [went offline] for hours.
        rocket launch,NASA [launched] a rocket to Mars.
        product launch,Sony [launched] a new phone.
    """
    detector = taught(tmp_path, rows, english, only=True)
    assert found(detector, "Hackers stole the emails.") == {("stole", "theft"), ("stole", "breach")}
    assert found(detector, "The website went down on Friday.") == {("went down", "outage")}
    assert found(detector, "China launched a rocket into orbit.") == {("launched", "rocket launch")}
    assert found(detector, "Apple launched a new tablet.") == {("launched", "product launch")}


def test_a_name_is_read_in_its_other_forms_and_with_its_words_parted(english, tmp_path):
    detector = taught(tmp_path, "type,example\nBesieging,\nAttack.Databreach,\n", english, only=True)
    assert found(detector, "The army besieged the town for a month.") == {("besieged", "Besieging")}
    assert found(detector, "The breach exposed the data of a million customers.") >= {("breach", "Attack.Databreach")}
    assert not found(detector, "The data are in the second table.")


def test_taught_types_have_a_lower_threshold_unless_the_user_gives_one(english, tmp_path):
    names = "growth storm agreement investigation damage rescue closure reporting decision warning"
    detector = taught(tmp_path, "\n".join(["type", *names.split()]), english)
    text = " ".join(path.read_text(encoding="utf-8") for path in sorted(EXAMPLES_FOLDER.glob("*.csv")))
    limit, default = detector.manifest.threshold, detector(text).nuggets
    doubtful = [nugget for nugget in default if nugget.score < limit]
    assert doubtful and all(n.score >= 0.3 and n.type not in english.manifest.types for n in doubtful)
    assert len(detector(text, threshold=limit).nuggets) == len(default) - len(doubtful)


def test_a_description_can_stand_in_for_a_name(english, tmp_path):
    detector = taught(tmp_path, "type,description\nT1,A volcano erupts.\n", english, only=True)
    assert found(detector, "The volcano erupted on Friday, and flights were cancelled.") == {("erupted", "T1")}


def test_a_code_with_nothing_to_explain_it_gets_a_warning(english, tmp_path, caplog):
    taught(tmp_path, "type,example\nT1,It [rained].\nT2,\n", english)
    (warning,) = (record.getMessage() for record in caplog.records if record.levelname == "WARNING")
    assert "line 3" in warning and "'T2'" in warning


def test_what_will_have_little_effect_gets_a_warning(english, tmp_path, caplog):
    german = "flood,Die Stadt wurde am Montag nach dem starken Regen völlig [überflutet]."
    taught(tmp_path, f"type,example,description\n{german},\nLife.Die,,Someone dies.\n", english)
    language, description = (record.getMessage() for record in caplog.records if record.levelname == "WARNING")
    assert "line 2" in language and "(de)" in language
    assert "line 3" in description and "'Life.Die'" in description


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="The bundled encoders score these below the threshold.")
@pytest.mark.parametrize(
    ("rows", "text", "expected"),
    [
        (
            "type,description\nT1,A volcano erupts.\n",
            "Etna erupted on Friday, and flights were cancelled.",
            ("erupted", "T1"),
        ),
        (
            "type,example\nA,El río [inundó] el pueblo.\nA,Las [inundaciones] siguen.\n",
            "The river flooded the town after the earthquake.",
            ("flooded", "A"),
        ),
    ],
)
def test_a_type_is_found_far_from_what_was_taught(tmp_path, rows, text, expected):
    assert expected in found(taught(tmp_path, rows, None, only=True), text)


def test_a_model_taught_from_the_default_learns_in_any_language_and_finds_in_all(tmp_path):
    rows = "type,example\nA,El río [inundó] el pueblo.\nA,Las [inundaciones] siguen.\nB,四川发生[地震]。\nwildfire,\n"
    detector = taught(tmp_path, rows, None, only=True)
    texts = {
        "The earthquake was felt across the north of the country.": ["B"],
        "Un terremoto de gran fuerza provocó varias inundaciones en la costa.": ["B", "A"],
        "地震之后当地又发生了山火。": ["B", "wildfire"],
    }
    assert {d.text: [nugget.type for nugget in d.nuggets] for d in detector.pipe(list(texts))} == texts


def test_documents_teach_their_nuggets_and_nothing_about_their_other_words(english, tmp_path):
    text = "The town flooded in May, and flooded again in June."
    documents = [Document("d", text, (Nugget(9, 16, "flooded", "inundation"),))]
    detector = eventnugget.teach(documents, tmp_path / "model", base=english, only=True)
    assert [nugget.start for nugget in detector(text).nuggets] == [9, 29]


def test_the_command_reports_on_each_type_and_types_lists_them(run):
    Path("types.csv").write_text(EXAMPLES)
    report = run("teach", "types.csv", "-m", "en", "-o", "model")
    assert ["Product", "recall", "-", "3", "3"] in [line.split() for line in report.out.splitlines()]
    assert json.loads(run("types", "-m", "model", "--json").out)["Product recall"] == {
        "definition": "A maker asks for goods back.",
        "example": "The bakery [recalled] its nut bars.",
        "roles": ["Affected", "Agent", "Money", "Place", "Time"],
    }
    Path("news.txt").write_text(NEWS[0])
    run("detect", "news.txt", "-m", "model", "-o", "report.html")
    assert "A maker asks for goods back." in Path("report.html").read_text(encoding="utf-8")


def test_the_report_names_the_types_that_are_confused(english, tmp_path):
    rows = "type,example\nA,A [flood] came.\nA,He [sang].\nB,The [flood] rose.\nB,Last year's [flood] was worse.\n"
    rows += "B,The [flood] came in May.\n"
    assert taught(tmp_path, rows, english).manifest.training["taught"]["A"]["confused"] == {"B": 1}


def corrected(folder, detector, texts, new_type):
    """Teach a model its own table of results, in which `new_type` has given each row its type."""
    eventnugget.write(detector.pipe(texts), folder / "found.csv")
    with (folder / "found.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with (folder / "found.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"type": new_type(row)} for row in rows)
    return eventnugget.teach(eventnugget.read(folder / "found.csv"), folder / "corrected", base=detector)


def test_a_corrected_table_removes_and_retypes_what_the_model_found(mine, tmp_path):
    texts = ["Fans flooded the streets, and rain flooded the pitch.", "Rebels attacked the convoy."]
    detector = corrected(
        tmp_path, mine, texts, lambda row: {"5": "", "7": "ambush"}.get(row["start"], "Weather.RiverFlood")
    )
    results = [[(nugget.start, nugget.type) for nugget in document.nuggets] for document in detector.pipe(texts)]
    assert results == [[(35, "Weather.RiverFlood")], [(7, "ambush")]]


def test_one_type_in_both_rows_of_a_double_tag_removes_the_other(english, tmp_path):
    text = "Gunmen killed seven people."
    assert found(english, text) == {("killed", "Conflict.Attack"), ("killed", "Life.Die")}
    assert found(corrected(tmp_path, english, [text], lambda _: "Life.Die"), text) == {("killed", "Life.Die")}


def test_one_row_of_a_double_tag_from_each_copy_of_a_sentence_keeps_the_other(english, tmp_path):
    text = "Gunmen killed seven people."
    eventnugget.write(english.pipe([text, text], types="Life.Die"), tmp_path / "found.csv")
    detector = eventnugget.teach(eventnugget.read(tmp_path / "found.csv"), tmp_path / "model", base=english)
    assert found(detector, text) == {("killed", "Conflict.Attack"), ("killed", "Life.Die")}


def test_a_blanked_row_of_a_double_tag_holds_for_a_trigger_of_several_words(tmp_path):
    chinese, text = eventnugget.load("zh"), "武装分子炸死了三名士兵。"
    assert {name for _, name in found(chinese, text)} == {"Conflict.Attack", "Life.Die"}
    detector = corrected(tmp_path, chinese, [text], lambda row: row["type"] * (row["type"] == "Life.Die"))
    assert {name for _, name in found(detector, text)} == {"Life.Die"}


def test_a_table_with_many_wrong_rows_makes_the_scores_of_taught_types_less_sure(mine, tmp_path):
    places = [f"{age} {place}" for age in ("old", "new", "only") for place in ("farm", "school", "church", "mill")]
    right, wrong = ([f"The {event} damaged the {place}." for place in places] for event in ("flood", "earthquake"))
    detector = corrected(tmp_path, mine, right + wrong, lambda row: row["type"] * (row["type"] != "earthquake"))
    before, after = (next(n.score for n in d(NEWS[0]).nuggets if n.type == "Product recall") for d in (mine, detector))
    assert 0.3 < after < before - 0.05


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("type,example\nflood,It [flooded].\nnone,It [flooded].\n", ["types.csv, line 3", "types.csv, line 2", "none"]),
        ("type,example\n", ["no type to teach"]),
        ("type,example\n???,It [flooded].\n", ["types.csv, line 2", "no letter"]),
        ("kind,text\nflood,It [flooded].\n", ["no column 'type'"]),
    ],
)
def test_what_cannot_be_taught_is_refused_and_nothing_is_written(run, rows, words):
    Path("types.csv").write_text(rows)
    assert run("teach", "types.csv", "-m", "en", "-o", "model").refused(*words)
    assert not Path("model").exists()


def test_a_taught_model_that_lacks_a_part_is_refused_when_it_is_opened(mine, run):
    files, content = dict(mine.models.main.read_files()), io.BytesIO()
    with np.load(io.BytesIO(files["taught.npz"])) as stored:
        np.savez(content, **{name: stored[name] for name in stored if name != "likeness"})
    mine.manifest.write(Path("model"), files | {"taught.npz": content.getvalue()})
    Path("news.txt").write_text(NEWS[0])
    assert run("detect", "news.txt", "-m", "model").refused("does not fit", "likeness")


def test_a_base_with_no_type_space_and_a_folder_of_other_files_are_refused(run):
    Path("types.csv").write_text(EXAMPLES)
    old = Path(__file__).parent / "stored" / "1" / "model-with-ends"
    assert run("teach", "types.csv", "-m", old, "-o", "model").refused("cannot be taught")
    Path("notes").mkdir()
    Path("notes/mine.txt").write_text("keep")
    assert run("teach", "types.csv", "-o", "notes").refused("mine.txt")
