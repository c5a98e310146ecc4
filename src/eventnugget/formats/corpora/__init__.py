"""Formats that hold labels."""

from functools import partial

from eventnugget.formats.corpora import brat, casie, conll, ere, json_array, jsonl, maven, standoff, tbf
from eventnugget.formats.corpora.sources import ERE_EXTENSIONS
from eventnugget.formats.format import Format

_CONLL_EXTENSIONS = (".conll", ".bio", ".iob", ".iob2")

FORMATS = (
    Format("jsonl", (".jsonl", ".ndjson"), jsonl.read, jsonl.lines),
    Format("json", (".json",), json_array.read),
    Format("ere", ERE_EXTENSIONS, ere.read),
    Format("tbf", (".tbf",), tbf.read, tbf.lines),
    Format("brat", (".ann",), standoff.read, write=brat.write),
    Format("bionlp", (".a2",), standoff.read),
    Format("conll", _CONLL_EXTENSIONS, conll.read, conll.lines),
    Format("conll-bio1", _CONLL_EXTENSIONS, conll.read, partial(conll.lines, bio1=True), only_by_name=True),
    Format("casie", (".json",), casie.read, only_by_name=True),
    Format("maven", (".jsonl",), maven.read, only_by_name=True),
)
