"""Records of JSON Lines: every field of ours survives, and so does every field of the user's."""

import json
import sys
from dataclasses import MISSING, fields, replace
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from strategies import linked_corpora

from eventnugget import Document, InputError, Nugget, Realis, read, write
from eventnugget.document import Argument, Markup, Referent
from eventnugget.formats.codec import dumps, nugget_from_record, nugget_record
from eventnugget.formats.reading import ReadOptions
from eventnugget.workflows.read import Inputs

TEXT = "Ann came. She let him go."
ARGUMENT = Argument("Agent", 10, 13, "She", 0.5, Referent(0, 3, "Ann"), {"kind": "PER"})
NUGGET = Nugget(14, 24, "let him go", "X", Realis.OTHER, 0.9, ((14, 17), (22, 24)), {"by": 1}, 0.8, "e1", (ARGUMENT,))
DOCUMENT = Document("d", TEXT, (NUGGET,), {"page": 2}, Markup.TAGS, "pt", "somewhere", "es")


@pytest.mark.parametrize("example", [DOCUMENT, NUGGET, ARGUMENT, ARGUMENT.refers_to])
def test_the_examples_set_every_field_so_that_a_new_one_cannot_vanish(example):
    for field in fields(example):
        default = field.default if field.default_factory is MISSING else field.default_factory()
        assert getattr(example, field.name) != default, field.name


def test_every_field_survives(tmp_path):
    assert nugget_from_record(json.loads(dumps(nugget_record(NUGGET))), TEXT) == NUGGET
    write([DOCUMENT], tmp_path / "a.jsonl")
    assert list(read(tmp_path / "a.jsonl")) == [DOCUMENT]


def converted(run, record):
    """Gives the record as `convert` writes it, and what was counted. Only strictly valid JSON passes."""
    Path("in.jsonl").write_text(record if isinstance(record, str) else json.dumps(record))
    result = run("convert", "in.jsonl", "-o", "-")
    assert result.code == 0, result.err
    return json.loads(result.out, parse_constant=pytest.fail, parse_float=Decimal, parse_int=Decimal), result.err


@given(linked_corpora())
def test_arguments_and_coreference_round_trip(tmp_path, corpus):
    write(corpus, tmp_path / "a.jsonl")
    assert list(read(tmp_path / "a.jsonl")) == corpus


@pytest.mark.parametrize(
    "own",
    [
        {"event": 3},
        {"event": {"code": "14"}},
        {"realis_score": "high"},
        {"arguments": ["Ann"]},
        {"arguments": {"Agent": "Ann"}},
        {"arguments": [{"role": "Agent", "start": 0, "end": 3}, {"role": "Place", "start": 70, "end": 90}]},
        {"arguments": [{"role": "Agent", "start": 0, "end": 1, "text": "Ann"}]},
        {"arguments": [{"role": "A", "start": 10, "end": 13, "refers_to": {"start": 0, "end": 3, "text": "Bob"}}]},
    ],
)
def test_a_users_own_value_under_our_key_is_kept_and_counted(run, own):
    nugget = {"start": 4, "end": 8, "text": "came", "type": "X", **own}
    record, counted = converted(run, {"text": TEXT, "nuggets": [nugget]})
    assert record["nuggets"] == [nugget]
    assert f"{next(iter(own))!r} kept as your own field" in counted
    assert next(read("in.jsonl")).nuggets == (Nugget(4, 8, "came", "X", extra=own),)


def test_a_users_own_value_gives_way_to_ours_and_is_not_lost():
    record = nugget_record(replace(NUGGET, extra={"event": 3}))
    assert (record["event"], record["input_event"]) == ("e1", 3)


@pytest.mark.parametrize("value", [3, "gold", ["a", "b"], [{"carats": 9}]])
def test_a_users_own_nuggets_and_language_survive_detection(tmp_path, value):
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": "x", "nuggets": value, "detected_language": "de"}))
    (document,) = Inputs([tmp_path / "a.jsonl"], ReadOptions(labels=False)).documents()
    write([replace(document, nuggets=(), detected_language="en")], tmp_path / "b.jsonl")
    record = json.loads((tmp_path / "b.jsonl").read_text())
    assert (record["input_nuggets"], record["input_detected_language"], record["nuggets"]) == (value, "de", [])


