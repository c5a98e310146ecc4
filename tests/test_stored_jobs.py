"""An unfinished job that a release has left on a user's disk goes on. Never edit the samples in `stored`."""

import json
import shutil
from pathlib import Path

import pytest
from rule_model import SMALL_MODEL, STORED, PassagesRead

import eventnugget

FILTERS = ["--types", "Life.Die,Life.Marry", "--realis", "Actual", "--threshold", 0.6]


@pytest.fixture
def seen(monkeypatch):
    return PassagesRead(monkeypatch, type(eventnugget.load(SMALL_MODEL).model))


@pytest.fixture
def detect(run):
    return lambda *options, output="out.jsonl": run("detect", "news.jsonl", "-m", SMALL_MODEL, "-o", output, *options)


def triggers(name):
    return [[(n.start, n.text, n.type, n.realis) for n in document.nuggets] for document in eventnugget.read(name)]


def test_a_journal_of_format_2(detect, seen):
    shutil.copytree(STORED / "2", ".", dirs_exist_ok=True)
    assert "Resuming" in detect().err and not seen
    assert detect(output="undisturbed.jsonl").code == 0
    assert triggers("out.jsonl") == triggers("undisturbed.jsonl")


def test_a_filtered_journal_of_format_1_is_redone_only_where_cleaning_changes_the_text(detect, seen):
    shutil.copytree(STORED / "1-filtered-job", ".", dirs_exist_ok=True)
    messages = detect(*FILTERS).err
    assert "Resuming" in messages and "now cleaned" in messages and "input has changed" not in messages
    assert 0 < len(seen) < 30 and any("Smith & Sons" in passage for passage in seen)
    assert detect(*FILTERS, output="undisturbed.jsonl").code == 0
    assert triggers("out.jsonl") == triggers("undisturbed.jsonl")
    assert not Path("out.jsonl.unfinished").exists()


def test_a_job_of_format_1_can_be_stopped_again(detect, seen):
    shutil.copytree(STORED / "1-filtered-job", ".", dirs_exist_ok=True)
    Path("ids.txt").write_text("\n".join(f"news-{number}" for number in range(1, 100)))
    assert detect(*FILTERS, "--ids", "ids.txt").refused("not in the input")
    seen.clear()
    assert detect(*FILTERS).code == 0 and not seen


def test_filtered_results_of_format_1_never_serve_a_wider_job(detect):
    shutil.copytree(STORED / "1-filtered-job", ".", dirs_exist_ok=True)
    assert "starting afresh" in detect().err
    assert "Conflict.Attack" in Path("out.jsonl").read_text(encoding="utf-8")


@pytest.mark.parametrize(("sample", "options"), [("1-filtered-job", FILTERS), ("2", [])])
def test_a_job_whose_model_has_changed_starts_again(run, sample, options):
    shutil.copytree(STORED / sample, ".", dirs_exist_ok=True)
    path = shutil.copytree(SMALL_MODEL, Path("changed")) / "manifest.json"
    manifest = json.loads(path.read_text())
    manifest["settings"]["window"] = 24
    path.write_text(json.dumps(manifest))
    messages = run("detect", "news.jsonl", "-m", "changed", "-o", "out.jsonl", *options).err
    assert "another model" in messages and "Resuming" not in messages and "Wrote" in messages
