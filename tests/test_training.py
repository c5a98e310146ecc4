import json
import re
import shutil
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest
from safetensors.numpy import load_file, save_file
from toy import TOY_SETTINGS, build_encoder, labels, toy_corpus

import eventnugget
from eventnugget import Document, InputError, Nugget, TransformerSettings
from eventnugget.detectors.transformer.training import selection, trainer
from eventnugget.detectors.transformer.training.fitting import Fitter
from eventnugget.detectors.transformer.training.selection import Selector


def train(folder, encoder, documents=None, settings=None, **options):
    chosen = TransformerSettings(base=encoder, **TOY_SETTINGS | (settings or {}))
    return eventnugget.train(documents or toy_corpus(200), folder, settings=chosen, **options)


def f1(detector, combination="mention_type+realis_status"):
    unseen = toy_corpus(40, seed=9)
    return eventnugget.score(unseen, detector.pipe(unseen), exact=True).micro[combination].f1


def test_the_model_learns_and_its_manifest_gives_the_scores_that_users_get(detector):
    assert f1(detector) > 95
    dev = toy_corpus(30, seed=1)
    assert detector.manifest.dev_scores == eventnugget.score(dev, detector.pipe(dev)).to_json()
    assert detector.manifest.language == "en"


def test_the_folder_is_plain_data_and_names_no_path(model, encoder):
    assert sorted(path.name for path in model.iterdir()) == [
        "embeddings.npz",
        "lower.onnx",
        "manifest.json",
        "tokenizer.json",
        "upper.onnx",
    ]
    assert encoder not in (model / "manifest.json").read_text()


def test_weights_cannot_saturate_without_vnni(model):
    graph = onnx.load(model / "upper.onnx").graph
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    weights = [constants[node.input[1]] for node in graph.node if node.op_type == "MatMulIntegerToFloat"]
    assert weights
    assert 2 * 255 * max(int(np.abs(weight).max()) for weight in weights) <= np.iinfo(np.int16).max


def test_the_seed_decides_the_model(tmp_path, encoder):
    seeds = {"a": 1, "b": 1, "c": 2}
    files = {
        n: train(tmp_path / n, encoder, settings={"seed": s, "epochs": 3}).manifest.files for n, s in seeds.items()
    }
    assert files["a"] == files["b"] != files["c"]


def test_pruning_gives_a_smaller_model_that_still_learns(tmp_path, encoder, model):
    assert f1(train(tmp_path / "small", encoder, settings={"share_kept": 0.5})) > 95
    assert (tmp_path / "small" / "upper.onnx").stat().st_size < 0.9 * (model / "upper.onnx").stat().st_size


@pytest.mark.parametrize("family", ["roberta", "modernbert"])
def test_other_families_of_encoders(tmp_path, family):
    assert f1(train(tmp_path / "model", build_encoder(tmp_path, family), settings={"share_kept": 0.8})) > 95


def test_a_student_learns_from_the_teacher_what_its_labels_do_not_show(tmp_path, encoder, detector):
    # "passed away" occurs only in the unlabelled text.
    texts = [d for d in toy_corpus(200) if "passed" not in d.text]
    unlabelled = [replace(document, nuggets=None) for document in toy_corpus(200, seed=3)]
    student = train(tmp_path / "m", encoder, texts, teacher=detector, unlabelled=unlabelled)
    assert labels(student("The baker passed away at home.")) == [("passed away", "Life.Die", "Actual")]


def test_the_command_with_own_types_no_realis_and_no_dev(run, encoder, tmp_path):
    own = [
        replace(d, nuggets=tuple(replace(n, type=n.type[-3:], realis=None) for n in d.nuggets)) for d in toy_corpus(200)
    ]
    own.append(Document("odd", "The mayor married.", (Nugget(10, 15, "marri", "rry"), Nugget(9, 10, " ", "rry"))))
    own.append(Document("symbol", "The baker ✝.", (Nugget(10, 11, "✝", "Die"),)))
    eventnugget.write(own, "own.jsonl")
    result = run("train", "own.jsonl", "-o", "m", "--base", encoder, "--learning-rate", 0.004, "--epochs", 20)
    assert result.code == 0, result.err
    assert "holding out" in result.err and "Dev F1" in result.err
    assert "1 training nuggets cover no word" in result.err and "learnt as whole words" in result.err
    assert "1 training nuggets hold a symbol" in result.err
    assert json.loads((tmp_path / "m" / "manifest.json").read_text())["realis"] == []
    assert labels(eventnugget.load("m")("The baker married in the spring.")) == [("married", "rry", None)]


