"""Word files, and the limits on zipped formats."""

import struct
import zipfile
from pathlib import Path

import pytest

from eventnugget import read


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def paragraph(*runs):
    return "<w:p>" + "".join(r if r.startswith("<") else f"<w:r><w:t>{r}</w:t></w:r>" for r in runs) + "</w:p>"


def save_docx(document, prolog="", **parts):
    with zipfile.ZipFile("a.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {"document": document, **parts}.items():
            archive.writestr(f"word/{name}.xml", f'{prolog}<w:root xmlns:w="w" xmlns:mc="mc">{content}</w:root>')
    return "a.docx"


def test_all_the_text_is_read_once_and_what_is_not_is_counted(caplog):
    box = f"<w:txbxContent>{paragraph('A box.')}</w:txbxContent>"
    body = [
        paragraph(
            "<w:pPr><w:tabs><w:tab/></w:tabs></w:pPr>",
            "Police ar",
            f"<w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent></w:r>",
            "<w:r><w:softHyphen/><w:t>rested </w:t></w:r>",
            "<w:del><w:r><w:delText>two</w:delText></w:r></w:del>",
            "<w:ins><w:r><w:t>twenty</w:t><w:noBreakHyphen/><w:t>one</w:t></w:r></w:ins>",
            "<w:r><w:instrText>HYPERLINK war</w:instrText><w:commentReference/></w:r>",
            " &amp; left.",
        ),
        paragraph(),
        f"<w:tbl><w:tr><w:tc>{paragraph('Jos')}</w:tc><w:tc>{paragraph('A riot')}</w:tc></w:tr></w:tbl>",
    ]
    parts = {"footnotes": paragraph("A note."), "header1": paragraph("Draft"), "header2": paragraph("Draft")}
    (document,) = read(save_docx("".join(body), **parts))
    expected = ["Police arrested twenty-one & left.", "A box.", "Jos", "A riot", "A note.", "Draft"]
    assert document.text.split("\n\n") == expected
    assert "Tracked deletions in a.docx" in caplog.text and "Comments in a.docx" in caplog.text


@pytest.mark.parametrize(
    ("content", "prolog", "cause"),
    [
        (paragraph(), "", "no text"),
        ("<w:p>", "", "damaged"),
        (paragraph("&e;"), '<!DOCTYPE r [<!ENTITY e "war">]>', "entities"),
        ("<w:p>" * 5000, "", "deep"),
        (" " * 60_000_000, "", "limit"),
    ],
    ids=lambda value: value[:8],
)
def test_a_bad_file_gets_one_line(run, content, prolog, cause):
    assert run("convert", save_docx(content, prolog), "-o", "-").refused("a.docx", cause)


def test_an_archive_that_understates_its_size_is_refused(run):
    archive = bytearray(Path(save_docx(paragraph("War. " * 1000))).read_bytes())
    struct.pack_into("<I", archive, archive.index(b"PK\x01\x02") + 24, 100)
    Path("a.docx").write_bytes(archive)
    assert run("convert", "a.docx", "-o", "-").refused("a.docx", "not a whole")


def test_locked_and_cut_files_are_named_and_can_be_skipped(run):
    Path("cut.docx").write_bytes(Path(save_docx(paragraph("Calm."))).read_bytes()[:-30])
    Path("locked.docx").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600))
    assert run("convert", "locked.docx", "-o", "-").refused("locked.docx", "password")
    result = run("convert", ".", "-o", "-", "--skip-bad")
    assert result.code == 0 and "Calm." in result.out and "cut.docx" in result.err
