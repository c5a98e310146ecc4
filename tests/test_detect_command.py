import io
import json
import sys
from pathlib import Path

import pytest

MARRIED = "The mayor married in the spring."
SPANISH = "Hombres armados mataron a siete personas en la ciudad."


@pytest.fixture
def detect(run, model):
    return lambda *arguments: run("detect", "-m", model, *arguments)


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def save(name, *items):
    Path(name).write_text("".join(json.dumps(item) + "\n" for item in items))


def test_a_pipe_gets_json_lines_with_the_users_keys_and_new_nuggets(detect):
    save("in.jsonl", {"id": 7, "text": MARRIED, "date": {"y": 2026}, "nuggets": "stale"}, {"text": ""})
    first, second = records(detect("in.jsonl").out)
    (nugget,) = first.pop("nuggets")
    assert 0 < nugget["score"] <= 1
    assert nugget | {"start": 10, "end": 17, "text": "married", "type": "Life.Marry", "realis": "Actual"} == nugget
    assert first == {"id": 7, "text": MARRIED, "date": {"y": 2026}, "input_nuggets": "stale", "detected_language": "en"}
    assert second == {"id": "in-2", "text": "", "nuggets": []}


def test_a_folder_gives_ids_by_path_and_tells_what_it_passed_over(detect):
    Path("news/2026").mkdir(parents=True)
    Path("news/2026/a.b.TXT").write_bytes(b"\xef\xbb\xbfTitle\r\n\r\n" + MARRIED.encode())
    Path("news/page.html").write_text(f"<p>{MARRIED}</p>")
    Path("news/photo.png").write_bytes(b"\x89PNG")
    result = detect("news")
    found = {record["id"]: record for record in records(result.out)}
    assert found["2026/a.b"]["text"] == "Title\r\n\r\n" + MARRIED
    assert (found["page"]["text"].strip(), found["page"]["nuggets"][0]["start"]) == (MARRIED, 10)
    assert ".png" in result.err


def test_standard_input(detect, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(MARRIED.encode())))
    assert records(detect("-").out)[0]["nuggets"][0]["text"] == "married"


def test_a_terminal_gets_highlighted_text_that_cannot_drive_it(detect, monkeypatch):
    save("in.jsonl", {"id": "\x1b[2J", "text": f"{MARRIED}\n\n[bold]\x1b]0;title\x07\x9b"})
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True, raising=False)
    monkeypatch.setenv("TERM", "dumb")
    out = detect("in.jsonl").out
    assert "married [Life.Marry, Actual]" in out and "[bold]" in out
    assert not set("\x1b\x07\x9b") & set(out)


def test_filters(detect):
    Path("a.txt").write_text("Gunmen killed the baker. The mayor will resign in the morning.")
    found = records(detect("a.txt", "--types", "life.die,Personnel_End-Position", "--realis", "actual").out)
    assert [nugget["type"] for nugget in found[0]["nuggets"]] == ["Life.Die"]
    assert detect("a.txt", "--types", "Justice.Sue").refused("Justice.Sue", "Life.Die")
    assert detect("a.txt", "--types", "Life.Dye").refused("did you mean Life.Die")
    assert detect("a.txt", "--realis", "actual,real").refused("'real'", "Generic")


def test_a_job_ends_with_counts_by_type(detect):
    Path("a.txt").write_text(f"The storm killed the baker. {MARRIED} {MARRIED}")
    assert detect("a.txt", "-o", "out.csv").err.splitlines()[-1] == "By type: Life.Marry 2, Life.Die 1"


@pytest.mark.parametrize("command", ["detect", "convert"])
@pytest.mark.parametrize("output", ["-", "out.jsonl", "out.html", "brat"])
def test_rows_per_event_need_a_table(run, command, output):
    Path("a.jsonl").write_text("never read")
    assert run(command, "a.jsonl", "--per", "event", "-o", output).refused("--per event", "csv")
    assert list(Path().iterdir()) == [Path("a.jsonl")]


@pytest.mark.parametrize(("output", "is_unused"), [("out.jsonl", True), ("out.csv", False), ("out.html", False)])
def test_a_date_field_that_the_output_cannot_use_gets_a_warning(run, output, is_unused):
    Path("a.jsonl").write_text('{"text": "Calm.", "day": "2026-03-01", "nuggets": []}')
    result = run("convert", "a.jsonl", "--date-field", "day", "-o", output)
    assert (result.code, "--date-field has no effect" in result.err) == (0, is_unused)


