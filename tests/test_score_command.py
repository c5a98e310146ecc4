import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

TEXT = "Rebels opened fire and killed two."
TOKENS = [("Rebels", 0), ("opened", 7), ("fire", 14), ("and", 19), ("killed", 23), ("two", 30), (".", 33)]
NUGGETS = [
    {"start": 7, "end": 18, "type": "Conflict.Attack", "realis": "Actual"},
    {"start": 23, "end": 29, "type": "Life.Die", "realis": "Actual"},
]


def tbf(name, *mentions, id="d"):
    lines = [f"run\t{id}\tE{number}\t{mention}" for number, mention in enumerate(mentions)]
    Path(name).write_text("\n".join([f"#BeginOfDocument {id}", *lines, "#EndOfDocument\n"]))


def tables(inclusive=True, prefix="t"):
    Path("tokens").mkdir()
    rows = [f"{prefix}{n}\t{word}\t{at}\t{at + len(word) - inclusive}\n" for n, (word, at) in enumerate(TOKENS)]
    Path("tokens/d.tab").write_text("token_id\ttoken_str\ttkn_begin\ttkn_end\n" + "".join(rows))


@pytest.fixture
def score(run):
    Path("gold.jsonl").write_text(json.dumps({"id": "d", "text": TEXT, "nuggets": NUGGETS}))

    def score(*arguments):
        result = run("score", *arguments, "--json")
        assert result.code == 0, result.err
        return json.loads(result.out)

    return score


def test_a_partly_right_span_is_listed_as_an_error(score):
    tbf("system.tbf", "7,13\topened\tConflict_Attack\tActual")
    error = score("gold.jsonl", "system.tbf", "--errors")["errors"][0]
    assert (error["kind"], error["trigger"]) == ("other span", "opened fire") and "(opened)" in error["system"]


def test_errors_confusions_and_documents(score, run):
    tbf("system.tbf", "23,29\tkilled\tLife_Injure\tActual", "0,6\tRebels\tConflict_Attack\tActual")
    options = ["gold.jsonl", "system.tbf", "--errors", "--confusions", "--per-document"]
    report = score(*options)
    errors = [(error["kind"], error["trigger"]) for error in report["errors"]]
    assert errors == [("false alarm", "Rebels"), ("miss", "opened fire"), ("wrong type", "killed")]
    assert report["confusions"] == [{"gold": "Life.Die", "system": "Life.Injure", "count": 1}]
    assert report["per_document"]["d"]["plain"]["f1"] == 50
    shown = run("score", *options).out
    assert "Rebels [opened fire] and killed two." in shown
    assert "metric:tac-overlap|rules:default|mode:character|types:all|version:" in shown


def test_with_sources_tbf_is_checked_except_under_the_official_rules(score):
    Path("d.txt").write_text(TEXT)
    tbf("slipped.tbf", "24,30\tkilled\tLife_Die\tActual")
    recalls = [
        score("slipped.tbf", "gold.jsonl", "--sources", ".", *rules)["micro"]["plain"]["recall"]
        for rules in ([], ["--official"])
    ]
    assert recalls == pytest.approx([100, 500 / 6])


def test_the_whitelist(score):
    tbf("system.tbf", "23,29\tkilled\tLife_Die\tActual", "0,6\tRebels\tJustice_Sue\tActual")
    report = score("gold.jsonl", "system.tbf", "--types", "tac2016")
    assert report["micro"]["plain"]["precision"] == 100 and "types:tac2016" in report["signature"]
    Path("types.txt").write_bytes(b"\xef\xbb\xbflife die\r\n\r\n")
    assert score("gold.jsonl", "system.tbf", "--types", "types.txt")["micro"]["plain"]["f1"] == 100


def test_intervals_and_the_paired_test(score, run):
    lines = [json.dumps({"id": n, "text": TEXT, "nuggets": NUGGETS}) for n in range(20)]
    Path("all.jsonl").write_text("\n".join(lines))
    Path("half.jsonl").write_text("\n".join(lines[:10]))
    options = ["all.jsonl", "half.jsonl", "--bootstrap", "--compare", "all.jsonl"]
    report = score(*options)
    assert report["f1_intervals"]["plain"]["low"] < 200 / 3 < report["f1_intervals"]["plain"]["high"]
    assert report["paired_test"]["plain"]["difference"] == pytest.approx(-100 / 3)
    result = run("score", *options)
    assert "Against the other system" in result.out and "count as missed: 10" in result.err


@pytest.mark.parametrize("prefix", ["t", ""])
@pytest.mark.parametrize("inclusive", [True, False])
def test_token_ids_and_offsets_map_both_ways(score, run, inclusive, prefix):
    tables(inclusive, prefix)
    for source, target in [("gold.jsonl", "tokens.tbf"), ("tokens.tbf", "chars.tbf"), ("chars.tbf", "again.tbf")]:
        assert run("convert", source, "-o", target, "--tokens", "tokens").code == 0
    assert f"\t{prefix}1,{prefix}2\t" in Path("tokens.tbf").read_text()
    assert "\t7,18\t" in Path("chars.tbf").read_text()
    assert Path("again.tbf").read_text() == Path("tokens.tbf").read_text()
    for system in ("gold.jsonl", "chars.tbf"):
        report = score("tokens.tbf", system, "--tokens", "tokens")
        assert report["micro"]["plain"]["f1"] == 100 and "mode:token" in report["signature"]


