"""Time and peak memory of `detect` as the input grows tenfold: many documents, and one long one."""

import csv
import tempfile
from itertools import cycle
from pathlib import Path

from common import data_parser, measure, print_hardware

import eventnugget


def write_export(path: Path, texts: list[str], words: int) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["id", "date", "outlet", "text"])
        for number, text in enumerate(cycle(texts)):
            table.writerow([f"a{number}", f"2026-03-{number % 28 + 1:02}", f"outlet {number % 40}", text])
            if (words := words - len(text.split())) <= 0:
                return


def write_document(path: Path, texts: list[str], size: int) -> None:
    with path.open("wb") as file:
        for text in cycle(texts):
            if (size := size - file.write(text.encode() + b"\n\n")) <= 0:
                return


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--only", choices=["export", "document"])
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000_000, 10_000_000])
    arguments = parser.parse_args()
    print_hardware()
    texts = [document.text for document in eventnugget.read(arguments.data / "corpora" / "tac-open" / "train.jsonl")]
    kinds = {
        "export": ("words, CSV to CSV", write_export, "in.csv", "out.csv"),
        "document": ("bytes in one text, to JSON Lines", write_document, "in.txt", "out.jsonl"),
    }
    for kind in [arguments.only] if arguments.only else kinds:
        unit, make, source, output = kinds[kind]
        for size in arguments.sizes:
            with tempfile.TemporaryDirectory() as scratch:
                make(Path(scratch, source), texts, size)
                cost = measure(
                    "detect", Path(scratch, source), "-m", arguments.model or "en", "-o", Path(scratch, output)
                )
            print(f"{size:,} {unit}: {cost.seconds:.1f} s, {cost.peak_megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
