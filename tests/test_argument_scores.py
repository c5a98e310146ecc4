import json

import pytest

from eventnugget import Argument, Document, Nugget, score, write
from eventnugget.scoring.significance import confidence_intervals, paired_test

TEXT = "x" * 60


def nugget(*arguments, at=0, type="A", labelled=True):
    """Each argument is a role, a start and an end."""
    found = tuple(Argument(role, start, end, TEXT[start:end]) for role, start, end in arguments)
    return Nugget(at, at + 4, "xxxx", type, arguments=found if labelled else None)


def corpus(*nuggets, id="d"):
    return [Document(id, TEXT, nuggets)]


AGENT, VICTIM = ("Agent", 10, 20), ("Victim", 30, 40)


@pytest.mark.parametrize(
    ("gold", "system", "precision", "recall"),
    [
        ([nugget(AGENT, VICTIM)], [nugget(("victim", 30, 40))], 100, 50),
        ([nugget(AGENT)], [nugget(("Agent", 15, 25))], 50, 50),
        ([nugget(AGENT)], [nugget(("Victim", 10, 20))], 0, 0),
        ([nugget(AGENT)], [nugget(AGENT, type="B")], 0, 0),
        ([nugget(AGENT)], [nugget(AGENT, at=2)], 100, 100),
        ([nugget(AGENT)], [nugget(AGENT, ("Agent", 10, 19))], 50, 100),
        ([nugget(AGENT)], [nugget(AGENT), nugget(AGENT, at=50)], 50, 100),
        ([nugget(AGENT)], [nugget(labelled=False)], None, 0),
        ([nugget(AGENT), nugget(at=50)], [nugget(AGENT), nugget(VICTIM, at=50)], 50, 100),
        ([nugget(AGENT), nugget(at=50, labelled=False)], [nugget(AGENT), nugget(VICTIM, at=50)], 100, 100),
        # Two events on one trigger give one nugget with the arguments of both.
        ([nugget(AGENT), nugget(AGENT, VICTIM)], [nugget(VICTIM, AGENT)], 100, 100),
    ],
)
def test_known_scores(gold, system, precision, recall):
    assert score(corpus(*gold), corpus(*system)).arguments[:2] == (precision, recall)


def test_exact_gives_all_or_nothing():
    scores = score(corpus(nugget(AGENT, VICTIM)), corpus(nugget(AGENT, ("Victim", 30, 39))), exact=True)
    assert scores.arguments.f1 == 50
    assert {role: row.scores.recall for role, row in scores.per_role.items()} == {"Agent": 100, "Victim": 0}


def test_gold_without_arguments_has_no_argument_score():
    scores = score(corpus(nugget(labelled=False)), corpus(nugget(AGENT)))
    assert (scores.arguments, scores.per_role) == (None, {}) and "arguments" not in scores.to_json()


def test_a_document_whose_arguments_are_not_labelled_costs_nothing():
    gold = corpus(nugget(AGENT)) + corpus(nugget(labelled=False), id="triggers")
    system = corpus(nugget(AGENT)) + corpus(nugget(AGENT), nugget(VICTIM, at=50), id="triggers")
    assert score(gold, system).arguments.f1 == 100


def test_significance():
    def finding(count):
        gold = [corpus(nugget(AGENT), id=str(n))[0] for n in range(100)]
        return score(gold, [corpus(nugget(AGENT if n < count else VICTIM), id=str(n))[0] for n in range(100)])

    assert confidence_intervals(finding(50))["arguments"] == pytest.approx((40.2, 59.8), abs=1.5)
    tested = paired_test(finding(62), finding(50))
    assert tested["arguments"].difference == pytest.approx(12) and tested["arguments"].p_value < 0.01
    assert tested["plain"].difference == 0


def test_the_command_reports_arguments_and_their_errors(run):
    write(corpus(nugget(AGENT, VICTIM, ("Place", 44, 48)), nugget(AGENT, at=50)) + corpus(id="e"), "gold.jsonl")
    found = nugget(("Agent", 15, 25), ("Target", 30, 40), ("Time", 56, 60)), nugget(AGENT, at=5)
    write(corpus(*found) + corpus(id="e"), "system.jsonl")
    options = ["gold.jsonl", "system.jsonl", "--errors", "--confusions", "--bootstrap", "--compare", "gold.jsonl"]
    report = json.loads(run("score", *options, "--json").out)
    assert report["arguments"] == {"precision": 12.5, "recall": 12.5, "f1": 12.5}
    kinds = [error["kind"] for error in report["argument_errors"]]
    assert kinds == ["other span", "wrong role", "miss", "false alarm", "nugget is false", "nugget missed"]
    assert report["role_confusions"] == [{"gold": "Victim", "system": "Target", "count": 1}]
    assert report["paired_test"]["arguments"]["other_f1"] == 100 and "arguments" in report["f1_intervals"]
    shown = run("score", *options).out
    assert all(part in shown for part in ("Arguments, in percent", "By role", "Argument errors", "12.50"))
