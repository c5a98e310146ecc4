"""Each script of benchmarks/ and recipes/, on toy data, so that none can rot."""

import json
import runpy
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest
from toy import build_encoder, toy_corpus

import eventnugget
from eventnugget import Argument, Document, Nugget, cli

ROOT = Path(__file__).parents[2]
HELPERS = {
    "benchmarks/common.py",
    "benchmarks/experiments.py",
    "recipes/inline_labels.py",
    "recipes/teacher.py",
    "recipes/variants.py",
    "recipes/vocabulary.py",
}
MANY_COMMANDS = {"benchmarks/interfaces.py", "benchmarks/speed.py"}
"""These would spend most of their time on starting processes."""
BILSTM = "--vectors {word2vec} --lstm-size 8 --learning-rate 0.1 --epochs 2"
# Each script's arguments, and what it must print.
SCRIPTS = {
    "benchmarks/accuracy.py": ("{data}", ["arguments: P", "calibration error of realis_score", "crosswalk of m2e2"]),
    "benchmarks/dates.py": ("{data} --labels {data}/dates.tsv", ["| All | 1 | 100.0% |"]),
    "benchmarks/efficiency.py": ("{data} --model {model}", ["Outside the matrix products", "Share of the int8 peak"]),
    "benchmarks/interfaces.py": ("{data} --documents 3", ["| `detect`, on Dask |", "| `train`, one epoch |"]),
    "benchmarks/languages.py": ("{data}", ["| en, sentence |", "| others, headlines |"]),
    "benchmarks/linking.py": ("{data}", ["ecbplus dev crosswalk of ecbplus"]),
    "benchmarks/own_corpus.py": (
        "{data} {work} casie epochs=40 window=32 learning_rate=0.004 --base {encoder} --report test",
        ["| exact |", "Accuracy on gold triggers"],
    ),
    "benchmarks/paper_2015.py": (
        "{data} {parse_cache} --pipeline en_core_web_md",
        ["Table 2", "CASIE split1 test", "Tables 3 and 4", "| 10% |", "| casie |"],
    ),
    "benchmarks/paper_2016.py": (
        "{data} {parse_cache} --pipeline en_core_web_md " + BILSTM,
        ["All of train", "CASIE split1 test", "Tables 4 and 8", "Tables 5 and 6", "| word pos dep dt | word |"],
    ),
    "benchmarks/scale.py": ("{data} --words 100 --bytes 100", ["100 words, CSV to CSV", "100 bytes in one text"]),
    "benchmarks/scoring.py": ("--documents 2 --runs 1", ["Median of 1"]),
    "benchmarks/service.py": ("{data} --model {model}", ["32 at a time", "beside a large request"]),
    "benchmarks/spancat.py": ("{data} {work} --steps 3 --bases {model}", ["| spancat, threshold"]),
    "benchmarks/speed.py": (
        "{data} --baseline {encoder} --rounds 1 --headlines 5 --translated 1",
        ["One sentence", "spancat", "5 headlines", "| Job | es | zh |", "| `detect --triggers-only` |"],
    ),
    "benchmarks/tradeoff.py": ("{data} {work} --model {model}", ["| Gate at 50% |", "| Pruned to 33% |"]),
    "recipes/build.py": (
        "{data}/corpora {work} --output {work}/out --written {data} --encoder {multilingual} --languages en es",
        ["out/en", "out/es"],
    ),
    "benchmarks/teaching.py": (
        "{open_data} --draws 1",
        ["| maven-fewshot |", "100: ", "| built-in types |", "full job"],
    ),
    "recipes/teaching.py": ("{open_data}/corpora --output {work}/scorer.json --episodes 5", ["Wrote"]),
    "recipes/word_lists.py": ("{data} {work}", ["en: ", "es: "]),
}


