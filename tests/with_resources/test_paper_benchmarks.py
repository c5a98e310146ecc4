"""The scripts behind docs/papers.md, on toy data, so that they cannot rot."""

import json
import runpy
import sys
from pathlib import Path

import pytest
from toy import toy_corpus

import eventnugget

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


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
    eventnugget.write(toy_corpus(260), tac / "train.jsonl")  # 200 are held out
    eventnugget.write(toy_corpus(10, 1), tac / "dev.jsonl")
    for seed, (split, size) in enumerate({"train": 60, "dev": 10, "test": 10}.items()):
        documents = toy_corpus(size, seed)
        (casie / "splits" / "split1" / f"{split}.txt").write_text("\n".join(document.id for document in documents))
        for document in documents:
            (casie / "annotation" / f"{document.id}.json").write_text(json.dumps(casie_record(document)))
    (lexicons / "brown-3200.tsv").write_text("0110\tmarried\n")
    (lexicons / "nomlex-2001.txt").write_text('(NOM :ORTH "election" :VERB "elect")')
    return folder


@pytest.fixture
def benchmark(data, parse_cache, monkeypatch, capsys):
    def benchmark(script, *options):
        monkeypatch.syspath_prepend(BENCHMARKS)
        monkeypatch.setattr(sys, "argv", [script, str(data), parse_cache, "--pipeline", "en_core_web_md", *options])
        runpy.run_path(str(BENCHMARKS / script), run_name="__main__")
        return capsys.readouterr().out

    return benchmark


def test_the_2015_tables_use_the_papers_subsampling(benchmark, parse_cache):
    printed = benchmark("paper_2015.py")
    assert all(title in printed for title in ("Table 2", "CASIE split1 test", "Tables 3 and 4", "| casie |"))
    assert (Path(parse_cache) / "en_core_web_md" / "maxent-main-FS1-0.1-BIO1-0.json").exists()


def test_the_2016_tables(benchmark, word2vec):
    quick = ["--vectors", str(word2vec), "--lstm-size", "8", "--learning-rate", "0.1", "--epochs", "2"]
    printed = benchmark("paper_2016.py", *quick)
    titles = ("All of train", "CASIE split1 test", "Tables 4 and 8", "Tables 5 and 6", "| word pos dep dt | word |")
    assert all(title in printed for title in titles)
