import json
from pathlib import Path

import pytest

from eventnugget import Document, InputError, Nugget, score, write
from eventnugget.formats.type_lists import expand_type_files
from eventnugget.ontology import TAC_TYPES, select_types

KNOWN = ["Conflict.Attack", "Justice.Sue", "Justice.Fine", "Life.Die", "Cyber", "Cyber.Ransom", "fire, wild"]


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ("life_die, CONFLICT.ATTACK,", ["Conflict.Attack", "Life.Die"]),
        (["justice", ",", "Life.*"], ["Justice.Sue", "Justice.Fine", "Life.Die"]),
        ("TAC2016", ["Conflict.Attack", "Life.Die"]),
        ("Cyber", ["Cyber"]),
        ("Cyber.*", ["Cyber.Ransom"]),
        ("fire, wild", ["fire, wild"]),
    ],
)
def test_what_a_filter_selects(wanted, expected):
    assert list(select_types(wanted, KNOWN)) == expected


@pytest.mark.parametrize(
    ("wanted", "remedy"),
    [("Life.Dei", "mean Life.Die"), ("Justise", "mean Justice"), ("attack", "mean Conflict.Attack"), ("zzz", "choose")],
)
def test_a_misspelling_suggests_the_nearest(wanted, remedy):
    with pytest.raises(InputError, match=remedy):
        select_types(wanted, KNOWN)


@pytest.mark.parametrize(("command", "blank"), [("detect", ""), ("convert -o -", " "), ("score gold.jsonl", ",")])
def test_a_blank_filter_is_refused_and_does_not_pass_for_no_events(run, command, blank):
    write(GOLD, "gold.jsonl")
    assert run(*command.split(), "gold.jsonl", "--types", blank).refused("names nothing")


def test_files_of_types(run):
    Path("mine").write_bytes(b"\xef\xbb\xbflife die\r\n\rConflict\r")
    Path("blank.txt").write_text("\n")
    assert select_types(expand_type_files(["mine", "Cyber"]), KNOWN) == ("Conflict.Attack", "Life.Die", "Cyber")
    for name, cause in (("blank.txt", "lists no types"), ("absent.txt", "no such file"), ("./absent", "no such file")):
        with pytest.raises(InputError, match=cause):
            expand_type_files(name)


GOLD = [Document("d", "x" * 9, tuple(Nugget(n, n + 1, "x", name) for n, name in enumerate(KNOWN)))]


@pytest.mark.parametrize(
    ("types", "expected"),
    [
        ("Life.Die", ["Life.Die"]),
        ("tac2016", ["Conflict.Attack", "Life.Die"]),
        ("Justice.*,life die", ["Justice.Fine", "Justice.Sue", "Life.Die"]),
        ("Life.Die,Life.Marry,Earthquake", ["Life.Die"]),
        ("types.txt", ["Cyber.Ransom", "Life.Die"]),
    ],
)
def test_python_and_the_command_line_score_the_same_types(run, types, expected):
    Path("types.txt").write_text("Life\nCyber.*\nMovement.Transport\n")
    write(GOLD, "gold.jsonl")
    report = json.loads(run("score", "gold.jsonl", "gold.jsonl", "--types", types, "--json").out)
    assert list(report["per_type"]) == expected and report["micro"]["plain"]["f1"] == 100
    assert score(GOLD, GOLD, types=types).to_json() == score(GOLD, GOLD, types=[types]).to_json() == report


def test_score_refuses_only_a_clear_misspelling(run):
    write(GOLD, "gold.jsonl")
    assert run("score", "gold.jsonl", "gold.jsonl", "--types", "Conflict.Atack").refused("mean Conflict.Attack?")
    assert "Neither side has the type 'Flood'" in run("score", "gold.jsonl", "gold.jsonl", "--types", "Flood").err


@pytest.mark.parametrize(("content", "count"), [("Justice\nLife_Die\n", 1), ("\n", 0), ("", len(KNOWN))])
def test_officially_each_line_of_a_file_is_one_type(run, content, count):
    Path("types.txt").write_text(content)
    assert len(score(GOLD, GOLD, official=True, types=Path("types.txt")).per_type) == count


def test_every_type_of_the_bundled_model_is_explained(run):
    listed = json.loads(run("types", "--json").out)
    assert sorted(listed) == sorted(TAC_TYPES)
    assert all(each["definition"] and "[" in each["example"] for each in listed.values())
    assert f"Life.Die\n  {listed['Life.Die']['definition']}\n  Example: " in run("types").out
    assert run("types", "-m", "absent").refused("absent")
