"""What users stored with format version 1 must open in every later release. Never edit `stored/1`."""

import shutil
from pathlib import Path

import pytest

import eventnugget
from eventnugget import Document, Markup, Nugget, Realis


@pytest.fixture(autouse=True)
def stored(run):
    shutil.copytree(Path(__file__).parent / "stored" / "1", ".", dirs_exist_ok=True)


def test_json_lines():
    killed = Nugget(7, 13, "killed", "Life.Die", Realis.ACTUAL, 0.98, extra={"by": "me"})
    split = Nugget(7, 23, "killed the baker", "Mine", fragments=((7, 13), (18, 23)))
    expected = Document("d1", "Gunmen killed the baker.", (killed, split), {"date": "2026-03-01"}, Markup.TAGS, "es")
    assert list(eventnugget.read("corpus.jsonl")) == [expected]


def test_a_model_and_its_unfinished_job(run):
    assert "Resuming" in run("detect", "long.txt", "-m", "model", "-o", "out.jsonl").err
    (document,) = eventnugget.read("out.jsonl")
    assert [(nugget.text, nugget.type) for nugget in document.nuggets] == [("married", "Life.Marry")] * 320
