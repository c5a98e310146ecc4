import datetime
import zipfile
from pathlib import Path

import pytest
from python_calamine import CalamineWorkbook
from xlsxwriter import Workbook

from eventnugget import Document, InputError, Nugget, read, write
from eventnugget.document import Argument
from eventnugget.formats.tables import xlsx

pytestmark = pytest.mark.usefixtures("run")

DAY = datetime.date(2026, 3, 1)


def save(name, **sheets):
    with Workbook(name, {"default_date_format": "d/m/yy"}) as workbook:
        for title, rows in sheets.items():
            sheet = workbook.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            if title == "hidden":
                sheet.hide()


def sheets_of(name):
    with CalamineWorkbook.from_path(name) as workbook:
        sheets = [workbook.get_sheet_by_name(n, load_merged_cells=False).to_python() for n in workbook.sheet_names]
    return [[dict(zip(header, row, strict=True)) for row in rows] for header, *rows in sheets]


def test_a_sheet_as_people_lay_it_out():
    header = [None, "ID", " Text ", "day"]
    save(
        "a.xlsx",
        news=[[], ["Export, March"], [], header, [None, 7, "One.", DAY], [], header, [None, 8, 1984, None, "x"]],
    )
    first, second = read("a.xlsx")
    assert (first.id, first.text, first.extra) == ("7", "One.", {"day": DAY})
    assert (second.id, second.text, second.extra) == ("8", "1984", {"day": None, "column_5": "x"})
    assert second.where == "a.xlsx, sheet 'news', row 8"


def test_every_visible_sheet_with_texts_is_read_and_others_are_counted(caplog):
    table = [["text"], ["a"]]
    save("a.xlsx", notes=[["About this"]], march=table, empty=[], april=[["n", "text"], [1, None]], hidden=table)
    assert [(each.id, each.text, each.extra["sheet"]) for each in read("a.xlsx")] == [
        ("a-1", "a", "march"),
        ("a-2", "", "april"),
    ]
    assert (
        "Hidden sheets, which are not read: 1" in caplog.text
        and "no column 'text', which are not read: 1" in caplog.text
    )


def test_a_missing_column_names_those_of_the_largest_sheet():
    save("a.xlsx", notes=[["About"]], news=[["id", "body"], [1, "a"]])
    with pytest.raises(InputError, match=r"sheet 'news', row 1: no field 'text'.*id, body"):
        list(read("a.xlsx"))


def test_a_stray_cell_far_from_the_table_is_refused():
    with Workbook("a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column("A1", ["text", "a"])
        sheet.write("CA900000", "x")
    with pytest.raises(InputError, match="71,100,000 cells"):
        list(read("a.xlsx"))


def test_a_text_that_is_stored_once_counts_for_every_cell_that_shows_it(monkeypatch):
    monkeypatch.setattr(xlsx, "TEXT_LIMIT", 100_000)
    save("few.xlsx", news=[["text"], ["x" * 30_000], *[["short"]] * 100])
    save("many.xlsx", news=[["text"], *[["x" * 30_000]] * 4])
    assert len(list(read("few.xlsx"))) == 101
    with pytest.raises(InputError, match="over 100,000 bytes of text"):
        list(read("many.xlsx"))


@pytest.mark.parametrize("damage", ["cut short", "no workbook", "bad sheet"])
def test_a_damaged_workbook_gets_one_line_and_can_be_skipped(run, damage):
    Path("in").mkdir()
    save("in/good.xlsx", news=[["text"], ["a"]])
    with zipfile.ZipFile("in/good.xlsx") as good, zipfile.ZipFile("in/bad.xlsx", "w") as bad:
        for name in good.namelist()[: 1 if damage == "no workbook" else None]:
            bad.writestr(name, good.read(name)[: -150 if "sheet1" in name else None])
    if damage == "cut short":
        Path("in/bad.xlsx").write_bytes(Path("in/good.xlsx").read_bytes()[:500])
    assert run("convert", "in", "-o", "a.jsonl").refused("bad.xlsx")
    assert run("convert", "in", "-o", "a.jsonl", "--skip-bad").code == 0
    assert [document.id for document in read("a.jsonl")] == ["good-1"]


def test_values_keep_their_kind_and_text_stays_text():
    kept = {"sum": "=1+1", "array": "{=A1}", "url": "http://example.org", "xml": "<r>a & b</r>", "n": 1.5, "day": DAY}
    as_text = {"long": 2**60, "old": datetime.date(1850, 1, 1), "infinite": float("inf")}
    nuggets = [
        Nugget(0, 4, "Died", "Life.Die", arguments=(Argument("Time", start, 15, "Died 3 May 2004"[start:]),))
        for start in (5, 7)
    ]
    write([Document("d", "Died 3 May 2004", tuple(nuggets), kept | as_text)], "a.xlsx", per="event")
    ((day, month),) = sheets_of("a.xlsx")
    assert (day["event_date"], month["event_date"]) == (datetime.date(2004, 5, 3), "2004-05")
    assert {name: day[name] for name in kept | as_text} == kept | {name: str(value) for name, value in as_text.items()}
    sheet = zipfile.ZipFile("a.xlsx").read("xl/worksheets/sheet1.xml").decode()
    assert 'state="frozen"' in sheet and '<autoFilter ref="A1:AD3"' in sheet and "customWidth" in sheet
    assert "<f" not in sheet and "hyperlink" not in sheet


@pytest.mark.parametrize(("documents", "rows"), [(0, [0]), (3, [3]), (7, [3, 3, 1])])
def test_rows_past_the_limit_go_on_in_further_sheets(monkeypatch, documents, rows):
    monkeypatch.setattr(xlsx, "_ROWS_IN_A_SHEET", 4)
    write([Document(f"d{number}", "", ()) for number in range(documents)], "a.xlsx")
    assert list(map(len, sheets_of("a.xlsx"))) == rows
    assert [row["id"] for sheet in sheets_of("a.xlsx") for row in sheet] == [f"d{n}" for n in range(documents)]


def test_a_cell_past_the_limit_is_refused():
    with pytest.raises(InputError, match="'d': its 'notes' is longer than the 32,767"):
        write([Document("d", "", (), {"notes": "😀" * 20_000})], "a.xlsx")
    assert not list(Path().iterdir())
