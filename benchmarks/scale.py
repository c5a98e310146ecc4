"""Time and peak memory of `detect` as the input grows tenfold: many documents, and one long one."""

import csv
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import cycle
from pathlib import Path

from common import (
    Cost,
    add_beside_option,
    compile_package,
    data_parser,
    measure,
    model_option,
    print_hardware,
    unlabelled_texts,
)
from experiments import print_table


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


def described(cost: Cost) -> str:
    return f"{cost.seconds:.1f} s ({cost.cpu_seconds:.1f} s of CPU), {cost.peak_megabytes:.0f} MB"


def main() -> None:
    parser = data_parser(__doc__)
    add_beside_option(parser)
    parser.add_argument("--words", type=int, nargs="*", default=[100_000, 1_000_000], help="sizes of the CSV export")
    parser.add_argument("--bytes", type=int, nargs="*", default=[100_000, 1_000_000], help="sizes of the one document")
    arguments = parser.parse_args()
    print_hardware()
    compile_package()
    texts = list(unlabelled_texts(arguments.data))
    releases = {"This release": partial(measure, "detect", *model_option(arguments.model))}
    if arguments.beside:
        releases["The other release"] = partial(measure, "detect", python=arguments.beside)
    kinds = [
        (arguments.words, "words, CSV to CSV", write_export, "in.csv", "out.csv"),
        (arguments.bytes, "bytes in one text, to JSON Lines", write_document, "in.txt", "out.jsonl"),
    ]

    def rows() -> Iterator[list[str]]:
        for sizes, unit, make, source, output in kinds:
            for size in sizes:
                with tempfile.TemporaryDirectory() as scratch:
                    make(Path(scratch, source), texts, size)
                    costs = [detect(Path(scratch, source), "-o", Path(scratch, output)) for detect in releases.values()]
                yield [f"{size:,} {unit}", *map(described, costs)]

    print_table("The full job", ["Input", *releases], rows())


if __name__ == "__main__":
    main()
