import json
import shutil
from dataclasses import replace

import pytest
import safetensors.numpy
from gensim.models import KeyedVectors
from toy import labels, toy_corpus

import eventnugget
from eventnugget import BilstmSettings, Document, InputError, Markup, Nugget, Realis
from eventnugget.detectors.bilstm.evaluation import module_scores

MARRIED, DIED = "The mayor married in the spring.", "The baker passed away at home."


def stored(folder, name):
    return json.loads((folder / f"{name}.json").read_text()), safetensors.numpy.load_file(
        folder / f"{name}.safetensors"
    )


def test_every_embedding_at_the_input_and_as_a_short_cut(train, small, tmp_path):
    every = ("word", "pos", "dep", "dt")
    model = train(BilstmSettings(**small, inputs=every, shortcuts=every, shared_directions=False))
    assert model.manifest.training["module_scores"]["triggers"]["f1"] > 95
    _, weights = stored(tmp_path / "model", "triggers")
    assert weights["lstms.1.weight_ih_l0"].shape == (4 * 16, 24 + 30 + 30 + 24)
    assert weights["output.weight"].shape == (3, 2 * 16 + 24 + 30 + 30 + 24)


def test_vocabulary_lower_case_lookup_unknown_and_static_vectors(train, small, word2vec, tmp_path):
    counted = Document("counted", "Once " * 4 + "Often " * 5, ())
    train(BilstmSettings(**small, tune_vectors=False), [*toy_corpus(120), counted])
    design, weights = stored(tmp_path / "model", "triggers")
    table, source = weights["words.weight"], KeyedVectors.load_word2vec_format(word2vec)
    assert "Often" in design["words"] and "Once" not in design["words"]
    assert table[1 + design["words"].index("Gunmen")] == pytest.approx(source["gunmen"], abs=2e-3)
    assert table[0] == pytest.approx(source.vectors.mean(axis=0), abs=1e-5)
    assert table[1 + design["words"].index("Often")].any()


def test_tuning_moves_the_vectors(models, word2vec):
    design, weights = stored(models / "bilstm", "triggers")
    source = KeyedVectors.load_word2vec_format(word2vec)
    assert weights["words.weight"][1 + design["words"].index("married")] != pytest.approx(source["married"], abs=0.01)


@pytest.mark.parametrize("name", ["vectors.bin", "vectors.bin.gz", "windows.txt"])
def test_word2vec_files_of_each_kind_give_the_same_model(train, small, word2vec, models, tmp_path, name):
    if name == "windows.txt":
        (tmp_path / name).write_text(word2vec.read_text(), encoding="utf-8-sig", newline="\r\n")
    else:
        KeyedVectors.load_word2vec_format(word2vec).save_word2vec_format(str(tmp_path / name), binary=True)
    model = train(BilstmSettings(**small | {"vectors": str(tmp_path / name)}))
    assert model.manifest.files == eventnugget.load(models / "bilstm").manifest.files


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("the 0.1 0.2\n", "first line"),
        ("9 2\nthe 0.1 0.2\n", "format"),
        ("1 1\nx 1\n", "no vector"),
        ("1 1\nthe nan\n", "finite"),
    ],
)
def test_bad_vectors(train, small, tmp_path, content, message):
    (tmp_path / "bad.txt").write_text(content)
    with pytest.raises(InputError, match=message):
        train(BilstmSettings(**small | {"vectors": str(tmp_path / "bad.txt")}))


def test_random_vectors_fewer_groups_and_cross_validation(train, small, tmp_path, caplog):
    caplog.set_level("INFO", "eventnugget")
    chosen = {"vectors": "random", "vector_size": 20, "groups": ("trigger", "governors"), "cross_validate": True}
    assert labels(train(BilstmSettings(**small | chosen))(MARRIED)) == [("married", "Life.Marry", "Actual")]
    assert len(stored(tmp_path / "model", "type")[1]["weights"]) == 2 * 20
    assert "Cross-validation chose C" in caplog.text


def test_the_post_submission_system_drops_labels_and_says_so(train, small, caplog):
    model = train(BilstmSettings.published("post-submission", **small))
    assert "Life.Marry" not in model.manifest.types and "types:tac2016" in model.manifest.dev_scores["signature"]
    assert labels(model(f"{MARRIED} {DIED} The storm killed the baker.")) == [("killed", "Life.Die", "Actual")]
    assert "outside the 18 types" in caplog.text and "have several words" in caplog.text


