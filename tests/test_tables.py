import csv
import datetime
import gzip
import io
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import texts

from eventnugget import Document, InputError, Nugget, read, write

pytestmark = pytest.mark.usefixtures("run")

MARRIED = "The mayor married in the spring."
CLEAN = [Document("1", 'He said, "no";\nthen left.', extra={"day": "Mon"}), Document("2", "Café", extra={"day": ""})]
QUOTED = '"He said, ""no"";\nthen left."'


def rows_of(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    "content",
    [
        f"id,text,day\n1,{QUOTED},Mon\n2,Café,",
        f"\ufeffID, Text ,day\r\n1,{QUOTED},Mon\r\n2,Café,\r\n",
        f"id,text,day\r1,{QUOTED},Mon\r2,Café,\r",
        f"sep=;\nid;text;day\n1;{QUOTED};Mon\n;;\n\n2;Café;\n",
        f"id\ttext\tday\n1\t{QUOTED}\tMon\n2\tCafé\t\n",
        f"Text,,\nExport of 2026, by us\n\nid,text,day,,\n1,{QUOTED},Mon,,\n2,Café,,,\n",
        f"id, text, day\n1, {QUOTED}, Mon\n2, Café, \n",
        f",id,text,day\n,1,{QUOTED},Mon\n,id,text,day\n,2,Café,\n",
    ],
)
def test_csv_as_people_save_it(content):
    Path("a.csv").write_bytes(content.encode())
    Path("b.CSV.gz").write_bytes(gzip.compress(content.encode()))
    assert list(read("a.csv")) == list(read("b.CSV.gz")) == CLEAN


@given(st.lists(texts, max_size=4), st.sampled_from(",;\t|"))
def test_any_text_survives_csv(bodies, separator):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows([("id", "text"), *enumerate(bodies)])
    Path("a.csv").write_bytes(buffer.getvalue().encode())
    assert [document.text for document in read("a.csv")] == bodies


def test_quotation_marks_do_not_merge_the_rows_of_unquoted_tsv():
    Path("a.tsv").write_text('id\ttext\n1\t"Go, he said.\n2\tCalm.\n3\tStop"\n')
    assert [document.id for document in read("a.tsv")] == ["1", "2", "3"]


def test_a_partitioned_table_keeps_its_folder_columns():
    Path("table/outlet=Le%20Soir").mkdir(parents=True)
    pq.write_table(pa.table({"text": ["a"], "n": [float("nan")]}), "table/outlet=Le%20Soir/0.parquet")
    assert next(read("table")).extra == {"outlet": "Le Soir", "n": None}


@pytest.mark.parametrize("values", [[2**60 + 1, 1.5], [datetime.date(2026, 3, 1), datetime.datetime(2026, 3, 1, 5)]])
def test_parquet_output_never_rounds_a_value(values):
    write([Document("d", "", (), {"v": value}) for value in values], "a.parquet")
    assert pq.read_table("a.parquet")["v"].to_pylist() == [str(value).replace(" ", "T") for value in values]


