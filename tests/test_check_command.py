import json
from dataclasses import replace
from pathlib import Path

from eventnugget import Argument, Document, Nugget, Realis, Referent, write

TEXT = "They killed him and opened fire."
KILLED = Nugget(5, 11, "killed", "Life.Die", Realis.ACTUAL)
ATTACKS = (Nugget(5, 11, "killed", "Conflict.Attack", Realis.ACTUAL), Nugget(20, 31, "opened fire", "Conflict.Attack"))


def test_counts(run):
    write([Document("a", TEXT, (KILLED, *ATTACKS)), Document("b", "Calm.", ()), Document("c", "New.")], "a.jsonl")
    (report,) = json.loads(run("check", "a.jsonl", "--json").out)["corpora"]
    expected = {"documents": 3, "unlabelled_documents": 1, "documents_without_events": 1, "nuggets": 3, "triggers": 2}
    expected |= {"multi_word_triggers": 1, "double_tagged_triggers": 1}
    assert {key: report[key] for key in expected} == expected
    assert report["types"] == {"Conflict.Attack": {"Actual": 1, "no realis": 1}, "Life.Die": {"Actual": 1}}
    shown = run("check", "a.jsonl")
    assert shown.code == 0 and "50.00" in shown.out and "Life.Die (1)" in shown.out


def test_arguments_and_happenings_are_counted(run):
    victim = Argument("Victim", 12, 15, "him", refers_to=Referent(0, 4, "They"))
    killed = replace(KILLED, arguments=(Argument("Agent", 0, 4, "They"), victim))
    write([Document("a", TEXT, (killed, *(replace(attack, event="e1") for attack in ATTACKS)))], "a.jsonl")
    (report,) = json.loads(run("check", "a.jsonl", "--json").out)["corpora"]
    expected = {"arguments": 2, "arguments_with_referent": 1, "nuggets_with_unlabelled_arguments": 2}
    expected |= {"happenings": 2, "happenings_mentioned_again": 1, "roles": {"Agent": 1, "Victim": 1}}
    assert {key: report[key] for key in expected} == expected
    assert "By role" in run("check", "a.jsonl").out


def test_words_are_counted_in_scripts_without_spaces(run):
    write([Document("a", "公司收购了 Acme Inc.", (Nugget(2, 4, "收购", "Merger"),))], "a.jsonl")
    (report,) = json.loads(run("check", "a.jsonl", "--json").out)["corpora"]
    assert (report["words"], report["multi_word_triggers"]) == (7, 1)


def test_a_mistyped_tac_type(run):
    write([Document("a", TEXT, (Nugget(5, 11, "killed", "Life_Dei"),))], "a.jsonl")
    assert "did you mean Life.Die?" in run("check", "a.jsonl").out


def test_every_bad_span_is_listed(run):
    nuggets = [{"start": 0, "end": 4, "text": word, "type": "X"} for word in ("war", "They", "peace")]
    Path("a.jsonl").write_text("\n" + json.dumps({"text": TEXT, "nuggets": nuggets}) + "\n{")
    result = run("check", "a.jsonl")
    assert result.refused("a.jsonl, line 2", "2 more")
    assert "expected 'peace' at 0-4, found 'They'" in result.out and "line 3: not valid JSON" in result.out


def test_two_corpora(run):
    write([Document("a", TEXT, (KILLED,))], "train.jsonl")
    write([Document("b", TEXT, ATTACKS), Document("a", "Calm.", ())], "dev.jsonl")
    assert json.loads(run("check", "train.jsonl", "dev.jsonl", "--json").out)["overlap"] == {
        "shared_ids": ["a"],
        "shared_documents": ["b"],
        "unseen_types": ["Conflict.Attack"],
        "unseen_triggers": {"opened fire": 1},
        "unseen_trigger_percent": 50,
    }
    assert "opened fire" in run("check", "train.jsonl", "dev.jsonl").out
