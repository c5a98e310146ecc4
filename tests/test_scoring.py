import tracemalloc
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import corpora

from eventnugget import Document, InputError, Nugget, Realis, score
from eventnugget.scoring.calibration import expected_calibration_error
from eventnugget.scoring.significance import confidence_intervals, paired_test

BOTH = "mention_type+realis_status"


def document(*nuggets, id="d"):
    """Each nugget is (start, end), then optionally a type and a realis."""
    filled = [(*nugget, *("A", Realis.ACTUAL)[len(nugget) - 2 :]) for nugget in nuggets]
    return Document(id, "x" * 100, tuple(Nugget(a, b, "x" * (b - a), t, r) for a, b, t, r in filled))


@pytest.mark.parametrize(
    ("gold", "system", "combination", "expected"),
    [
        ([(0, 4)], [(0, 4)], BOTH, (100, 100, 100)),
        ([(0, 4)], [(2, 6)], "plain", (50, 50, 50)),
        ([(0, 4)], [(4, 8)], "plain", (0, 0, None)),
        ([(0, 4)], [], "plain", (None, 0, None)),
        ([(0, 4, "A"), (0, 4, "B")], [(0, 4, "B")], "mention_type", (100, 50, 200 / 3)),
        ([(0, 4)], [(0, 4), (0, 4, "B")], "plain", (50, 100, 200 / 3)),
        ([(0, 4, "Life.Die")], [(0, 4, "LIFE_DIE")], "mention_type", (100, 100, 100)),
        ([(0, 4, "NOT_ANNOTATED")], [(0, 4, "B")], "mention_type", (100, 100, 100)),
        ([(0, 4)], [(0, 4, "A", Realis.OTHER)], "realis_status", (0, 0, None)),
        # Greedy, not optimal: 0-10 takes 0-8, though giving it 8-10 would let 0-6 match too.
        ([(0, 8), (8, 10)], [(0, 10), (0, 6)], "plain", (400 / 9,) * 3),
    ],
)
def test_known_scores(gold, system, combination, expected):
    assert tuple(score([document(*gold)], [document(*system)]).micro[combination]) == pytest.approx(expected)


def test_exact_gives_no_partial_credit():
    assert score([document((0, 4), (10, 14))], [document((0, 4), (10, 15))], exact=True).micro["plain"].f1 == 50


def test_only_the_official_rules_forgive_false_alarms_in_documents_without_gold():
    gold = [document((0, 4)), document(id="calm")]
    system = [document((0, 4)), document((0, 4), id="calm"), document((0, 4), (5, 9), id="extra")]
    assert score(gold, system).micro["plain"].precision == 25
    assert score(gold, system).macro["plain"][:2] == pytest.approx((100 / 3, 100))
    assert score(gold, system, official=True).micro["plain"].precision == 100


def test_only_the_official_rules_confuse_non_latin_types():
    sides = [document((0, 4, "收购"))], [document((0, 4, "判决"))]
    assert [score(*sides, official=o).micro["mention_type"].recall for o in (False, True)] == [0, 100]


def test_only_the_official_type_table_demands_realis():
    sides = [document((0, 4))], [document((0, 4, "A", Realis.OTHER), (5, 9, "B"))]
    assert {name: row.scores.recall for name, row in score(*sides).per_type.items()} == {"A": 100, "B": None}
    assert {name: row.scores.recall for name, row in score(*sides, official=True).per_type.items()} == {"A": 0}


def test_gold_without_realis_has_no_realis_score():
    micro = score([document((0, 4, "A", None))], [document((0, 4))]).micro
    assert (micro["mention_type"].f1, micro["realis_status"].f1, micro[BOTH].f1) == (100, None, None)


@pytest.mark.parametrize(
    ("system", "message"),
    [
        ([document(id="other")], "share no document id"),
        ([document(), document()], "used twice"),
        ([Document("d", "xxy", ())], "differ from character 2"),
        ([Document("d", "x" * 100)], "unlabelled"),
    ],
)
def test_sides_that_do_not_belong_together_are_refused(system, message):
    with pytest.raises(InputError, match=message):
        score([document((0, 4))], system)


def brute_force_credit(gold, system):
    units = [[{u for a, b in n.spans for u in range(a, b)} for n in side] for side in (system, gold)]
    pairs = sorted(
        (-2 * len(a & b) / (len(a) + len(b)), s, g) for s, a in enumerate(units[0]) for g, b in enumerate(units[1])
    )
    credit = 0
    while pairs:
        dice, s, g = pairs[0]
        credit -= dice
        pairs = [pair for pair in pairs if pair[1] != s and pair[2] != g]
    return credit


