import pickle
import re
import shutil
import subprocess
import sys

import pytest
import spacy
from processes import empty_home
from rule_model import SMALL_MODEL, use_rules
from spacy.tokens import Doc, DocBin, Span
from toy import toy_corpus

import eventnugget

TEXT = "😀. Gunmen killed the baker."


def events(doc):
    return [(span.start_char, span.text, span.label_, span._.realis, span._.score) for span in doc.spans["events"]]


def pipeline(model, **config):
    nlp = spacy.blank("en")
    nlp.add_pipe("eventnugget", config={"model": str(model), **config})
    return nlp


def test_each_tag_of_a_trigger_has_its_own_score(model, detector):
    expected = [(n.start, n.text, n.type, n.realis, n.score) for n in detector(TEXT).nuggets]
    nlp = pipeline(model)
    assert len(expected) == 2 and expected[0][-1] != expected[1][-1]
    assert events(nlp(TEXT)) == events(Doc(nlp.vocab).from_bytes(nlp(TEXT).to_bytes())) == expected
    assert events(pipeline(model, types=["Life.Die"])(TEXT)) == expected[1:]


def test_pipe_gives_what_single_calls_give(model):
    nlp, texts = pipeline(model), ["", *(document.text for document in toy_corpus(30))]
    expected = [events(nlp(text)) for text in texts]
    assert list(map(events, nlp.pipe(texts))) == expected
    assert events(pickle.loads(pickle.dumps(nlp))(texts[1])) == expected[1]


def test_a_saved_pipeline_holds_its_model(model, tmp_path):
    nlp = pipeline(shutil.copytree(model, tmp_path / "model"))
    expected = events(nlp(TEXT))
    nlp.to_disk(tmp_path / "pipeline")
    shutil.rmtree(tmp_path / "model")
    assert events(spacy.load(tmp_path / "pipeline")(TEXT)) == expected


@pytest.mark.filterwarnings("ignore:.*W101")  # spaCy drops what belongs to a whole Doc, such as its language
def test_joined_and_stored_docs_keep_every_field(monkeypatch):
    nlp = pipeline(use_rules(monkeypatch))
    one = nlp("Ann killed the baker. She died.")
    stored = DocBin(docs=[one, one], store_user_data=True).to_bytes()
    joined = Doc.from_docs(list(DocBin(store_user_data=True).from_bytes(stored).get_docs(nlp.vocab)))
    assert [row[1:] for row in events(joined)] == 2 * [
        ("killed", "Conflict.Attack", "Actual", 0.7),
        ("killed", "Life.Die", "Actual", 0.9),
        ("died", "Life.Die", "Actual", 0.6),
    ]
    ids = [span._.event for span in joined.spans["events"]]
    assert ids[1] == ids[2] and ids[4] == ids[5] and len(set(ids)) == 4
    (who,) = joined.spans["events"][-1]._.arguments
    assert (who.start, who.refers_to.start) == (joined.text.rindex("She"), joined.text.rindex("Ann"))
    assert joined[:3]._.score is joined[:3]._.event is joined[:3]._.arguments is None


@pytest.mark.filterwarnings("ignore:.*W101")
def test_two_triggers_in_one_token_keep_their_own_fields():
    text, nlp = "The mayor killed&killed the baker.", pipeline(SMALL_MODEL, types="Life.Die")
    scores = [nugget.score for nugget in eventnugget.load(SMALL_MODEL)(text, types="Life.Die").nuggets]
    stored = Doc(nlp.vocab).from_bytes(nlp(text).to_bytes())
    joined = Doc.from_docs([nlp(text), stored])
    assert len(set(scores)) == 2 and [span._.score for span in joined.spans["events"]] == 2 * scores


def test_a_doc_that_the_first_release_annotated_keeps_its_fields():
    doc = pipeline(SMALL_MODEL).make_doc("Bob died")
    doc.spans["events"] = [doc.char_span(4, 8, "Life.Die")]
    doc.user_data = {"eventnugget.realis 4 8 Life.Die": "Actual", "eventnugget.score 4 8 Life.Die": 0.5}
    assert events(doc) == [(4, "died", "Life.Die", "Actual", 0.5)]


def test_a_process_that_only_unpickles_the_pipeline_gets_its_attributes():
    nlp = pipeline(SMALL_MODEL)
    expected, pickled = events(nlp(TEXT)), pickle.dumps(nlp)
    Span.remove_extension("score")
    Doc.remove_extension("foreign_language")
    assert events(pickle.loads(pickled)(TEXT)) == expected


def test_a_pipeline_that_the_first_release_saved_opens_and_can_be_saved_again(tmp_path):
    nlp = pipeline(SMALL_MODEL)
    nlp.to_disk(tmp_path)
    config = tmp_path / "config.cfg"
    config.write_text(re.sub(r"(?m)^(triggers_only|markup|skip_quotes) = .*\n", "", config.read_text()))
    spacy.load(tmp_path).to_disk(tmp_path)
    assert events(spacy.load(tmp_path)(TEXT)) == events(nlp(TEXT)) != []


def test_it_leaves_the_home_folder_empty(tmp_path):
    code = "import spacy, sys; n = spacy.blank('en'); n.add_pipe('eventnugget', config={'model': sys.argv[1]}); n('a')"
    with empty_home(tmp_path) as environment:
        subprocess.run([sys.executable, "-c", code, SMALL_MODEL], env=environment, check=True)