@pytest.mark.parametrize(
    ("documents", "options", "message"),
    [
        ([Document("a", "No labels.")], {}, "unlabelled"),
        (toy_corpus(1), {}, "fewer than two"),
        (toy_corpus(9), {"dev": [Document("a", "Calm.", ())]}, "dev documents have no nuggets"),
        (toy_corpus(9), {"unlabelled": [Document("a", "Calm.")]}, "needs a teacher"),
        (
            toy_corpus(9),
            {"dev": [Document("a", "Calm.", (Nugget(0, 4, "Calm", "Unseen"),))]},
            "none of the training types",
        ),
        (toy_corpus(9), {"dev": [Document("a", "at the", (Nugget(3, 6, "the", "Life.Die"),))]}, "finds none"),
    ],
)
def test_a_failed_run_leaves_the_existing_model(tmp_path, encoder, model, documents, options, message):
    folder = shutil.copytree(model, tmp_path / "model")
    with pytest.raises(InputError, match=message):
        train(folder, encoder, documents, **options)
    assert eventnugget.load(folder).manifest == eventnugget.load(model).manifest
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_holding_out_never_takes_a_types_only_document(tmp_path, encoder):
    only = [Document(f"only{n}", "He married.", (Nugget(3, 10, "married", f"T{n}"),)) for n in range(60)]
    model = train(tmp_path / "m", encoder, [*only, *toy_corpus(60)])
    assert {f"T{n}" for n in range(60)} <= set(model.manifest.types)


def test_training_replaces_a_model_but_no_other_folder(tmp_path, encoder, model):
    folder = shutil.copytree(model, tmp_path / "model")
    assert train(folder, encoder, settings={"epochs": 3}).manifest.training["epochs"] == 3
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt"):
        train(folder, encoder)


def test_a_missing_extra_gives_its_install_command(run, monkeypatch):
    monkeypatch.delitem(sys.modules, "eventnugget.detectors.transformer.training.trainer", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    eventnugget.write(toy_corpus(9), "train.jsonl")
    assert run("train", "train.jsonl", "-o", "m").refused("torch", "[train]")


def test_continuing_from_a_model_keeps_what_it_knows_of_shared_labels(tmp_path, model):
    few = [d for d in toy_corpus(60) if "resign" not in d.text]
    brief = {"epochs": 1, "learning_rate": 1e-6}
    continued = train(tmp_path / "m", str(model), few, brief, only=True)
    assert "Personnel.End-Position" not in continued.manifest.types
    assert labels(continued("The baker passed away at home.")) == [("passed away", "Life.Die", "Actual")]


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_text_that_the_base_cannot_read_stops_the_run(tmp_path, family):
    chinese = [Document(str(n), "公司宣布收购。", (Nugget(4, 6, "收购", "Buy"),)) for n in range(9)]
    with pytest.raises(InputError, match=r"no vocabulary for 100%.*multilingual"):
        train(tmp_path / "m", build_encoder(tmp_path, family), chinese)


def test_an_alphabet_that_the_base_can_only_spell_out_stops_the_run(tmp_path):
    russian = [Document(str(n), "Боевики напали на деревню.", (Nugget(8, 14, "напали", "Attack"),)) for n in range(9)]
    with pytest.raises(InputError, match=r"no vocabulary.*multilingual"):
        train(tmp_path / "m", "en", russian)


def rename_the_weights(folder):
    weights = load_file(folder / "model.safetensors")
    save_file({f"module.{name}": weight for name, weight in weights.items()}, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (rename_the_weights, "its weights lack"),
        (lambda folder: (folder / "model.safetensors").write_text("version https://git-lfs"), "cannot load"),
        (lambda folder: [path.unlink() for path in folder.glob("tokenizer*")], "its tokenizer has 5 tokens"),
    ],
)
def test_a_damaged_base_is_refused(tmp_path, encoder, damage, message):
    damage(folder := shutil.copytree(encoder, tmp_path / "base"))
    with pytest.raises(InputError, match=message):
        train(tmp_path / "m", str(folder))


def test_continuing_in_the_models_own_folder_keeps_its_window(tmp_path, model, monkeypatch):
    monkeypatch.chdir(shutil.copytree(model, tmp_path / "m"))
    continued = eventnugget.train(toy_corpus(60), ".", settings=TransformerSettings(base=".", epochs=1))
    assert continued.manifest.training["epochs"] == 1
    assert continued.manifest.settings["window"] == TOY_SETTINGS["window"]


def test_chinese_triggers_side_by_side_where_a_token_holds_several_characters(tmp_path, caplog):
    buy, sell = Nugget(2, 4, "收购", "Buy"), Nugget(4, 6, "出售", "Sell")
    sentences = [("公司收购出售。", (buy, sell)), ("公司收购股份。", (buy,)), ("公司股份出售。", (sell,))]
    corpus = [Document(str(n), text, nuggets) for n, (text, nuggets) in enumerate(sentences * 30)]
    encoder = build_encoder(tmp_path, "roberta", ["公司", "收购", "出售", "股份", "。"])
    half = Document("half", "公司收购。", (Nugget(2, 3, "收", "Buy"),))
    model = train(tmp_path / "m", encoder, [*corpus, half], dev=corpus[:3])
    assert "1 training nuggets start or end inside one of the encoder's tokens" in caplog.text
    assert labels(model("公司收购出售。")) == [("收购", "Buy", None), ("出售", "Sell", None)]