def test_a_folder_of_text_does_not_hide_the_bundled_model_of_that_name(run):
    Path("en").mkdir()
    Path("en/a.txt").write_text("Police arrested two men.")
    assert "Justice.Arrest-Jail" in run("detect", "en", "-m", "en").out


def test_foreign_documents_are_marked_and_counted(detect):
    save("in.jsonl", {"text": SPANISH}, {"text": MARRIED}, {"text": MARRIED})
    result = detect("in.jsonl")
    assert [record.get("foreign_language") for record in records(result.out)] == ["es", None, None]
    assert "1 of 3 documents" in result.err


def test_mostly_foreign_input_stops_unless_the_user_insists(detect):
    save("in.jsonl", {"text": MARRIED}, {"text": SPANISH}, {"text": SPANISH})
    result = detect("in.jsonl")
    assert result.refused("2 of 3", "es", "--any-language") and not result.out
    assert len(records(detect("in.jsonl", "--any-language").out)) == 3


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("gone.txt", None, ["gone.txt", "no such file"]),
        ("a.txt", b"fine\ncaf\xe9", ["a.txt, line 2", "--encoding"]),
        ("a.txt", MARRIED.encode("utf-16"), ["a.txt", "--encoding"]),
        ("a.txt", MARRIED.encode("utf-16-le"), ["a.txt", "UTF-16"]),
        ("a.jsonl", b'{"text": "a"}\n\n{"text": \n', ["a.jsonl, line 3", "JSON"]),
        ("a.jsonl", b'{"body": "a", "day": 1}', ["line 1", "--text-field", "body, day"]),
        ("a.jsonl", b'{"text": 5}', ["line 1", "not text"]),
        ("a.jsonl", b'{"a":' * 100_000, ["line 1", "nested"]),
        ("a.jsonl", b'[{"text": "a"}]', ["--from json"]),
        ("a.jsonl.gz", b"plain", ["gzip"]),
        ("a.png", b"\x89PNG", ["a.png", "--from"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_gives_one_line_and_leaves_the_output(detect, name, content, words):
    if content:
        Path(name).write_bytes(content)
    Path("out.jsonl").write_text("precious")
    assert detect(name, "-o", "out.jsonl").refused(*words)
    assert Path("out.jsonl").read_text() == "precious"


def test_another_encoding(detect):
    Path("a.txt").write_bytes("Café".encode("cp1252"))
    assert records(detect("a.txt", "--encoding", "cp1252").out)[0]["text"] == "Café"
    assert detect("a.txt", "--encoding", "klingon").refused("klingon")


def test_no_input_is_written_over(detect):
    Path("folder").mkdir()
    save("folder/in.jsonl", {"text": MARRIED})
    Path("link.jsonl").symlink_to("folder/in.jsonl")
    Path("chosen").mkdir()
    Path("chosen/in.jsonl").symlink_to("../folder/in.jsonl")
    for source, target in [
        ("chosen", "folder/in.jsonl"),
        ("folder/in.jsonl",) * 2,
        ("folder/in.jsonl", "link.jsonl"),
        ("folder", "folder/in.jsonl"),
    ]:
        assert detect(source, "-o", target).refused("input")
    assert records(Path("folder/in.jsonl").read_text()) == [{"text": MARRIED}]


def test_tbf_output_scores_against_json_lines(detect, run):
    save("in.jsonl", {"id": "a", "text": "The mayor passed\r\n\taway at home."}, {"id": "b", "text": ""})
    assert detect("in.jsonl", "-o", "out.tbf").code == detect("in.jsonl", "-o", "out.jsonl").code == 0
    begin, mention, *rest = Path("out.tbf").read_text().splitlines()
    assert (begin, rest) == ("#BeginOfDocument a", ["#EndOfDocument", "#BeginOfDocument b", "#EndOfDocument"])
    assert mention.split("\t")[:7] == ["eventnugget", "a", "E1", "10,23", "passed   away", "Life_Die", "Actual"]
    scores = json.loads(run("score", "out.jsonl", "out.tbf", "--official", "--json").out)
    assert scores["micro"]["mention_type+realis_status"]["f1"] == 100
