"""A model's scores on the dev sets: two that are model-labelled, and four that people labelled in other schemes."""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from common import data_parser, print_hardware

import eventnugget
from eventnugget import Detector, Document
from eventnugget.detectors.tuning import judgements
from eventnugget.scoring.analysis import confusions
from eventnugget.scoring.calibration import expected_calibration_error
from eventnugget.scoring.significance import confidence_intervals


def report(name: str, detector: Detector, corpora: Path) -> eventnugget.scoring.Scores:
    """Open types are left out of gold, as the model does not report them."""
    types, documents = set(detector.manifest.types), eventnugget.read(corpora / name / "dev.jsonl")
    gold = [replace(d, nuggets=tuple(n for n in d.nuggets if n.type in types)) for d in documents]
    found = list(detector.pipe(gold))
    scores = eventnugget.score(gold, found)
    print(f"{name} dev, {scores.signature}")
    figures = scores.micro | {"arguments": scores.arguments}
    for row, (low, high) in confidence_intervals(scores).items():
        precision, recall, f1 = (value or 0 for value in figures[row])
        print(f"  {row}: P {precision:.1f}, R {recall:.1f}, F1 {f1:.1f} (95%: {low:.1f} to {high:.1f})")
    print("  Coreference:", scores.to_json().get("coreference"))
    print_calibration(gold, found)
    return scores


def print_calibration(gold: list[Document], found: list[Document]) -> None:
    judged = list(judgements(gold, found))
    pairs = {
        "score": [(nugget.score, right) for nugget, right, _ in judged],
        "realis_score": [(n.realis_score, right) for n, _, right in judged if n.realis_score and right is not None],
    }
    for name, own in filter(lambda item: item[1], pairs.items()):
        print(f"  Expected calibration error of {name}: {expected_calibration_error(*zip(*own, strict=True)):.1f}")


def main() -> None:
    arguments = data_parser(__doc__).parse_args()
    print_hardware()
    detector, corpora = eventnugget.load(arguments.model), arguments.data / "corpora"
    scores = report("tac-open", detector, corpora)
    print("  Commonest confusions:", confusions(scores).most_common(8))
    report("open-events", detector, corpora)  # the calibration has not seen it

    with tempfile.TemporaryDirectory() as scratch:
        for corpus in ("minion-en", "wikievents", "m2e2", "meantime"):
            dev, found = corpora / corpus / "dev.jsonl", Path(scratch, "found.jsonl")
            eventnugget.write(detector.pipe(eventnugget.read(dev)), found)
            print(f"{corpus} dev: ", end="", flush=True)
            subprocess.run([sys.executable, arguments.data / "crosswalk.py", corpus, dev, found], check=True)

    for title, table in (("Type", scores.per_type), ("Role", scores.per_role)):
        print(f"\n| {title} | In dev | P | R | F1 |\n|---|--:|--:|--:|--:|")
        for name, row in table.items():
            print(f"| {name} | {row.gold} |", " | ".join(f"{value or 0:.0f}" for value in row.scores), "|")


if __name__ == "__main__":
    main()
