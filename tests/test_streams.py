"""Writing to standard output and to other open files."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet
import pytest

from eventnugget import Document, write

CALM = Document("new", "Calm.", ())


def shell(command, folder):
    program = f'"{sys.executable}" -m eventnugget'
    return subprocess.run(command.format(program), shell=True, cwd=folder, capture_output=True, text=True, timeout=120)


def ids(path):
    return [json.loads(line)["id"] for line in path.read_text().splitlines()]


@pytest.mark.parametrize("name", ["/dev/fd/{}", "/proc/self/fd/{}"])
@pytest.mark.parametrize("through_link", [False, True])
def test_an_open_file_is_added_to(tmp_path, name, through_link):
    results = tmp_path / "all.jsonl"
    results.write_text('{"id": "old"}\n')
    with results.open("a") as file:
        target = Path(name.format(file.fileno()))
        if through_link:
            (tmp_path / "link.jsonl").symlink_to(target)
            target = tmp_path / "link.jsonl"
        write([CALM], target)
        write([CALM], target)
    assert ids(results) == ["old", "new", "new"]


def test_detect_appends_to_redirected_standard_output_and_does_not_read_it(tmp_path):
    (tmp_path / "a.txt").write_text("Calm.")
    (tmp_path / "all.jsonl").write_text('{"id": "old", "text": ""}\n')
    assert shell("{0} detect a.txt -o /dev/stdout >> all.jsonl && {0} detect . >> all.jsonl", tmp_path).returncode == 0
    assert ids(tmp_path / "all.jsonl") == ["old", "a", "a"]


def test_a_binary_format_goes_into_a_pipe():
    reader, writer = os.pipe()
    write([CALM], f"/dev/fd/{writer}", format="parquet")
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        assert pyarrow.parquet.read_table(pyarrow.BufferReader(pipe.read()))["id"].to_pylist() == ["new"]


@pytest.mark.parametrize("output", ["-", "/dev/stdout"])
def test_closed_standard_output_gets_one_line(tmp_path, output):
    (tmp_path / "a.txt").write_text("Calm.")
    result = shell(f"{{}} convert a.txt -o {output} >&-", tmp_path)
    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1 and "output is closed" in result.stderr
