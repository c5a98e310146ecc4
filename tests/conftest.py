import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from processes import process
from toy import TOY_SETTINGS, build_encoder, toy_corpus

import eventnugget
from eventnugget import cli

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--data", type=lambda text: Path(text).resolve(), help="a folder with scoring/ and corpora/")
    parser.addoption("--resources", action="store_true", help="en_core_web_md and WordNet are installed")
    parser.addoption("--stored-model", action="store_true", help="train no model, for an install without PyTorch")
    parser.addoption("--browser", help="the Chromium program to test the pages in")


def pytest_ignore_collect(collection_path, config):
    needed = {"with_data": "data", "with_browser": "browser", "with_resources": "resources"}.get(collection_path.name)
    return True if needed and not config.getoption(needed) else None


@dataclass
class Result:
    code: int
    out: str
    err: str

    def refused(self, *words):
        """A failure as users must get it: one line that holds these words, and a non-zero exit."""
        errors = [line for line in self.err.splitlines() if line.startswith("error: ")]
        assert self.code == 1 and len(errors) == 1, self
        assert all(word in errors[0] for word in words), errors[0]
        return True


@pytest.fixture
def run(capfd, monkeypatch, tmp_path):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["eventnugget", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return Result(stop.value.code, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return build_encoder(tmp_path_factory.mktemp("encoder"), "bert")


@pytest.fixture(scope="session")
def model(tmp_path_factory, request):
    """The folder of a tiny model that has learnt the toy corpus."""
    if request.config.getoption("stored_model"):
        return Path(__file__).parent / "stored" / "1" / "model-with-ends"
    encoder = request.getfixturevalue("encoder")
    folder = tmp_path_factory.mktemp("trained") / "model"
    options = eventnugget.TransformerSettings(base=encoder, **TOY_SETTINGS)
    eventnugget.train(toy_corpus(200), folder, dev=toy_corpus(30, seed=1), settings=options)
    return folder


@pytest.fixture(scope="session")
def detector(model):
    return eventnugget.load(model)


@pytest.fixture(scope="session")
def service(model):
    """The address of `eventnugget serve`, running the tiny model."""
    with process("eventnugget", "serve", "-m", model, "--port", 0, stderr=subprocess.PIPE, text=True) as server:
        yield re.search(r"http://\S+", server.stderr.readline())[0]
