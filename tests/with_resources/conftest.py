import re

import numpy as np
import pytest
from toy import toy_corpus

import eventnugget
from eventnugget import BilstmSettings, MaxentSettings


@pytest.fixture(scope="session")
def parse_cache(tmp_path_factory):
    """Tests that share this folder parse the toy corpus once."""
    return str(tmp_path_factory.mktemp("parses"))


@pytest.fixture(scope="session")
def word2vec(tmp_path_factory):
    """A text file with a vector for each lower-case word of the toy corpus."""
    words = sorted({word for document in toy_corpus(120) for word in re.findall(r"[a-z]+", document.text.lower())})
    table = np.random.default_rng(0).normal(0, 0.5, (len(words), 24)).round(3)
    lines = [f"{len(words)} 24", *(" ".join([word, *map(str, row)]) for word, row in zip(words, table, strict=True))]
    path = tmp_path_factory.mktemp("vectors") / "vectors.txt"
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture(scope="session")
def small(word2vec, parse_cache):
    """BiLSTM settings that learn the toy corpus in a second."""
    sizes = {"lstm_size": 16, "epochs": 4, "learning_rate": 0.02, "batch_sentences": 8}
    return {"pipeline": "en_core_web_md", "vectors": str(word2vec), "parse_cache": parse_cache, **sizes}


@pytest.fixture(scope="session")
def models(tmp_path_factory, small):
    folder = tmp_path_factory.mktemp("papers")
    for settings in (BilstmSettings(**small), MaxentSettings(negative_share=0.5)):
        eventnugget.train(toy_corpus(120), folder / settings.architecture, dev=toy_corpus(20, 1), settings=settings)
    return folder


@pytest.fixture
def train(tmp_path):
    def train(settings, documents=None, name="model"):
        return eventnugget.train(
            documents or toy_corpus(120), tmp_path / name, dev=toy_corpus(20, 1), settings=settings
        )

    return train