def casie_record(document):
    events = [
        {
            "nugget": {"startOffset": nugget.start, "endOffset": nugget.end, "text": nugget.text},
            "type": "Toy",
            "subtype": nugget.type,
            "realis": nugget.realis,
        }
        for nugget in document.nuggets
    ]
    return {"content": document.text, "cyberevent": {"hopper": [{"events": events}]}}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    tac, casie, lexicons = folder / "corpora" / "tac-open", folder / "corpora" / "casie", folder / "lexicons"
    for path in (tac, casie / "annotation", casie / "splits" / "split1", lexicons):
        path.mkdir(parents=True)
    eventnugget.write(toy_corpus(260), tac / "train.jsonl")  # the papers' scripts hold 200 out
    time = Argument("Time", 8, 17, "yesterday")
    dated = Document("dated", "He died yesterday.", (Nugget(3, 7, "died", "Life.Die", "Actual", arguments=(time,)),))
    (folder / "dates.tsv").write_text(
        "id\ttrigger\tstart\tend\tarticle_date\texpected\ndated\t3\t8\t17\t2020-03-02\t2020-03-01\n"
    )
    for name in (
        "tac-open",
        "tac-open-es",
        "tac-open-zh",
        "open-events",
        "minion-en",
        "minion-es",
        "duee",
        "wikievents",
        "m2e2",
        "meantime",
        "ecbplus",
    ):
        eventnugget.write([*toy_corpus(10, 1, incidents=True), dated], folder / "corpora" / name / "dev.jsonl")
    opened = [
        replace(d, nuggets=tuple(replace(n, type=n.type.replace("Life.Marry", "wedding")) for n in d.nuggets))
        for d in toy_corpus(20, 2, incidents=True)
    ]
    eventnugget.write(opened, folder / "corpora" / "open-events" / "train.jsonl")
    eventnugget.write(toy_corpus(30, 3), folder / "corpora" / "unlabelled" / "varied.jsonl")
    eventnugget.write(toy_corpus(20, 4), folder / "corpora" / "tac-open-es" / "train.jsonl")
    eventnugget.write(toy_corpus(10, 5), folder / "corpora" / "unlabelled-es" / "text.jsonl")
    (folder / "en").mkdir()
    (folder / "en" / "a.txt").write_text("Gunmen [killed|ATK+DIE|A] the baker.\n")
    (folder / "crosswalk.py").write_text("import sys; print('crosswalk of', sys.argv[1])")
    for seed, (split, size) in enumerate({"train": 60, "dev": 10, "test": 10}.items()):
        documents = toy_corpus(size, seed)
        (casie / "splits" / "split1" / f"{split}.txt").write_text("\n".join(document.id for document in documents))
        for document in documents:
            (casie / "annotation" / f"{document.id}.json").write_text(json.dumps(casie_record(document)))
    (lexicons / "brown-3200.tsv").write_text("0110\tmarried\n")
    (lexicons / "nomlex-2001.txt").write_text('(NOM :ORTH "election" :VERB "elect")')
    return folder


@pytest.fixture(scope="module")
def open_data(data, tmp_path_factory):
    """Corpora with types that are not built in."""
    folder = tmp_path_factory.mktemp("open")
    for name in ("casie", "tac-open"):
        shutil.copytree(data / "corpora" / name, folder / "corpora" / name)
    for name in ("open-events", "maven-sample", "maven-fewshot", "duee"):
        for seed, split in enumerate(("train", "dev")):
            documents = [
                replace(d, nuggets=tuple(replace(n, type=f"{name} {n.type}") for n in d.nuggets))
                for d in toy_corpus(40, seed)
            ]
            eventnugget.write(documents, folder / "corpora" / name / f"{split}.jsonl")
    return folder


@pytest.fixture(scope="module")
def multilingual(tmp_path_factory):
    return build_encoder(tmp_path_factory.mktemp("multilingual"), "xlm-roberta")


def run_in_this_process(*arguments):
    from common import Cost

    with mock.patch("sys.argv", ["eventnugget", *map(str, arguments)]), pytest.raises(SystemExit) as stop:
        cli.main()
    assert not stop.value.code
    return Cost(1.0, 1.0, 1.0)


def test_no_script_is_left_out():
    found = {
        path.relative_to(ROOT).as_posix() for name in ("benchmarks", "recipes") for path in (ROOT / name).rglob("*.py")
    }
    assert found == SCRIPTS.keys() | HELPERS


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_runs_and_prints_its_results(
    script, data, open_data, encoder, multilingual, model, parse_cache, word2vec, tmp_path, monkeypatch, capfd
):
    arguments, expected = SCRIPTS[script]
    places = {
        "data": data,
        "open_data": open_data,
        "work": tmp_path,
        "encoder": encoder,
        "model": model,
        "multilingual": multilingual,
    }
    arguments = [word.format(**places, parse_cache=parse_cache, word2vec=word2vec) for word in arguments.split()]
    monkeypatch.syspath_prepend((ROOT / script).parent)
    monkeypatch.setattr(sys, "argv", [script, *arguments])
    if script in MANY_COMMANDS:
        monkeypatch.setattr("common.measure", run_in_this_process)
    runpy.run_path(str(ROOT / script), run_name="__main__")
    printed = capfd.readouterr().out
    assert [words for words in expected if words not in printed] == []
