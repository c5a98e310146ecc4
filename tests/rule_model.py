"""A model made of rules, which fills in every field of a nugget and needs no training."""

import json
import re
import tempfile
from dataclasses import replace
from pathlib import Path

from eventnugget import Argument, Nugget, Realis, Referent
from eventnugget.detectors.architectures import Architecture
from eventnugget.detectors.model import Findings, Model

STORED = Path(__file__).parent / "stored"
SMALL_MODEL = STORED / "1" / "model"
"""A real model that opens at once. Its threshold is 0.45."""

_TRIGGERS = {
    "killed": [("Conflict.Attack", Realis.ACTUAL, 0.7), ("Life.Die", Realis.ACTUAL, 0.9)],
    "died": [("Life.Die", Realis.ACTUAL, 0.6)],
    "marry": [("Life.Marry", Realis.OTHER, 0.5)],
    "married": [("Life.Marry", Realis.ACTUAL, 0.8)],
    "vote": [("Personnel.Elect", Realis.GENERIC, 0.2)],
}
_CLAUSE = re.compile(rf"(\w+)\s+(?:will )?({'|'.join(_TRIGGERS)})\b")


class RuleModel(Model):
    """The word before a trigger is its argument, and a document's mentions of one type are one happening."""

    def find(self, passages, threshold, *, triggers_only=False):
        found = []
        for passage in passages:
            nuggets = []
            for match in _CLAUSE.finditer(passage):
                arguments = None if triggers_only else (Argument("Person", *match.span(1), match[1], 0.75),)
                nuggets += [
                    Nugget(*match.span(2), match[2], name, realis, score, realis_score=0.85, arguments=arguments)
                    for name, realis, score in _TRIGGERS[match[2]]
                    if score >= threshold
                ]
            found.append(Findings(nuggets, bytes(255 - self.manifest.types.index(n.type) for n in nuggets)))
        return found

    def link(self, texts, findings):
        return [self._linked(text, *found) for text, found in zip(texts, findings, strict=True)]

    def _linked(self, text, nuggets, evidence):
        first, numbers, linked = nuggets[0].arguments[0], {}, []
        for nugget, kind in zip(nuggets, evidence, strict=True):
            (who,) = nugget.arguments
            assert (text[nugget.start : nugget.end], text[who.start : who.end]) == (nugget.text, who.text)
            if who.text == "She":
                who = replace(who, refers_to=Referent(first.start, first.end, first.text))
            linked.append(replace(nugget, event=f"e{numbers.setdefault(kind, len(numbers) + 1)}", arguments=(who,)))
        return linked


def use_rules(monkeypatch):
    """Make every model in this process a RuleModel, and return a folder to name."""
    monkeypatch.setattr(Architecture, "open", lambda self, manifest, files: RuleModel(manifest))
    return SMALL_MODEL


class PassagesRead:
    """Collects the passages that models of a class read. They go into a file, so that forks can add theirs."""

    def __init__(self, monkeypatch, model_class):
        self._folder, find = tempfile.TemporaryDirectory(), model_class.find
        self._path = Path(self._folder.name, "passages")
        self.clear()

        def watched(model, texts, *arguments, **options):
            with self._path.open("ab", buffering=0) as file:
                file.write("".join(f"{json.dumps(text)}\n" for text in texts).encode())
            return find(model, texts, *arguments, **options)

        monkeypatch.setattr(model_class, "find", watched)

    def __iter__(self):
        return map(json.loads, self._path.read_bytes().splitlines())

    def __len__(self):
        return sum(1 for _ in self)

    def clear(self):
        self._path.write_bytes(b"")