def test_token_mode_counts_tokens(score):
    tables()
    tbf("system.tbf", "t2\tfire\tConflict_Attack\tActual")
    assert score("gold.jsonl", "system.tbf", "--tokens", "tokens")["micro"]["plain"]["precision"] == pytest.approx(
        200 / 3
    )


@pytest.mark.parametrize("span", ["t1,t2", "4", "1,2"])
def test_token_ids_read_as_characters_are_noticed(score, run, span):
    tbf("system.tbf", f"{span}\topened fire\tConflict_Attack\tActual")
    assert run("score", "gold.jsonl", "system.tbf").refused("system.tbf, line 2", "--tokens")


ACCENTED = "Un café a été bombardé."
BOMBED = [{"start": 14, "end": 22, "text": "bombardé", "type": "Conflict.Attack"}]


def records(name, *rows, encoding="utf-8"):
    Path(name).write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("system", ["ours.jsonl", "ours.tbf", "ours-brat", "theirs.jsonl"])
def test_input_options_apply_only_to_files_in_the_users_layout(score, run, system, encoding):
    records("theirs.jsonl", {"key": "é1", "story": ACCENTED, "nuggets": BOMBED}, encoding=encoding)
    records("plain.jsonl", {"id": "é1", "text": ACCENTED, "nuggets": BOMBED})
    assert system == "theirs.jsonl" or run("convert", "plain.jsonl", "-o", system).code == 0
    Path("types.txt").write_text("Conflict.Attack\n", "utf-8")
    Path("ids.txt").write_text("é1\n", "utf-8")
    options = ["--text-field", "story", "--id-field", "key", "--encoding", encoding, "--types", "types.txt"]
    for sides in (["theirs.jsonl", system], [system, "theirs.jsonl"]):
        assert score(*sides, *options, "--ids", "ids.txt")["micro"]["mention_type"]["f1"] == 100


@pytest.mark.parametrize("system", ["ours.jsonl", "theirs.jsonl"])
def test_a_headline_is_not_joined_again_to_a_text_that_has_it(score, run, system):
    raid = {"id": "b", "title": "Raid", "text": TEXT, "nuggets": [{"start": 0, "end": 4, "type": "Conflict.Attack"}]}
    records("theirs.jsonl", {"id": "a", "title": "", "text": TEXT, "nuggets": NUGGETS}, raid)
    options = ["--text-field", "title", "--text-field", "text"]
    assert run("convert", "theirs.jsonl", "-o", "ours.jsonl", *options).code == 0
    assert score("theirs.jsonl", system, *options)["micro"]["mention_type"]["f1"] == 100


def test_files_without_ids_are_paired_in_order(score, run):
    content = "-DOCSTART- O\n\nThey O\nwed B-Marry\n\n-DOCSTART- O\n\nShe O\nquit B-Resign\n"
    for name in ("truth.conll", "guess.conll"):
        Path(name).write_text(content)
    Path("another.conll").write_text(content.replace("She", "He"))
    records("one.jsonl", {"text": TEXT, "nuggets": NUGGETS})
    assert score("truth.conll", "guess.conll")["micro"]["mention_type"]["f1"] == 100
    assert score("gold.jsonl", "one.jsonl")["micro"]["mention_type"]["f1"] == 100
    assert run("score", "truth.conll", "another.conll").refused("texts differ")


def test_errors_can_be_redirected_where_the_locale_lacks_their_letters(run):
    records("gold.jsonl", {"id": "d", "text": "警方逮捕了他", "nuggets": [{"start": 2, "end": 4, "type": "Arrest"}]})
    records("none.jsonl", {"id": "d", "text": "警方逮捕了他", "nuggets": []})
    command = [sys.executable, "-m", "eventnugget", "score", "gold.jsonl", "none.jsonl", "--errors"]
    done = subprocess.run(command, capture_output=True, env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, done.stderr) == (0, b"") and b"miss" in done.stdout and b"Signature" in done.stdout


def test_errors_of_thousands_of_identical_spans(score):
    tbf("many.tbf", *["23,29\tkilled\tLife_Die\tActual"] * 2000)
    tbf("wrong.tbf", *["23,29\tkilled\tLife_Injure\tActual"] * 2000)
    report = score("many.tbf", "wrong.tbf", "--official", "--confusions")
    assert report["confusions"] == [{"gold": "Life.Die", "system": "Life.Injure", "count": 2000}]


BEGIN, END, MENTION = "#BeginOfDocument d\n", "#EndOfDocument\n", "r\td\tE1\t{}\tx\tA\tActual\n"


@pytest.mark.parametrize("rules", [[], ["--official"]])
@pytest.mark.parametrize(
    ("content", "line"),
    [
        (BEGIN + END + BEGIN + END, 3),
        (BEGIN + "#BeginOfDocument e\n" + END, 2),
        (BEGIN + MENTION.format("0,4"), 1),
        (BEGIN + END + END, 3),
        (MENTION.format("0,4") + BEGIN + END, 1),
        (BEGIN + MENTION.format("4,4") + END, 2),
        (BEGIN + MENTION.format("0,4;2,6") + END, 2),
        (BEGIN + MENTION.format("0,4;") + END, 2),
        (BEGIN + "r d E1 0,4 x A Actual\n" + END, 2),
        (BEGIN + "@After\tR1\tE1\n" + END, 2),
    ],
)
def test_malformed_tbf_is_refused(score, run, content, line, rules):
    Path("system.tbf").write_text(content)
    assert run("score", "gold.jsonl", "system.tbf", *rules).refused(f"system.tbf, line {line}:")
