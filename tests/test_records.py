"""Records of JSON Lines: every field of ours survives, and so does every field of the user's."""

import json
from dataclasses import MISSING, fields

import pytest

from eventnugget import Document, Nugget, Realis, read, write
from eventnugget.document import Argument, Markup, Referent
from eventnugget.formats.codec import dumps, nugget_from_record, nugget_record

TEXT = "Ann came. She let him go."
ARGUMENT = Argument("Agent", 10, 13, "She", 0.5, Referent(0, 3, "Ann"), {"kind": "PER"})
NUGGET = Nugget(14, 24, "let him go", "X", Realis.OTHER, 0.9, ((14, 17), (22, 24)), {"by": 1}, 0.8, "e1", (ARGUMENT,))
DOCUMENT = Document("d", TEXT, (NUGGET,), {"page": 2}, Markup.TAGS, "pt", "somewhere", "es")


@pytest.mark.parametrize("example", [DOCUMENT, NUGGET, ARGUMENT, ARGUMENT.refers_to])
def test_the_examples_set_every_field_so_that_a_new_one_cannot_vanish(example):
    for field in fields(example):
        default = field.default if field.default_factory is MISSING else field.default_factory()
        assert getattr(example, field.name) != default, field.name


def test_every_field_survives(tmp_path):
    assert nugget_from_record(json.loads(dumps(nugget_record(NUGGET))), TEXT) == NUGGET
    write([DOCUMENT], tmp_path / "a.jsonl")
    assert list(read(tmp_path / "a.jsonl")) == [DOCUMENT]
