"""Each document, and each paragraph of a mixed one, goes to the model of its language, through every interface."""

import csv
import json
import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest
import spacy
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from processes import local_cluster
from rule_model import SMALL_MODEL, PassagesRead

import eventnugget
from eventnugget import InputError, ModelError, Nugget
from eventnugget.detectors import loading
from eventnugget.detectors.architectures import Architecture
from eventnugget.detectors.manifest import Manifest, check_replaceable, write_files
from eventnugget.detectors.model import Findings, Model
from eventnugget.detectors.model_set import write_models
from eventnugget.server import create_app
from eventnugget.text.language import by_paragraph

EN, ES, ZH = "The old baker died at home.", "El panadero murió ayer en su casa.", "面包师昨天在家中去世。"
FR = "Le boulanger est mort chez lui hier soir."
VERBS = {"en": "died", "es": "murió", "zh": "去世"}


class OneWordModel(Model):
    """It knows only its own language's word for dying, and takes all mentions for one happening."""

    def find(self, passages, threshold, *, triggers_only=False):
        verb = VERBS[self.manifest.language]
        matches = (re.finditer(verb, passage) if threshold <= 0.5 else () for passage in passages)
        found = ([Nugget(*match.span(), verb, "Life.Die", score=0.5) for match in each] for each in matches)
        return [Findings(nuggets, self.manifest.language.encode() * len(nuggets)) for nuggets in found]

    def link(self, texts, findings):
        assert all(evidence == self.manifest.language.encode() * len(nuggets) for nuggets, evidence in findings)
        return [[replace(nugget, event="e1") for nugget in found.nuggets] for found in findings]


def write_set(folder, **thresholds):
    manifest = Manifest.read(SMALL_MODEL)
    members = [replace(manifest, language=code, threshold=thresholds.get(code, 0.4)) for code in VERBS]
    write_models(folder, [(member, {"weights": member.language.encode()}) for member in members])
    return folder


@pytest.fixture(autouse=True)
def opened(monkeypatch, tmp_path_factory):
    """Puts stand-ins in the place of the bundled models, and lists the languages of those that get opened."""
    languages = []
    monkeypatch.setattr(loading, "BUNDLED_MODELS", write_set(tmp_path_factory.mktemp("bundled")))
    monkeypatch.setattr(Architecture, "open", lambda _, own, files: languages.append(own.language) or OneWordModel(own))
    return languages


def summary(document):
    return document.detected_language, document.foreign_language, [nugget.text for nugget in document.nuggets]


def write_texts(*texts):
    Path("in.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))


def test_each_document_goes_to_its_model_and_keeps_its_place():
    found = list(map(summary, eventnugget.load().pipe([ZH, EN, FR, ES, "12:30", ""] * 60)))
    marked = [("zh", None, ["去世"]), ("en", None, ["died"]), (None, "fr", []), ("es", None, ["murió"])]
    assert found == [*marked, (None, None, []), (None, None, [])] * 60


def test_a_model_is_opened_only_when_a_text_needs_it(opened):
    detector = eventnugget.load()
    assert detector.manifest.types and not opened
    list(detector.pipe([ES] * 500))
    assert opened == ["es"]


@pytest.mark.parametrize("gap", ["\n\n", "\n", "\r\n \r\n", "\r"])
def test_a_mixed_document_is_read_by_paragraph_and_linked_within_each_language(gap):
    document = eventnugget.load()(gap.join([ES, "Tom &amp; " + EN, ZH, ES]))
    assert summary(document) == ("es", None, ["murió", "died", "去世", "murió"])
    assert [nugget.event for nugget in document.nuggets] == ["e1", "e2", "e3", "e1"]
    assert all(document.text[nugget.start : nugget.end] == nugget.text for nugget in document.nuggets)


@pytest.mark.parametrize("aside", ["Ana María Sánchez de la Cruz", "Ciudad Real", "李强", "12:30", FR])
def test_a_paragraph_that_says_too_little_or_has_no_model_stays_with_its_document(opened, aside):
    assert summary(eventnugget.load()(f"{EN}\n\n{aside}\n\n{EN}")) == ("en", None, ["died", "died"])
    assert opened == ["en"]


def test_a_foreign_document_keeps_its_mark_and_the_events_of_its_other_paragraphs():
    assert summary(eventnugget.load()(f"{FR}\n\n{ES}\n\n{FR}")) == (None, "fr", ["murió"])


@given(st.lists(st.sampled_from([EN, ES, ZH, FR, "\n", "\n\n", "\r", " ", "Lima", "\ud800"])).map("".join))
def test_the_stretches_tile_any_text(text):
    _, stretches = by_paragraph(text)
    assert (stretches[0].start, stretches[-1].end) == (0, len(text))
    assert all(one.start < one.end == other.start < other.end for one, other in pairwise(stretches))


@pytest.mark.parametrize(("model", "language"), [("es", None), (None, "es"), (None, "ES-mx"), ("es", "es")])
def test_the_choice_can_be_fixed(opened, model, language):
    found = eventnugget.load(model).pipe([ES, EN, f"{EN} {EN}\n\n{ES}"], language=language)
    assert list(map(summary, found)) == [("es", None, ["murió"]), (None, "en", []), (None, "en", ["murió"])]
    assert opened == ["es"]


@pytest.mark.parametrize(("model", "choices"), [(None, "en, es, zh"), ("en", "en")])
def test_a_language_that_the_model_lacks_is_refused(model, choices):
    with pytest.raises(InputError, match=f"'fr'; choose from {choices}$"):
        eventnugget.load(model)(EN, language="fr")


def test_each_model_has_its_own_threshold(tmp_path):
    detector = eventnugget.load(write_set(tmp_path, es=0.6))
    assert [len(document.nuggets) for document in detector.pipe([EN, ES])] == [1, 0]
    assert [len(document.nuggets) for document in detector.pipe([EN, ES], threshold=0.5)] == [1, 1]


def test_the_command_counts_and_stops_only_for_languages_without_a_model(run):
    write_texts(FR, ES, ZH)
    result = run("detect", "in.jsonl", "-o", "out.csv")
    assert "1 of 3 documents are not in the model's languages, en, es, zh (fr: 1)" in result.err
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf")  # by which Excel knows UTF-8
    rows = csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines())
    assert [(row["detected_language"], row["sentence"]) for row in rows] == [("", ""), ("es", ES), ("zh", ZH)]
    assert run("detect", "in.jsonl", "-m", "en").refused("3 of 3", "--any-language")
    insisted = run("detect", "in.jsonl", "--language", "zh")
    assert insisted.code == 0 and "2 of 3" in insisted.err
    write_texts(FR, ES, FR)
    assert run("detect", "in.jsonl").refused("2 of 3", "fr: 2")


