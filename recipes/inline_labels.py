"""Reads the recipe's own model-labelled triggers.

A file in `written/` has one passage a line, with triggers written [killed|ATK+DIE|A]. A file in `labels/` holds no
text: each line has the id of a document in an unlabelled corpus, and then all its triggers, as 7-13|ATK+DIE|A.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from eventnugget import Document, Nugget, Realis

TYPES = {
    "ACQ": "Justice.Acquit",
    "APPEAL": "Justice.Appeal",
    "ARREST": "Justice.Arrest-Jail",
    "ATK": "Conflict.Attack",
    "BANKR": "Business.Declare-Bankruptcy",
    "BCAST": "Contact.Broadcast",
    "BORN": "Life.Be-Born",
    "CHARGE": "Justice.Charge-Indict",
    "CONT": "Contact.Contact",
    "CONV": "Justice.Convict",
    "CORR": "Contact.Correspondence",
    "DEM": "Conflict.Demonstrate",
    "DIE": "Life.Die",
    "DIV": "Life.Divorce",
    "ELECT": "Personnel.Elect",
    "EORG": "Business.End-Org",
    "EPOS": "Personnel.End-Position",
    "EXEC": "Justice.Execute",
    "EXTR": "Justice.Extradite",
    "FINE": "Justice.Fine",
    "INJ": "Life.Injure",
    "MAKE": "Manufacture.Artifact",
    "MARRY": "Life.Marry",
    "MEET": "Contact.Meet",
    "MERGE": "Business.Merge-Org",
    "MONEY": "Transaction.Transfer-Money",
    "NOM": "Personnel.Nominate",
    "OWN": "Transaction.Transfer-Ownership",
    "PARDON": "Justice.Pardon",
    "REL": "Justice.Release-Parole",
    "SENT": "Justice.Sentence",
    "SORG": "Business.Start-Org",
    "SPOS": "Personnel.Start-Position",
    "SUE": "Justice.Sue",
    "TART": "Movement.Transport-Artifact",
    "TPER": "Movement.Transport-Person",
    "TRANS": "Transaction.Transaction",
    "TRIAL": "Justice.Trial-Hearing",
}
REALIS = {"A": Realis.ACTUAL, "G": Realis.GENERIC, "O": Realis.OTHER}
LABEL = re.compile(r"\[([^][|]+)\|([A-Z+]+)\|([AGO])\]")


def read_examples(folder: Path) -> Iterator[Document]:
    for path in sorted(folder.glob("*.txt")):
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if line.strip():
                yield parse(f"{path.stem}-{number}", line)


def read_labels(path: Path, unlabelled: Iterable[Document]) -> Iterator[Document]:
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    labels = {document_id: triggers for document_id, *triggers in map(str.split, lines)}
    for document in (document for document in unlabelled if document.id in labels):
        fields = (re.split("[-|]", trigger) for trigger in labels[document.id])
        nuggets = (_nuggets(document.text, int(start), int(end), *rest) for start, end, *rest in fields)
        yield replace(document, nuggets=tuple(chain.from_iterable(nuggets)))


def parse(document_id: str, line: str) -> Document:
    text, nuggets, position = "", [], 0
    for label in LABEL.finditer(line):
        trigger, codes, realis = label.groups()
        text += line[position : label.start()] + trigger
        nuggets += _nuggets(text, len(text) - len(trigger), len(text), codes, realis)
        position = label.end()
    text += line[position:]
    if set("[|]") & set(text):
        raise ValueError(f"{document_id}: a malformed label in {line!r}")
    return Document(document_id, text, tuple(nuggets))


def _nuggets(text: str, start: int, end: int, codes: str, realis: str) -> list[Nugget]:
    return [Nugget(start, end, text[start:end], TYPES[code], REALIS[realis]) for code in codes.split("+")]