def test_very_long_cells_and_unquoted_tsv():
    Path("a.tsv").write_text(f'text\tn\n"No," he said\t1\n"Never closed\t2\n{"x" * 300_000}\t3\n')
    assert [document.text[:13] for document in read("a.tsv")] == ['"No," he said', '"Never closed', "x" * 13]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\nid;body;day\n1;a;b", "line 2: no field 'text'; choose with --text-field from: id, body, day"),
        ("id,text\n1,a\n2,b, c\n", "line 3: 3 cells under a header of 2"),
        ("id,text,day\n1,broken\nline,Mon\n", "line 2: 2 cells under a header of 3"),
        ('id,text\n1,"open\n2,b\n', "line 2: a quoted cell"),
        ("id,text,note\n1,On Monday, he left,\n", "line 2: 4 cells under a header of 3"),
        ("Report, March 2026\nid,body,kind\n1,a,video\n2,b,text\n3,c,text", "line 2: no field 'text'.*id, body, kind"),
        ("", "no header"),
    ],
)
def test_ambiguous_csv_names_the_cause(content, message):
    Path("a.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        list(read("a.csv"))


@given(st.lists(texts, max_size=4), st.sampled_from([None, 1]), st.sampled_from([0, 65_520, 200_000]))
def test_json_arrays_of_any_size(bodies, indent, padding):
    bodies = ["x" * padding, *bodies]
    Path("a.json").write_text(json.dumps([{"text": body, "n": -1.5e3} for body in bodies], indent=indent))
    assert [document.text for document in read("a.json")] == bodies


@pytest.mark.parametrize("content", ['[{"text": "a"},\n{"text": b}]', '[{"text": "a"}\n', '[{"text": "a"}]\n]'])
def test_a_bad_json_array_gives_its_line(content):
    Path("a.json").write_text(content)
    with pytest.raises(InputError, match="line 2: not valid JSON"):
        list(read("a.json"))


@pytest.mark.parametrize(
    ("name", "frame"),
    [("a.txt", "{}"), ("a.jsonl", '{{"text": "{}"}}'), ("a.json", '[{{"text": "{}"}}]'), ("a.csv", "text\n{}")],
)
def test_a_record_past_the_limit_is_refused(name, frame):
    Path(name).write_text(frame.format("x" * 50_000_001))
    with pytest.raises(InputError, match="over 50,000,000 characters"):
        list(read(name))


def test_an_export_becomes_one_row_a_nugget(run, model):
    Path("in.csv").write_text(f"key,Headline,Body,Type\nk1,Good,The baker is at home. {MARRIED},wire\nk2,,Home.,blog\n")
    fields = ["--id-field", "key", "--text-field", "headline", "--text-field", "body"]
    assert run("detect", "in.csv", "-m", model, *fields, "-o", "out.csv").code == 0
    event, calm = rows_of("out.csv")
    assert 0 < float(event.pop("score")) <= 1
    assert event == {
        **{"id": "k1", "start": "38", "end": "45", "trigger": "married", "type": "Life.Marry", "realis": "Actual"},
        **{"sentence": MARRIED, "foreign_language": "", "key": "k1", "Headline": "Good", "input_Type": "wire"},
    }
    assert {key: value for key, value in calm.items() if value} == {"id": "k2", "key": "k2", "input_Type": "blog"}


def test_text_cannot_become_a_formula():
    extra = {"=name": "@SUM(A1)", "spaced": " +cmd", "tabbed": "\tx", "number": "-1.5", "sum": "-1+1"}
    write([Document("=1+1", "=war", (Nugget(0, 4, "=war", "+T"),), extra)], "a.csv")
    (row,) = rows_of("a.csv")
    assert row.pop("number") == "-1.5"
    assert not any(cell.lstrip(" ").startswith(tuple("=+-@\t")) for cell in [*row, *row.values()])
    assert (row["id"], row["trigger"], row["'=name"]) == ("'=1+1", "'=war", "'@SUM(A1)")


def test_parquet_keeps_the_types_of_the_users_columns(run, model):
    day = datetime.date(2026, 3, 1)
    pq.write_table(
        pa.table({"id": [7, 8], "text": [MARRIED, None], "day": [day, None], "tags": [["a"], []]}), "in.parquet"
    )
    for output in ("out.parquet", "out.jsonl"):
        assert run("detect", "in.parquet", "-m", model, "-o", output).code == 0
    table = pq.read_table("out.parquet", columns=["id", "start", "type", "day", "tags"]).to_pydict()
    assert table == {
        "id": [7, 8],
        "start": [10, None],
        "type": ["Life.Marry", None],
        "day": [day, None],
        "tags": [["a"], []],
    }
    assert next(read("out.jsonl")).extra["day"] == "2026-03-01"


def test_fields_that_come_late_or_change_type_are_kept():
    extras = [{"n": 1, "mixed": 1}] * 20_000 + [{"n": 1.5, "mixed": "one", "late": {"a": 1}}]
    write([Document("d", "", (), extra) for extra in extras], "a.parquet")
    first, *_, last = pq.read_table("a.parquet", columns=["n", "mixed", "late"]).to_pylist()
    assert (first, last) == ({"n": 1, "mixed": "1", "late": None}, extras[-1])


def test_a_file_that_is_not_parquet(run):
    Path("a.parquet").write_text("id,text")
    assert run("convert", "a.parquet", "-o", "a.jsonl").refused("a.parquet", "Parquet")