@pytest.mark.parametrize("stop_after", [20, 75])  # before and after the pruning
def test_an_interrupted_run_resumes_to_the_same_model(tmp_path, encoder, monkeypatch, caplog, stop_after):
    caplog.set_level("INFO", "eventnugget")
    settings, step = {"epochs": 8, "share_kept": 0.5}, Fitter.step
    undisturbed = train(tmp_path / "whole", encoder, settings=settings).manifest

    def interrupted(fitter, batch):
        if fitter.steps_taken == stop_after:
            raise KeyboardInterrupt
        step(fitter, batch)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
        patch.setattr(Fitter, "step", interrupted)
        train(tmp_path / "m", encoder, settings=settings)
    assert not (tmp_path / "m").exists()
    shutil.copytree(tmp_path / "m.unfinished", tmp_path / "other.unfinished")
    assert train(tmp_path / "m", encoder, settings=settings).manifest == undisturbed
    assert f"Resuming after step {stop_after}" in caplog.text and not (tmp_path / "m.unfinished").exists()
    train(tmp_path / "other", encoder, toy_corpus(200, seed=4), settings)
    assert "other data or settings; starting afresh" in caplog.text


def test_a_slow_decline_on_dev_does_not_replace_the_best_epoch(tmp_path, encoder, monkeypatch):
    dev = [Document(str(n), "He married.", (Nugget(3, 10, "married", "Life.Marry"),)) for n in range(50)]
    qualities = iter([70, 67, 64, 61, 70])  # four epochs, then int8; each step is within the noise of 50 nuggets
    tuned = Selector._tuned

    def declining(selector, files):
        monkeypatch.setattr(selection, "quality", lambda _, value=next(qualities): value)  # noqa: B008
        return tuned(selector, files)

    monkeypatch.setattr(Selector, "_tuned", declining)
    model = train(tmp_path / "m", encoder, toy_corpus(600), {"epochs": 4}, dev=dev)
    assert model.manifest.training["chosen_epoch"] == 2


def test_float_weights_are_kept_where_int8_costs_too_much(tmp_path, encoder, detector, monkeypatch):
    monkeypatch.setattr("eventnugget.detectors.transformer.training.quantization.LARGEST_WEIGHT", 0.4)  # all round to 0
    model = train(tmp_path / "m", encoder)
    assert (model.manifest.training["weights"], detector.manifest.training["weights"]) == ("float", "int8")
    assert f1(model) > 95


def test_a_run_first_checks_the_corpus_and_says_how_long_it_will_take(tmp_path, encoder, caplog):
    caplog.set_level("INFO", "eventnugget")
    rare, unseen = (Document(name, "He sued.", (Nugget(3, 7, "sued", name),)) for name in ("Sue", "Claim"))
    train(tmp_path / "m", encoder, [*toy_corpus(200), rare], {"epochs": 4}, dev=[*toy_corpus(20, 1), unseen])
    for words in ("Rare labels", "Sue (1)", "cannot learn: Claim", "also in the training set", "will take about"):
        assert words in caplog.text


@pytest.mark.parametrize("option", ["--frozen-layers", "--full-layers", "--argument-layers"])
def test_more_layers_than_the_base_has_are_refused(run, encoder, option):
    eventnugget.write(toy_corpus(20), "train.jsonl")
    assert run("train", "train.jsonl", "-o", "m", "--base", encoder, option, 4).refused("has 3 layers", option)


def test_a_teachers_labels_are_made_once(tmp_path, encoder, model, monkeypatch):
    teacher, options = eventnugget.load(model), {"settings": {"epochs": 3}, "unlabelled": toy_corpus(20, seed=3)}
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Fitter, "step", lambda *_: 1 / 0)
        train(tmp_path / "m", encoder, teacher=teacher, **options)
    teacher.model.predict = None
    assert train(tmp_path / "m", encoder, teacher=teacher, **options).manifest.training["unlabelled_documents"] == 20


def test_the_help_shows_the_common_options_first_and_each_papers_apart(run):
    _, common, bilstm, maxent, transformer, reading = re.split(
        r"\n(?:Options|The .*|More .*):\n", run("train", "-h").out
    )
    assert len(re.findall(r"^  -", common, re.MULTILINE)) == 13 and "--base" in common
    assert "--lstm-size" in bilstm and "--epochs" in bilstm and "--pipeline" in maxent and "--brown" in maxent
    assert "--teacher" in transformer and "--encoding" in reading
