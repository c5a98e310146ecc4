"""What a writer is given."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from eventnugget.document import Document
from eventnugget.formats.report import Report

Per = Literal["mention", "event"]


@dataclass(frozen=True)
class Writing:
    report: Report
    tokens: Path | None = None
    scratch: Path | None = None
    """A folder for temporary files, on the output's disk."""
    per: Per = "mention"
    """What a row of a table stands for."""
    date_field: str | None = None
    """The field with a document's own date, against which a table resolves phrases such as "Monday"."""

    def bare(self, documents: Iterable[Document], *, keeps_scores: bool = False) -> Iterator[Document]:
        """Count what is lost in a format that has no room for the user's own fields."""
        for document in documents:
            nuggets = document.nuggets or ()
            for name in [*(key for key in document.extra if key != "id"), *(key for n in nuggets for key in n.extra)]:
                self.report.count(f"Values of your field {name!r}, which the format cannot hold")
            if not keeps_scores:
                scores = sum(nugget.score is not None for nugget in nuggets)
                self.report.count("Scores that the format cannot hold", scores)
            yield document
