import itertools
import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rule_model import use_rules
from strategies import AWKWARD
from threadpoolctl import threadpool_info, threadpool_limits
from toy import labels, toy_corpus

import eventnugget
from eventnugget import Document, InputError, Markup, ModelError
from eventnugget.detectors.transformer.model import TransformerModel

MARRIED = "The mayor married in the spring. "


def test_finds_double_tags_several_words_and_realis(detector):
    found = detector("Gunmen killed the baker. The doctor passed away at home. The mayor will resign in the morning.")
    assert labels(found) == [
        ("killed", "Conflict.Attack", "Actual"),
        ("killed", "Life.Die", "Actual"),
        ("passed away", "Life.Die", "Actual"),
        ("resign", "Personnel.End-Position", "Other"),
    ]
    assert all(0 < nugget.score <= 1 for nugget in found.nuggets)


@pytest.mark.parametrize("text", ["", " ", "\r\n", "\0", "\u200d", "\ud83d", "."])
def test_empty_text_has_no_nuggets(detector, text):
    assert detector(text).nuggets == ()


@given(st.lists(st.sampled_from([*AWKWARD, MARRIED, "MARRIED", "[SEP]", "\ud83d"]) | st.text(max_size=5)).map("".join))
def test_offsets_always_give_the_trigger(detector, text):
    found = detector(text, threshold=0)
    assert found.text == text
    assert all(nugget.text.strip() and text[nugget.start : nugget.end] == nugget.text for nugget in found.nuggets)


@pytest.mark.parametrize("before", ["😀😀 ", "Cafe\u0301.\r\n\r\n", "\0", "İİİ. ", "中文。"])
def test_offsets_do_not_drift(detector, before):
    found = detector(before + MARRIED.upper())
    assert (len(before) + 10, "MARRIED") in [(nugget.start, nugget.text) for nugget in found.nuggets]


def test_an_emoji_that_touches_a_trigger_neither_hides_nor_joins_it(detector):
    assert [n.text for n in detector(MARRIED.replace("married", "💔married❤️")).nuggets] == ["married"]


def test_a_trigger_keeps_its_combining_accent(detector):
    assert [nugget.text for nugget in detector(MARRIED.replace("ied", "ied\u0301")).nuggets] == ["married\u0301"]


@pytest.mark.parametrize("unit", [MARRIED, "the mayor married in the spring ", "the-mayor-married-in-the-spring-"])
def test_long_text_is_read_to_its_end(detector, unit):
    found = detector(unit * 1000, types="Life.Marry", threshold=0.05)
    starts = [nugget.start for nugget in found.nuggets if nugget.text == "married"]
    assert starts == [10 + len(unit) * number for number in range(1000)]


def test_a_huge_document_is_linked_in_sections_and_keeps_its_offsets(monkeypatch):
    paragraph = f"Jos&eacute; died. {'It was a long and quiet day. ' * 300}\n\n"
    found = eventnugget.load(use_rules(monkeypatch))(paragraph * 130)
    assert [nugget.start for nugget in found.nuggets] == list(range(12, len(found.text), len(paragraph)))
    assert {nugget.arguments[0].text for nugget in found.nuggets} == {"Jos&eacute;"}
    assert [nugget.event for nugget in found.nuggets] == ["e1"] * 115 + ["e2"] * 15


def test_numpy_has_one_thread_while_a_model_works_and_gets_its_own_back(detector, monkeypatch):
    def threads():
        return [each["num_threads"] for each in threadpool_info() if "numpy.libs" in each["filepath"]]

    if not threads():
        pytest.skip("this NumPy has no OpenBLAS of its own")
    during, encode = [], TransformerModel.encode
    monkeypatch.setattr(TransformerModel, "encode", lambda *a, **k: during.extend(threads()) or encode(*a, **k))
    with threadpool_limits(2, "blas"):
        detector("The mayor married.")
        assert (during, threads()) == ([1], [2])


def test_results_do_not_depend_on_neighbours_order_or_workers(detector):
    documents = toy_corpus(60, seed=5)
    alone = [detector(document) for document in documents]
    assert list(detector.pipe(documents, workers=3)) == alone
    assert list(detector.pipe(documents[::-1], workers=1)) == alone[::-1]