@given(corpora())
def test_matching_equals_the_definition(corpus):
    for whole in corpus:
        gold, system = whole.nuggets[::2], whole.nuggets[1::2]
        (compared,) = score([replace(whole, nuggets=gold)], [replace(whole, nuggets=system)], official=True).comparisons
        assert compared.credit["plain"] == pytest.approx(brute_force_credit(gold, system))


@given(corpora())
def test_a_corpus_is_perfect_against_itself(corpus):
    expected = 100 if any(d.nuggets for d in corpus) else None
    assert score(corpus, corpus[::-1], exact=True).micro["mention_type"].f1 == expected


def greedy_by_definition(gold, system, agree):
    def dice(a, b):
        return 2 * max(min(a.end, b.end) - max(a.start, b.start), 0) / (a.end - a.start + b.end - b.start)

    pairs = [(dice(a, b), s, g) for s, a in enumerate(system) for g, b in enumerate(gold) if dice(a, b) and agree(b, a)]
    accepted = []
    for pair in sorted(pairs, key=lambda pair: (-pair[0], *pair[1:])):
        if all(pair[1] != s and pair[2] != g for _, s, g in accepted):
            accepted.append(pair)
    return accepted


crowded = st.lists(
    st.tuples(
        st.integers(0, 2), st.integers(3, 5), st.sampled_from(["A", "B", "NOT_ANNOTATED"]), st.sampled_from(Realis)
    ),
    max_size=12,
).map(lambda nuggets: document(*nuggets))


@given(crowded, crowded)
def test_repeated_spans_pair_up_in_the_official_order(gold, system):
    def agree(right, found):
        return right.type in (found.type, "NOT_ANNOTATED") and right.realis == found.realis

    (compared,) = score([gold], [system], official=True).comparisons
    assert compared.mappings[BOTH] == greedy_by_definition(gold.nuggets, system.nuggets, agree)
    assert compared.mappings["plain"] == greedy_by_definition(gold.nuggets, system.nuggets, lambda *_: True)


@pytest.mark.parametrize(("official", "expected"), [(False, (100, 100)), (True, (100, 100 / 3))])
def test_events_on_one_trigger_count_once_unless_official(official, expected):
    thrice, once = [document((0, 4, "A"), (0, 4, "a"), (0, 4, "A"))], [document((0, 4))]
    assert score(thrice, once, official=official).micro[BOTH][:2] == pytest.approx(expected)
    assert score(once, thrice, official=official).micro[BOTH][1::-1] == pytest.approx(expected)


def test_a_system_cannot_hedge_by_repeating_a_nugget_with_every_realis():
    hedged = [document(*((0, 4, "A", realis) for realis in reversed(Realis)))]
    recalls = [score([document((0, 4, "A", realis))], hedged).micro[BOTH].recall for realis in Realis]
    assert recalls == [100, 0, 0]


@pytest.mark.parametrize("official", [False, True])
@pytest.mark.parametrize(("end", "f1"), [(4, 100), (12, 50)])
def test_thousands_of_identical_spans_take_little_memory(official, end, f1):
    gold, system = ([document(*((0, last, f"T{n % 1000}") for n in range(2000)))] for last in (4, end))
    tracemalloc.start()
    scores = score(gold, system, official=official)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scores.micro[BOTH].f1 == f1 and peak < 20_000_000


def test_thousands_of_different_spans_on_one_word_are_refused():
    pile = [document(*((start, end) for start in range(30) for end in range(70, 100)))]
    with pytest.raises(InputError, match=r"document 'd'.*limit is 100"):
        score(pile, pile)


@pytest.mark.parametrize(
    ("scores", "right", "bins", "expected"),
    [
        ([0.9, 0.1, 0.9, 0.1], [True, False, True, False], 2, 10),
        ([0.5] * 4, [True, False, True, False], 2, 0),
        ([0.8], [False], 10, 80),
        ([], [], 10, 0),
    ],
)
def test_calibration_error(scores, right, bins, expected):
    assert expected_calibration_error(scores, right, bins) == pytest.approx(expected)


def system_that_finds(found):
    gold = [document((0, 4), id=str(number)) for number in range(100)]
    return score(gold, [document((0, 4) if n in found else (50, 54), id=str(n)) for n in range(100)])


def test_the_interval_is_that_of_a_proportion():
    low, high = confidence_intervals(system_that_finds(range(50)))["plain"]
    assert (low, high) == pytest.approx((40.2, 59.8), abs=1.5)


def test_the_paired_test_tells_a_real_gain_from_luck():
    base = system_that_finds(range(50))
    gain = paired_test(system_that_finds(range(62)), base)["plain"]
    assert gain.difference == pytest.approx(12) and gain.low > 0 and gain.p_value < 0.01
    assert paired_test(system_that_finds(range(48, 100)), base)["plain"].p_value > 0.5
    assert paired_test(base, base)["plain"] == (0, 0, 0, 1)