@pytest.mark.parametrize("system", ["submission1", "submission2", "submission3"])
def test_the_submissions_learn_all_types_and_filter_the_output(train, small, tmp_path, system):
    model = train(BilstmSettings.published(system, **small))
    classifier, arrays = stored(tmp_path / "model", "type")
    assert "Life.Marry" in classifier["classes"] and len(arrays["weights"]) == 5 * 24
    assert labels(model(f"{MARRIED} {DIED}")) == [("passed away", "Life.Die", "Actual")]


def test_retraining_learns_from_dev_but_keeps_the_honest_scores(small, tmp_path):
    without = [document for document in toy_corpus(200) if "married" not in document.text]
    plain, retrained = (
        eventnugget.train(
            without, tmp_path / str(again), dev=toy_corpus(60, 1), settings=BilstmSettings(**small, retrain=again)
        )
        for again in (False, True)
    )
    assert "Life.Marry" in set(retrained.manifest.types) - set(plain.manifest.types)
    assert retrained.manifest.dev_scores == plain.manifest.dev_scores
    assert retrained.manifest.files["triggers.safetensors"] != plain.manifest.files["triggers.safetensors"]


def test_one_module_is_trained_alone(run, models, tmp_path):
    before = eventnugget.load(shutil.copytree(models / "bilstm", tmp_path / "before")).manifest
    generic = [replace(d, nuggets=tuple(replace(n, realis=Realis.GENERIC) for n in d.nuggets)) for d in toy_corpus(40)]
    eventnugget.write(generic, "train.jsonl")
    command = ["train", "train.jsonl", "-o", "after", "--arch", "bilstm", "--modules", "Realis", "--reuse", "before"]
    assert run(*command).refused("add --pipeline en_core_web_md")
    result = run(*command, "--pipeline", "en_core_web_md")
    assert "Each module alone" in result.err and "Epoch" not in result.err
    after = eventnugget.load("after")
    assert labels(after(MARRIED)) == [("married", "Life.Marry", "Generic")]
    assert {name for name in before.files if before.files[name] != after.manifest.files[name]} == {
        "realis.json",
        "realis.safetensors",
    }


def test_a_reused_type_module_keeps_its_output_filter(train, small, tmp_path):
    first = train(BilstmSettings.published("submission1", **small), name="first").manifest
    only_realis = BilstmSettings(pipeline="en_core_web_md", modules=("realis",), reuse=str(tmp_path / "first"))
    second = train(only_realis).manifest
    assert second.types == first.types and second.training["reused"] == first.training
    with pytest.raises(InputError, match="no training nugget has a realis"):
        train(only_realis, [Document("a", MARRIED, (Nugget(10, 17, "married", "Life.Marry"),))])


def test_each_module_is_scored_alone(models):
    wrong_realis = Document("a", MARRIED, (Nugget(10, 17, "married", "Life.Marry", Realis.OTHER),) * 2)
    scores = module_scores(eventnugget.load(models / "bilstm"), [wrong_realis])
    assert {name: figures.f1 for name, figures in scores.items()} == {"triggers": 100, "type": 100, "realis": 0}
    with pytest.raises(InputError, match="give a bilstm model"):
        module_scores(eventnugget.load(models / "maxent"), [wrong_realis])


def test_a_pipeline_with_few_distinct_vectors_gets_a_warning(train, small, caplog):
    train(BilstmSettings(**small | {"vectors": None}))
    assert "only 20,000 distinct vectors" in caplog.text and "en_core_web_lg" in caplog.text


def test_images_and_links_become_words(train, small, tmp_path):
    text = 'The <a href="x.html">mayor</a><img src="x.png"> married in the spring.'
    start = text.index("married")
    marked = Document("m", text, (Nugget(start, start + 7, "married", "Life.Marry"),), markup=Markup.TAGS)
    train(BilstmSettings(**small), [*toy_corpus(120), *[marked] * 5])
    words = stored(tmp_path / "model", "triggers")[0]["words"]
    assert {"IMG", "HYPERLINK"} <= set(words) and not any("href" in word for word in words)
