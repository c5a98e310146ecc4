"""Checks against data that the repository cannot hold. Collected only when `--data FOLDER` is given."""

import json

import pytest

import eventnugget


def pytest_generate_tests(metafunc):
    for name, folder in (("case", "cases"), ("coreference_case", "coreference-cases"), ("malformed", "malformed")):
        if name in metafunc.fixturenames:
            paths = sorted((metafunc.config.getoption("data") / "scoring" / folder).iterdir())
            metafunc.parametrize(name, paths, ids=lambda path: path.name)


def printed(value):
    return None if value is None else f"{value:.2f}"


def found_and_expected(run, case):
    options = ["--official", "--json"]
    for option, path in (("--types", case / "types.txt"), ("--tokens", case / "tokens")):
        options += [option, path] if path.exists() else []
    result = run("score", case / "gold.tbf", case / "system.tbf", *options)
    assert result.code == 0, result.err
    return json.loads(result.out), json.loads((case / "expected.json").read_text())


def test_official_coreference_to_the_last_digit(run, coreference_case):
    found, expected = found_and_expected(run, coreference_case)
    assert found["coreference"] == expected["coreference"]


def test_official_figures_to_the_last_digit(run, case):
    found, expected = found_and_expected(run, case)
    for mean in ("micro", "macro"):
        for combination, row in expected[mean].items():
            assert {k: printed(found[mean][combination][k]) for k in row} == {k: printed(row[k]) for k in row}


@pytest.mark.parametrize("rules", [[], ["--official"]])
def test_malformed_files_are_refused(run, malformed, rules):
    assert run("score", malformed / "gold.tbf", malformed / "system.tbf", *rules).refused(".tbf, line ")


@pytest.mark.parametrize(("corpus", "format", "nuggets"), [("casie", "casie", 8485), ("litbank", None, 7849)])
def test_every_nugget_of_a_real_corpus_is_read(pytestconfig, corpus, format, nuggets):
    documents = eventnugget.read(pytestconfig.getoption("data") / "corpora" / corpus, format=format)
    assert sum(len(document.nuggets) for document in documents) == nuggets
