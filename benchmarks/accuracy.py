"""A model's scores on the dev sets: tac-open, and three corpora that people labelled in other schemes."""

import subprocess
import sys
import tempfile
from pathlib import Path

from common import data_parser, print_hardware

import eventnugget
from eventnugget.scoring.analysis import confusions
from eventnugget.scoring.significance import confidence_intervals


def main() -> None:
    arguments = data_parser(__doc__).parse_args()
    print_hardware()
    detector, corpora = eventnugget.load(arguments.model), arguments.data / "corpora"
    gold = list(eventnugget.read(corpora / "tac-open" / "dev.jsonl"))
    scores = eventnugget.score(gold, detector.pipe(gold))
    print(f"tac-open dev, {scores.signature}")
    for name, (low, high) in confidence_intervals(scores).items():
        precision, recall, f1 = scores.micro[name]
        print(f"  {name}: P {precision:.1f}, R {recall:.1f}, F1 {f1:.1f} (95%: {low:.1f} to {high:.1f})")
    print("Commonest confusions:", confusions(scores).most_common(8), flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        for corpus in ("minion-en", "wikievents", "meantime"):
            dev, found = corpora / corpus / "dev.jsonl", Path(scratch, "found.jsonl")
            eventnugget.write(detector.pipe(eventnugget.read(dev)), found)
            print(f"{corpus} dev: ", end="", flush=True)
            subprocess.run([sys.executable, arguments.data / "crosswalk.py", corpus, dev, found], check=True)

    print("\n| Type | Dev nuggets | P | R | F1 |\n|---|--:|--:|--:|--:|")
    for name, row in scores.per_type.items():
        print(f"| {name} | {row.gold} |", " | ".join(f"{value or 0:.0f}" for value in row.scores), "|")


if __name__ == "__main__":
    main()
