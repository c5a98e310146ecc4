"""How long each way of using eventnugget takes, on a small and a large input."""

import csv
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import distributed
from common import compile_package, data_parser, measure, model_option, print_hardware, seconds, word_count
from experiments import print_table

import eventnugget
from eventnugget import Document
from eventnugget.system.cores import available_cores

TAUGHT_TYPES, EXAMPLES_A_TYPE = 20, 5

Timer = Callable[[list[Document]], float]
"""Gives the seconds that an interface takes for these documents."""


def texts_of(documents: list[Document]) -> list[str]:
    return [document.text for document in documents]


def in_process(model: str | None) -> dict[str, Timer]:
    """The interfaces that keep a model loaded."""
    # Not at the top, where each of the cluster's processes would import them too.
    import spacy
    from fastapi.testclient import TestClient

    from eventnugget.server import create_app

    detector, nlp = eventnugget.load(model), spacy.blank("en")
    nlp.add_pipe("eventnugget", config={"model": model} if model else {})
    client = TestClient(create_app(detector))
    calls = {
        "Python, `pipe`": lambda texts: list(detector.pipe(texts)),
        "Python, one call a document": lambda texts: list(map(detector, texts)),
        "spaCy, `nlp.pipe`": lambda texts: list(nlp.pipe(texts)),
        "The service, one request": lambda texts: client.post("/detect", json={"texts": texts}).raise_for_status(),
    }
    for call in calls.values():
        call(["Gunmen killed seven."])
    return {
        name: lambda documents, call=call: seconds(lambda: call(texts_of(documents))) for name, call in calls.items()
    }


def write_examples(path: Path, documents: list[Document]) -> None:
    """A table for `teach`, with a few examples of each of the commonest open types."""
    examples = defaultdict(list)
    for document in documents:
        for nugget in document.nuggets:
            before, after = document.text[: nugget.start].split()[-15:], document.text[nugget.end :].split()[:15]
            if nugget.type.islower() and not {"[", "]"} & set("".join(before + after)):
                examples[nugget.type].append(" ".join([*before, f"[{nugget.text}]", *after]))
    commonest = sorted(examples, key=lambda name: -len(examples[name]))[:TAUGHT_TYPES]
    rows = [(name, example) for name in commonest for example in examples[name][:EXAMPLES_A_TYPE]]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("type", "example"), *rows])


@contextmanager
def commands(model: str | None, folder: Path) -> Iterator[dict[str, Timer]]:
    """Each is timed as a new process. The cluster is running already, with a process for each core."""
    gold, found, table = folder / "gold.jsonl", folder / "found.jsonl", folder / "out.csv"
    detect, taught = ("detect", gold, "-o", found), folder / "taught"

    def timer(*arguments: object) -> Timer:
        def timed(documents: list[Document]) -> float:
            eventnugget.write(documents, gold)
            return measure(*arguments).seconds

        return timed

    cost = measure("teach", folder / "examples.csv", "-o", taught, *model_option(model))
    print(f"`teach`, {TAUGHT_TYPES} types: {cost.seconds:.1f} s")
    with distributed.LocalCluster(
        n_workers=available_cores(), threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        yield {
            "`detect`, taught model": timer(*detect, "-m", taught),
            "`detect`, on Dask": timer(*detect, "--scheduler", cluster.scheduler_address, *model_option(model)),
            "`detect`": timer(*detect, *model_option(model)),
            "`score`": timer("score", gold, found),
            "`convert --per event`, to CSV": timer("convert", found, "--per", "event", "-o", table),
        }


def training_seconds(model: str | None, folder: Path, documents: list[Document]) -> float:
    eventnugget.write(documents, gold := folder / "gold.jsonl")
    output = folder / f"trained-{len(documents)}"
    return measure("train", gold, "--dev", gold, "--base", model or "en", "--epochs", 1, "-o", output).seconds


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--documents", type=int, nargs="+", default=[1, 200], help="the sizes of the inputs")
    parser.add_argument("--skip-train", action="store_true", help="leave out the slowest row")
    arguments = parser.parse_args()
    print_hardware()
    compile_package()
    corpora = arguments.data / "corpora"
    dev = sorted(eventnugget.read(corpora / "tac-open" / "dev.jsonl"), key=lambda document: not document.nuggets)
    inputs = [dev[:size] for size in arguments.documents]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_examples(folder / "examples.csv", list(eventnugget.read(corpora / "open-events" / "train.jsonl")))
        with commands(arguments.model, folder) as timers:
            timers = in_process(arguments.model) | timers
            if not arguments.skip_train:
                timers["`train`, one epoch"] = partial(training_seconds, arguments.model, folder)
            columns = [[f"{timer(documents):.3f}" for timer in timers.values()] for documents in inputs]
    header = ["Interface", *(f"{word_count(texts_of(documents)):,} words" for documents in inputs)]
    print_table("Seconds", header, zip(timers, *columns, strict=True))


if __name__ == "__main__":
    main()