def test_one_small_call_starts_no_thread(detector, monkeypatch):
    monkeypatch.delattr("threading.Thread.start")
    assert detector(MARRIED).nuggets


def test_pipe_is_lazy(detector):
    first = list(itertools.islice(detector.pipe(itertools.repeat(MARRIED)), 2))
    assert [document.id for document in first] == ["1", "2"]


def test_filters(detector):
    text = "Gunmen killed the baker. The mayor will resign in the morning."
    assert labels(detector(text, types=["life_die"])) == [("killed", "Life.Die", "Actual")]
    assert [nugget.text for nugget in detector(text, realis="other").nuggets] == ["resign"]
    everything = detector(text, threshold=0).nuggets
    middle = sorted(nugget.score for nugget in everything)[len(everything) // 2]
    assert detector(text, threshold=middle).nuggets == tuple(n for n in everything if n.score >= middle)


@pytest.mark.parametrize(
    "option", [{"types": ["Justice.Sue"]}, {"realis": ["Maybe"]}, {"threshold": 2}, {"workers": 0}]
)
def test_a_value_that_the_model_lacks_is_refused_at_once(detector, option):
    with pytest.raises(InputError):
        detector.pipe([], **option)


def test_foreign_text_is_marked(detector):
    assert detector("Hombres armados mataron a siete personas en la ciudad.").foreign_language == "es"
    assert detector("北京发生爆炸").foreign_language == "zh"
    assert detector(MARRIED).foreign_language is detector("lol ok").foreign_language is None
    assert (detector(MARRIED).detected_language, detector("12:30").detected_language) == ("en", None)


@pytest.mark.parametrize(
    "hidden",
    [
        f"<a title='> {MARRIED}'>",
        f"<script>if (a<b) '{MARRIED}'</script>",
        f"<STYLE>{MARRIED}</STYLE>",
        f"<!-- > {MARRIED} -->",
    ],
)
def test_nothing_is_found_inside_markup(detector, hidden):
    text = f"{hidden}<p>The mayor <b>married</b> in the spring.</p>"
    found = detector(Document("d", text, markup=Markup.TAGS))
    assert found.text == text
    assert [nugget.start for nugget in found.nuggets] == [text.rindex("married")]


def test_quotes_are_skipped_only_on_request(detector):
    text = f"<post><quote><quote>{MARRIED}</quote>{MARRIED}</quote>{MARRIED}</post>"
    assert len(detector(Document("d", text, markup=Markup.TAGS)).nuggets) == 3
    (own,) = detector(Document("d", text, markup=Markup.TAGS_AND_QUOTES)).nuggets
    assert own.start == text.rindex("married")


def test_an_unclosed_quote_ends_with_its_post(detector):
    text = f"<post><quote>{MARRIED}</post><post>{MARRIED}</post>"
    assert len(detector(Document("d", text, markup=Markup.TAGS_AND_QUOTES)).nuggets) == 1


def edit_manifest(**changes):
    def edit(folder):
        path = folder / "manifest.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return edit


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "manifest.json").unlink(), "no manifest.json"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "damaged"),
        (lambda folder: (folder / "manifest.json").write_text("[]"), "damaged"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "missing"),
        (lambda folder: (folder / "upper.onnx").write_bytes(b"cut"), "checksum"),
        (edit_manifest(format_version=99), "upgrade"),
        (edit_manifest(architecture="other"), "unknown architecture"),
        (edit_manifest(realis=[]), "does not fit"),
        (edit_manifest(settings={}), "does not fit"),
        (shutil.rmtree, "no such model"),
    ],
)
def test_a_damaged_model_is_refused(model, tmp_path, damage, message):
    copy = shutil.copytree(model, tmp_path / "copy")
    damage(copy)
    with pytest.raises(ModelError, match=message):
        eventnugget.load(copy)


def test_a_repository_id_is_fetched_from_the_hub(model, monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda repository, name: str(model / name))
    asked = []
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *a, **k: asked.append((a, k)) or str(model))
    assert labels(eventnugget.load("someone/events")(MARRIED)) == [("married", "Life.Marry", "Actual")]
    files = ["manifest.json", "lower.onnx", "upper.onnx", "embeddings.npz", "tokenizer.json"]
    assert asked == [(("someone/events",), {"allow_patterns": files})]
