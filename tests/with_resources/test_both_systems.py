import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import AWKWARD
from toy import labels, toy_corpus

import eventnugget
from eventnugget import BilstmSettings, Document, InputError, Markup, MaxentSettings, ModelError, Nugget
from eventnugget.detectors.manifest import Manifest
from eventnugget.detectors.papers.parsing import Pipeline

MARRIED = "The mayor married in the spring. "


@pytest.fixture(scope="module", params=["bilstm", "maxent"])
def folder(request, models):
    return models / request.param


@pytest.fixture(scope="module")
def system(folder):
    return eventnugget.load(folder)


@pytest.fixture(params=["bilstm", "maxent"])
def settings(request, small, parse_cache):
    if request.param == "bilstm":
        return BilstmSettings(**small)
    return MaxentSettings(features=("FS1",), parse_cache=parse_cache)


def test_it_learns_triggers_of_several_words_with_one_type_each(system):
    found = system("The doctor passed away at home. The mayor will resign in the morning. Gunmen killed the baker.")
    first, second, third = labels(found)
    assert [first, second] == [("passed away", "Life.Die", "Actual"), ("resign", "Personnel.End-Position", "Other")]
    assert third[0] == "killed"
    assert all(0 < nugget.score <= 1 for nugget in found.nuggets)


def test_the_manifest_gives_the_scores_that_users_get(system):
    dev = toy_corpus(20, 1)
    assert system.manifest.dev_scores == eventnugget.score(dev, system.pipe(dev)).to_json()
    assert system.manifest.dev_scores["micro"]["mention_type+realis_status"]["f1"] > 80


def test_the_folder_is_plain_data_and_names_no_path(folder, word2vec):
    assert {path.suffix for path in folder.iterdir()} == {".json", ".safetensors"}
    assert str(word2vec.parent) not in (folder / "manifest.json").read_text()


@given(st.lists(st.sampled_from([*AWKWARD, MARRIED, "\ud83d"]) | st.text(max_size=5)).map("".join))
def test_offsets_always_give_the_trigger(system, text):
    assert all(
        nugget.text.strip() and text[nugget.start : nugget.end] == nugget.text for nugget in system(text).nuggets
    )


@pytest.mark.parametrize("before", ["😀😀 ", "Cafe\u0301.\r\n\r\n", "\0", "  \t"])
def test_offsets_do_not_drift(system, before):
    assert (len(before) + 10, "married") in [(n.start, n.text) for n in system(before + MARRIED).nuggets]


def test_long_text_is_read_to_its_end(system):
    assert [n.start for n in system(MARRIED * 400).nuggets] == [10 + len(MARRIED) * number for number in range(400)]


def test_a_result_depends_on_neither_neighbours_nor_workers(system):
    documents = toy_corpus(150, 5)
    assert list(system.pipe(documents, workers=3)) == list(system.pipe(documents[::-1], workers=1))[::-1]


def test_filters(system):
    assert labels(system(MARRIED + "The baker passed away at home.", types="life_die"))[0][0] == "passed away"
    (married,) = system(MARRIED).nuggets
    assert not system(MARRIED, threshold=married.score + 1e-4).nuggets


def test_nothing_is_found_in_markup(system):
    text = 'The <a href="married">mayor</a> married in the spring. <img alt="The baker married in the spring.">'
    assert [n.start for n in system(Document("a", text, markup=Markup.TAGS)).nuggets] == [text.index("> married") + 2]


def test_one_type_and_no_realis(tmp_path, settings):
    own = [replace(d, nuggets=tuple(replace(n, type="E", realis=None) for n in d.nuggets)) for d in toy_corpus(120)]
    model = eventnugget.train(own, tmp_path / "model", settings=settings)
    assert labels(model(MARRIED)) == [("married", "E", None)]


def test_the_seed_decides_the_model(train, settings):
    settings = replace(settings, negative_share=0.5) if isinstance(settings, MaxentSettings) else settings
    first, again, other = (train(replace(settings, seed=seed)).manifest.files for seed in (1, 1, 2))
    assert first == again != other


