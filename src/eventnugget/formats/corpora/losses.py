"""Counting what a corpus format has no room for."""

from collections.abc import Collection, Iterable, Iterator
from enum import StrEnum

from eventnugget.document import Document
from eventnugget.formats.corpora.coreference import clusters
from eventnugget.formats.report import Report


class Detail(StrEnum):
    """Something that only some formats hold. Each value is its name in a message."""

    SCORES = "Scores"
    REALIS_SCORES = "Realis scores"
    ARGUMENTS = "Event arguments"
    ARGUMENT_SCORES = "Scores of arguments"
    COREFERENCE = "Coreference links"


def counting_losses(documents: Iterable[Document], report: Report, holds: Collection[Detail]) -> Iterator[Document]:
    """Pass the documents on, and count the user's own fields and every detail that the format does not hold."""
    for document in documents:
        nuggets = document.nuggets or ()
        arguments = [argument for nugget in nuggets for argument in nugget.arguments or ()]
        written = arguments if Detail.ARGUMENTS in holds else []
        numbers = {
            Detail.SCORES: sum(nugget.score is not None for nugget in nuggets),
            Detail.REALIS_SCORES: sum(nugget.realis_score is not None for nugget in nuggets),
            Detail.ARGUMENTS: len(arguments),
            Detail.ARGUMENT_SCORES: sum(argument.score is not None for argument in written),
            Detail.COREFERENCE: sum(len(cluster) - 1 for cluster in clusters(nuggets)),
        }
        for detail, number in numbers.items():
            if detail not in holds:
                report.count(f"{detail} that the format cannot hold", number)
        names = [name for name in document.extra if name != "id"]
        names += [name for nugget in nuggets for name in nugget.extra]
        names += [name for argument in written for name in argument.extra]
        for name in names:
            report.count(f"Values of your field {name!r}, which the format cannot hold")
        yield document