def test_a_mixed_job_gives_the_same_after_resuming_and_on_dask(run, monkeypatch, opened):
    texts, seen = [f"{EN}\n\n{ES}", ES, EN] * 600, PassagesRead(monkeypatch, OneWordModel)
    write_texts(*texts, None)
    assert run("detect", "in.jsonl", "-o", "resumed.jsonl", "--workers", 1).refused("line 1801")
    write_texts(*texts)
    seen.clear()
    assert "Resuming" in run("detect", "in.jsonl", "-o", "resumed.jsonl").err and len(seen) < len(texts)
    with local_cluster() as cluster:
        assert run("detect", "in.jsonl", "-o", "dask.jsonl", "--scheduler", cluster.scheduler_address).code == 0
    expected = run("detect", "in.jsonl").out
    assert Path("resumed.jsonl").read_text("utf-8") == Path("dask.jsonl").read_text("utf-8") == expected
    assert "zh" not in opened


def test_the_service_routes_and_takes_a_language():
    client = TestClient(create_app(eventnugget.load()))
    answers = client.post("/detect", json={"texts": [ES, ZH]}).json()["documents"]
    assert [answer["detected_language"] for answer in answers] == ["es", "zh"]
    assert client.post("/detect", json={"text": ES, "language": "en"}).json()["nuggets"] == []
    assert client.post("/detect", json={"text": ES, "language": "fr"}).status_code == 422
    assert client.get("/health").json()["model"]["languages"] == ["en", "es", "zh"]


def test_a_saved_spacy_pipeline_routes_and_takes_a_language(tmp_path):
    nlp = spacy.blank("xx")
    nlp.add_pipe("eventnugget")
    nlp.add_pipe("eventnugget", "english", config={"language": "en", "spans_key": "english"})
    nlp.to_disk(tmp_path)
    doc = spacy.load(tmp_path)(f"{ES}\n\n{EN}")
    assert [[span.text for span in doc.spans[key]] for key in ("events", "english")] == [["murió", "died"], ["died"]]


def test_a_folder_of_several_models_is_fetched_whole_from_the_hub(tmp_path, monkeypatch):
    repository, fetched = write_set(tmp_path / "repository"), tmp_path / "fetched"

    def snapshot(name, allow_patterns):
        write_files(fetched, {file: (repository / file).read_bytes() for file in allow_patterns})
        return fetched

    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda name, file: repository / file)
    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot)
    assert summary(eventnugget.load("someone/events")(ES)) == ("es", None, ["murió"])


def test_a_folder_of_several_models_is_one_model(tmp_path):
    check_replaceable(write_set(tmp_path))
    assert summary(eventnugget.load(tmp_path)(ZH)) == summary(eventnugget.load(tmp_path / "zh")(ZH))
    (tmp_path / "es" / "notes.txt").touch()
    with pytest.raises(InputError, match="txt, which is no part of a model"):
        check_replaceable(tmp_path)
    (tmp_path / "zh" / "weights").write_bytes(b"cut")
    with pytest.raises(ModelError, match="damaged"):
        eventnugget.load(tmp_path)
