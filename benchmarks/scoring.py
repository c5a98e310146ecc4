"""How long `score --official` takes on 1,000 documents of 100 nuggets each, from a cold start."""

import argparse
import random
import tempfile
from pathlib import Path
from statistics import median

from common import measure, print_hardware

from eventnugget import Realis
from eventnugget.ontology import TAC_TYPES, underscored_type


def write_side(path: Path, documents: int, error_rate: float) -> None:
    """The same triggers on each side, of which a share gets another span, type or realis."""
    truth, errors = random.Random(0), random.Random(1)

    def pick(choices: list) -> object:
        right = truth.choice(choices)
        return errors.choice(choices) if errors.random() < error_rate else right

    types, realis, shifts = [*map(underscored_type, TAC_TYPES)], list(Realis), list(range(12))
    with path.open("w") as file:
        for document in range(documents):
            print(f"#BeginOfDocument d{document}", file=file)
            for number in range(100):
                start = 30 * number + pick(shifts)
                columns = ["run", f"d{document}", f"E{number}", f"{start},{start + 7}", "trigger"]
                print(*columns, pick(types), pick(realis), sep="\t", file=file)
            print("#EndOfDocument", file=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    print_hardware()
    with tempfile.TemporaryDirectory() as scratch:
        gold, system = Path(scratch, "gold.tbf"), Path(scratch, "system.tbf")
        write_side(gold, arguments.documents, 0)
        write_side(system, arguments.documents, 0.25)
        costs = [measure("score", gold, system, "--official") for _ in range(arguments.runs)]
    print(f"Median of {len(costs)}: {median(cost.seconds for cost in costs):.2f} s, {costs[0].peak_megabytes:.0f} MB")


if __name__ == "__main__":
    main()