def test_nuggets_that_do_not_fit_the_tokens_are_counted(train, settings, caplog):
    odd = Document("odd", MARRIED, (Nugget(10, 15, "marri", "Life.Marry"), Nugget(9, 10, " ", "Life.Marry")))
    train(settings, [*toy_corpus(120), odd])
    for words in ("1 training nuggets cover no word", "count as whole tokens", "gives a trigger one type"):
        assert words in caplog.text


def test_a_corpus_is_parsed_once(train, settings, tmp_path, monkeypatch):
    cached = replace(settings, parse_cache=str(tmp_path / "cache"))
    first = train(cached).manifest
    monkeypatch.delattr(Pipeline, "__call__")
    assert train(cached).manifest == first
    (tmp_path / "cache" / "parses.sqlite").write_text("damaged" * 100)
    with pytest.raises(InputError, match="delete it"):
        train(cached)


def test_an_interrupted_run_goes_on_with_its_parses(train, settings, tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Manifest, "write", interrupt)
        train(replace(settings, parse_cache=None))
    assert (tmp_path / "model.unfinished" / "parses.sqlite").exists()
    monkeypatch.delattr(Pipeline, "__call__")
    train(replace(settings, parse_cache=None))
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_training_reads_the_cleaned_text(train, settings):
    def broken(document):
        def move(span):
            return tuple(end + 2 * document.text.count("married", 0, end) for end in span)

        text = document.text.replace("married", "mar-\nried")
        return replace(document, text=text, nuggets=tuple(nugget.moved(text, move) for nugget in document.nuggets))

    assert train(settings, list(map(broken, toy_corpus(120)))).manifest.files == train(settings).manifest.files


def test_a_damaged_model(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "realis.safetensors").write_bytes(b"")
    with pytest.raises(ModelError, match=r"realis\.safetensors"):
        eventnugget.load(copy)


@pytest.mark.parametrize(("name", "remedy"), [("this", "python -m spacy download this"), ("../pipeline", "package")])
def test_a_manifest_can_name_only_an_installed_pipeline(folder, tmp_path, run, name, remedy):
    manifest = Manifest.read(folder)
    replace(manifest, settings={"pipeline": name}).write(tmp_path / "copy", manifest.read_files(folder))
    Path("a.txt").write_text(MARRIED)
    result = run("detect", "a.txt", "-m", "copy")
    assert result.refused(remedy) and not result.out  # importing `this` would print a poem


@pytest.mark.parametrize("options", ["bilstm --lstm-size 16 --epochs 3 --learning-rate 0.02", "maxent"])
def test_train_detect_and_score_and_no_parse_is_left_behind(run, options, tmp_path):
    eventnugget.write(toy_corpus(120), "train.jsonl")
    eventnugget.write(toy_corpus(20, 7), "test.jsonl")
    home = tmp_path / "home"
    home.mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    environment |= {"HOME": str(home), "USERPROFILE": str(home), "NLTK_DATA": os.pathsep.join(nltk.data.path)}
    command = f"-m eventnugget train train.jsonl -o m --pipeline en_core_web_md --arch {options}"
    subprocess.run([sys.executable, *command.split()], env=environment, check=True)
    assert not list(home.iterdir())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["home", "m", "test.jsonl", "train.jsonl"]
    assert run("detect", "test.jsonl", "-m", "m", "-o", "found.jsonl").code == 0
    assert json.loads(run("score", "test.jsonl", "found.jsonl", "--json").out)["micro"]["mention_type"]["f1"] > 70


@pytest.mark.parametrize("architecture", ["bilstm", "maxent"])
def test_a_stored_model_of_format_1(architecture):
    stored = eventnugget.load(Path(__file__).parent.parent / "stored" / "1" / architecture)
    assert labels(stored(MARRIED)) == [("married", "Life.Marry", "Actual")]
