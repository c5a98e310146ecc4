import json
from itertools import permutations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventnugget import Document, Nugget, score


def corpus(events):
    """Each character is the event of one mention. A dot stands alone, and a space is no mention."""
    nuggets = (Nugget(at, at + 1, "x", "A", event=None if e == "." else e) for at, e in enumerate(events) if e != " ")
    return [Document("d", "x" * 40, tuple(nuggets))]


@pytest.mark.parametrize(
    ("gold", "system", "expected"),
    [
        ("aab.", "xx..", (100, 100, 100, 100, 100)),
        ("abc", "...", (0, 100, 100, 100, 75)),
        ("aa", "..", (0, 66.66, 44.44, 0, 27.77)),
        # The worked example of Pradhan and others (2014), which has missed and spurious mentions.
        ("aaabbbb  ", "xxyy zzzz", (40, 45.45, 52, 36.76, 43.55)),
    ],
)
def test_known_scores(gold, system, expected):
    assert score(corpus(gold), corpus(system)).coreference == pytest.approx(expected, abs=0.0101)


def test_gold_without_events_has_no_coreference_score():
    scores = score(corpus(".."), corpus("aa"), official=True)
    assert scores.coreference is None and "coreference" not in scores.to_json()


@given(st.lists(st.tuples(st.sampled_from("abcde"), st.sampled_from("vwxyz")), min_size=1, max_size=30))
def test_ceaf_finds_the_best_pairing(mentions):
    gold, system = zip(*mentions, strict=True)

    def similarity(a, b):
        return 2 * mentions.count((a, b)) / max(gold.count(a) + system.count(b), 1)

    best = max(sum(map(similarity, "abcde", order)) for order in permutations("vwxyz"))
    expected = 200 * best / (len(set(gold)) + len(set(system)))
    assert score(corpus(gold), corpus(system)).coreference.ceafe == pytest.approx(expected, abs=0.0101)


def test_a_trigger_with_two_events_stays_in_the_larger_happening():
    (document,) = corpus("aaabb")
    gold = Document(
        "d", document.text, (Nugget(0, 1, "x", "A", event="b"), *document.nuggets, *corpus("     a")[0].nuggets)
    )
    assert score([gold], corpus("aaabba")).coreference.average == 100


def tbf(name, *clusters, types="AAAA", spans=("0,2", "3,5", "6,8", "9,11"), more=""):
    lines = [f"r\td\tE{n}\t{span}\tx\t{kind}\tActual" for n, (span, kind) in enumerate(zip(spans, types, strict=True))]
    lines += [f"@Coreference\tC\t{ids}" for ids in clusters]
    Path(name).write_text("\n".join(["#BeginOfDocument d", *lines, "#EndOfDocument", more]))


@pytest.fixture
def scored(run):
    def scored(*options):
        result = run("score", "gold.tbf", "system.tbf", "--json", *options)
        assert result.code == 0, result.err
        return json.loads(result.out)

    return scored


def test_official_tbf_always_has_coreference(scored, run):
    tbf("gold.tbf")
    tbf("system.tbf")
    assert scored("--official")["coreference"] == {"muc": 0, "bcub": 100, "ceafe": 100, "blanc": 100, "average": 75}
    assert "coreference" not in scored()
    assert "75.00" in run("score", "gold.tbf", "system.tbf", "--official").out
    Path("gold.tbf").write_text("")
    assert "coreference" not in scored("--official")


@pytest.mark.parametrize(("line", "muc"), [("E0,E1", 100), ("E1,E0,E1,E9", 100), ("E0, E1", 0), ("E0", 0)])
def test_officially_ids_are_taken_as_they_are_written(scored, line, muc):
    tbf("gold.tbf", "E0,E1")
    tbf("system.tbf", line)
    assert scored("--official")["coreference"]["muc"] == muc


def test_by_default_lines_are_read_as_they_were_meant(scored):
    tbf("gold.tbf", "E0,E1,E2")
    tbf("system.tbf", "E0, E1", "E1,E2")
    assert scored()["coreference"]["average"] == 100


@pytest.mark.parametrize("lines", [("E0,E1", "E1,E3"), ("E0,E1", "E1"), ("E0,E9", "E1,E9")])
def test_an_id_in_two_lines_is_fatal_unless_the_whitelist_drops_one(scored, run, lines):
    tbf("gold.tbf", "E0,E1", types="AAAB")
    tbf("system.tbf", *lines, types="AAAB")
    assert run("score", "gold.tbf", "system.tbf", "--official").refused("system.tbf, line 7", "two @Coreference")
    assert run("score", "system.tbf", "gold.tbf", "--official").refused("system.tbf, line 7")
    Path("types.txt").write_text("A\n")
    assert scored("--official", "--types", "types.txt")["coreference"]["muc"] == (100 if lines[0] == "E0,E1" else 0)


def test_lines_that_are_not_scored_are_not_checked(scored):
    surplus = "#BeginOfDocument z\nr\tz\tE1\t5,5\tx\tA\tActual\n" + "@Coreference\tC\tE1,E2\n" * 2 + "#EndOfDocument\n"
    tbf("gold.tbf")
    tbf("system.tbf", more=surplus)
    assert scored("--official")["coreference"]["bcub"] == 100


@pytest.mark.parametrize(("span", "recall"), [("9,9", 75), ("9,11;9,11", 87.5)])
def test_officially_an_empty_or_self_overlapping_span_never_aligns(scored, run, span, recall):
    for name in ("gold.tbf", "system.tbf"):
        tbf(name, "E0,E1", spans=("0,2", "3,5", "6,8", span))
    report = scored("--official")
    assert (report["coreference"]["bcub"], report["micro"]["plain"]["recall"]) == (75, recall)
    assert run("score", "gold.tbf", "system.tbf").refused("gold.tbf, line 5")
