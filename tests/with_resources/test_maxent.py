import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from toy import labels, toy_corpus

import eventnugget
from eventnugget import InputError, MaxentSettings

BROWN = "00000000000110101\tmarried\t9\n00000000000110100\twedded\t3\n1111\tthe\t50\n"
NOMLEX = '(NOM :ORTH "marriage" :PLURAL *NONE*\n  :VERB "marry"\n  :VERB-SUBJ ((DET-POSS)))\n'


def train_command(run, *options):
    eventnugget.write(toy_corpus(60), "train.jsonl")
    return run("train", "train.jsonl", "-o", "m", "--arch", "maxent", *options)


@pytest.mark.parametrize(
    ("options", "content", "unseen"),
    [
        ("--features fs2 --brown lexicon", BROWN, "wedded"),
        ("--features fs2 --brown lexicon", "\ufeff" + BROWN.replace("\t", " ").replace("\n", "\r\n\r\n"), "wedded"),
        ("--features fs3 --nomlex lexicon", NOMLEX, "marriage"),
        ("--features fs4", "", "wedded"),
    ],
)
def test_each_lexicon_finds_a_trigger_that_training_never_saw(run, options, content, unseen):
    Path("lexicon").write_text(content, encoding="utf-8", newline="")
    assert train_command(run, *options.split()).code == 0
    Path("lexicon").unlink()
    assert (unseen, "Life.Marry", "Actual") in labels(eventnugget.load("m")(f"The mayor {unseen} in the spring."))


def test_train_says_which_sets_are_on(run):
    Path("brown").write_text(BROWN)
    said = train_command(run, "--brown", "brown").err
    assert "FS1 (basic) on, FS2 (Brown clusters) on, FS3 (NOMLEX) off, FS4 (WordNet) on" in said


def test_the_basic_features(models):
    names = set(json.loads((models / "maxent" / "tags-features.json").read_text()))
    assert names >= {
        "lemma[0]=marry",
        "tag[0]=VBD",
        "capitalised",
        "lemma[-2]=the",
        "lemma[0,1]=marry in",
        "entity[2]=DATE",
        "dependent=nsubj lemma=mayor",
        "governor=nsubj tag=VBD",
    }


@pytest.mark.parametrize(("tags", "beginnings"), [("BIO1", 0), ("BIO2", 5)])
def test_tag_schemes(train, tmp_path, tags, beginnings):
    model = train(MaxentSettings(tags=tags, features=("FS1",)))
    assert (tmp_path / "model" / "tags.json").read_text().count('"B-') == beginnings
    assert labels(model("The baker passed away at home.")) == [("passed away", "Life.Die", "Actual")]


def test_all_negatives_are_kept_unless_a_share_is_asked_for(train, caplog):
    caplog.set_level("INFO", "eventnugget")
    train(MaxentSettings(features=("FS1",), negative_share=0.1))
    train(MaxentSettings(features=("FS1",)))
    sampled, every = ([*map(int, pair)] for pair in re.findall(r"on (\d+) tokens, (\d+) of them", caplog.text))
    assert sampled[0] - sampled[1] == every[0] - every[1]
    assert sampled[1] / every[1] == pytest.approx(0.1, abs=0.025)


@pytest.mark.parametrize(("name", "message"), [("brown", "line 1: not a Brown cluster"), ("nomlex", "holds no entry")])
def test_the_wrong_file_for_a_lexicon(train, tmp_path, name, message):
    (tmp_path / "lexicon").write_text(NOMLEX if name == "brown" else BROWN)
    with pytest.raises(InputError, match=message):
        train(MaxentSettings(**{name: str(tmp_path / "lexicon")}))


def test_missing_wordnet_gives_its_install_command(models):
    program = "import nltk, eventnugget.cli; nltk.data.path.clear(); eventnugget.cli.main()"
    command = [sys.executable, "-c", program, "detect", "-", "-m", models / "maxent"]
    result = subprocess.run(command, input="He died.", capture_output=True, text=True, check=False)
    assert result.stderr == "error: WordNet is not installed; run python -m nltk.downloader wordnet\n"
