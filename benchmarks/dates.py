"""The accuracy of `event_date` on 200 time phrases of tac-open dev, model-labelled, with assigned article dates."""

import argparse
import csv
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import date
from pathlib import Path

import eventnugget
from eventnugget.formats.tables.incidents import incidents

OUTCOMES = ("right date", "rightly empty", "missed", "wrong date")


def resolved(document: eventnugget.Document, label: dict[str, str]) -> str:
    """Resolve one phrase, as the only Time of its gold nugget."""
    nugget, time = next(
        (nugget, argument)
        for nugget in document.nuggets or ()
        for argument in nugget.arguments or ()
        if (nugget.start, argument.start, argument.end) == tuple(int(label[key]) for key in ("trigger", "start", "end"))
        and argument.role == "Time"
    )
    alone = replace(document, nuggets=(replace(nugget, arguments=(time,)),))
    return incidents(alone, date=date.fromisoformat(label["article_date"]))[0].event_date or "none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds corpora/")
    parser.add_argument("--labels", type=Path, default=Path(__file__).with_suffix(".tsv"))
    parser.add_argument("--errors", action="store_true", help="list the phrases that come out wrong")
    arguments = parser.parse_args()
    documents = {each.id: each for each in eventnugget.read(arguments.data / "corpora" / "tac-open" / "dev.jsonl")}
    with arguments.labels.open(encoding="utf-8", newline="") as file:
        labels = list(csv.DictReader(file, delimiter="\t"))
    present = [label for label in labels if label["id"] in documents]
    print(f"{len(present)} of the {len(labels)} labelled phrases are in this corpus.")

    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for label in present:
        document = documents[label["id"]]
        found, expected = resolved(document, label), label["expected"]
        if found == "none":
            outcome = "rightly empty" if found == expected else "missed"
        else:
            outcome = "right date" if found == expected else "wrong date"
        for group in ("All", "News" if document.extra.get("genre") == "news" else "Other genres"):
            counts[group][outcome] += 1
        if arguments.errors and found != expected:
            phrase = document.text[int(label["start"]) : int(label["end"])]
            print(f"{document.id}, {label['article_date']}: {phrase!r} gave {found}, not {expected}")

    print("\n| Text | Phrases | Accuracy |", " | ".join(map(str.capitalize, OUTCOMES)), "|\n|---|" + "--:|" * 6)
    for group, count in counts.items():
        accuracy = (count["right date"] + count["rightly empty"]) / count.total()
        print(f"| {group} | {count.total()} | {accuracy:.1%} |", " | ".join(str(count[o]) for o in OUTCOMES), "|")


if __name__ == "__main__":
    main()
