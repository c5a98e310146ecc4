import pickle
import shutil

import spacy
from spacy.tokens import Doc
from toy import toy_corpus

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