def test_a_users_own_language_and_nuggets_are_converted_unchanged(run):
    for own in ({"detected_language": "English", "nuggets": []}, {"nuggets": 3}):
        record, counted = converted(run, {"id": "a", "text": "x", **own})
        assert record == {"id": "a", "text": "x", **own} and "kept as your own field" in counted


@pytest.mark.parametrize(
    "number", ["2e999", "-1e-999", "0.12345678901234567890123", "7" * 5000, "2.50", "1.0"], ids=len
)
def test_a_number_keeps_its_value(run, number):
    record, _ = converted(run, f'{{"id": {number}, "text": "x", "deep": [{{"n": {number}}}]}}')
    assert record["id"] == record["deep"][0]["n"] == Decimal(number)


def test_what_is_not_a_finite_number_becomes_valid_json(run):
    record, _ = converted(run, '{"id": NaN, "text": "x", "n": [NaN, Infinity, -Infinity]}')
    assert record["n"] == [None, "Infinity", "-Infinity"]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
@pytest.mark.parametrize("depth", [300, 900, 100_000])
def test_deep_nesting_is_refused_in_one_line(run, name, depth):
    Path(name).write_text(f'{{"text": "x", "deep": {"[" * depth}{"]" * depth}}}')
    assert run("convert", name, "-o", "b.csv").refused(f"{name}, line 1", "nested")


def test_nesting_within_the_limit_passes_and_far_beyond_it_is_not_written(run):
    deep = json.loads("[" * 190 + "]" * 190)
    assert converted(run, {"text": "x", "deep": deep})[0]["deep"] == deep
    for _ in range(2000):
        deep = [deep]
    with pytest.raises(InputError, match="nested"):
        write([Document("d", "x", extra={"deep": deep})], "deep.jsonl")


def test_closed_standard_input_is_named(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    assert run("convert", "-", "-o", "a.jsonl").refused("standard input is closed")


def test_a_misspelt_field_suggests_the_nearest(run):
    Path("a.jsonl").write_text('{"headline": "x", "Story": "y"}')
    assert run("convert", "a.jsonl", "-o", "-", "--text-field", "stroy").refused("did you mean 'Story'")


@pytest.mark.parametrize(("before", "shift"), [("😀😀😀😀😀 ", 5), ("é" * 9 + " ", 9), ("a\r\n" * 6, -6), ("So ", 1)])
def test_all_spans_move_together_when_offsets_are_repaired(run, before, shift):
    def span(start, end):
        return {"start": start + len(before) + shift, "end": end + len(before) + shift}

    fragments = [list(span(14, 17).values()), list(span(22, 24).values())]
    arguments = [{"role": "Agent", **span(10, 13), "refers_to": span(0, 3)}]
    nuggets = [
        {"fragments": fragments, "text": "let go", "type": "X", "arguments": arguments},
        {**span(4, 8), "type": "Y"},
    ]
    (freed, came) = converted(run, {"text": before + TEXT, "nuggets": nuggets})[0]["nuggets"]
    (agent,) = freed["arguments"]
    assert [each["text"] for each in (freed, agent, agent["refers_to"], came)] == ["let him go", "She", "Ann", "came"]


def test_offsets_are_recounted_even_if_only_an_argument_shows_the_need(run):
    arguments = [{"role": "A", "start": 16, "end": 19, "text": "Bob"}, {"role": "B", "start": 20, "end": 25}]
    nugget = {"start": 0, "end": 4, "text": "Meet", "type": "X", "arguments": arguments}
    record, _ = converted(run, {"text": "Meet 😀😀😀😀😀 Bob today", "nuggets": [nugget]})
    assert [argument["text"] for argument in record["nuggets"][0]["arguments"]] == ["Bob", "today"]
