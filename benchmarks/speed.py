"""Words a second, beside the transformers pipeline with a BERT-base tagger, and beside another release if given."""

import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from common import data_parser, measure, print_hardware

import eventnugget
from eventnugget import Document

BATCH_SIZES = (1, 2, 4, 8, 32)
BASELINE_STEP = 40
"""The baseline is so slow that it reads only one document in so many, in each round."""
HEADLINE_WORDS = 9


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def word_count(texts: list[str]) -> int:
    return sum(len(text.split()) for text in texts)


def load_baseline(name: str, sample: list[str]) -> tuple[Callable[[list[str]], object], int]:
    import transformers

    transformers.logging.set_verbosity_error()
    # With a stride it reads long texts to their end, as we do.
    tagger = transformers.pipeline("token-classification", name, aggregation_strategy="simple", stride=16, device="cpu")
    tagger(sample[:4])
    best = min(BATCH_SIZES, key=lambda size: seconds(partial(tagger, sample, batch_size=size)))
    return partial(tagger, batch_size=best), best


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--baseline", default="dslim/bert-base-NER")
    parser.add_argument("--beside", metavar="PYTHON", help="an interpreter with another release of eventnugget")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--headlines", type=int, default=20_000)
    arguments = parser.parse_args()
    print_hardware()
    corpora, model = arguments.data / "corpora", ["-m", arguments.model or "en"]
    texts = [document.text for document in eventnugget.read(corpora / "unlabelled" / "varied.jsonl")][::6]
    openings = (" ".join(line.split()[:HEADLINE_WORDS]) for text in texts for line in text.split(". "))
    inputs = {"articles": texts, "headlines": list(islice(cycle(openings), arguments.headlines))}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, own in inputs.items():
            eventnugget.write((Document(str(n), text) for n, text in enumerate(own)), folder / f"{name}.jsonl")
        (folder / "sentence.txt").write_text("Gunmen killed seven.")
        releases = {"this release": partial(measure, "detect", *model)}
        if arguments.beside:
            releases["the other release"] = partial(measure, "detect", python=arguments.beside)
        for name, detect in releases.items():
            cold = [detect(folder / "sentence.txt") for _ in range(2 * arguments.rounds - 1)]
            peak = max(cost.peak_megabytes for cost in cold)
            print(f"One sentence, new process, {name}: {median(cost.seconds for cost in cold):.2f} s, {peak:.0f} MB")

        ours, jsonl = releases.pop("this release"), ("-o", folder / "out.jsonl")
        jobs = {
            "the full job": partial(ours, *jsonl),
            "--per event, to CSV": partial(ours, "--per", "event", "-o", folder / "out.csv"),
            "--triggers-only": partial(ours, "--triggers-only", *jsonl),
        } | {name: partial(detect, *jsonl) for name, detect in releases.items()}
        baseline, batch_size = load_baseline(arguments.baseline, texts[1 :: 2 * BASELINE_STEP])
        spent, words = Counter(), Counter()
        # In turns, so that a slow spell of the machine hits all alike.
        for turn in range(arguments.rounds):
            sample = texts[turn::BASELINE_STEP]
            spent["baseline"] += seconds(partial(baseline, sample))
            words["baseline"] += word_count(sample)
            for name, own in inputs.items():
                for job, detect in jobs.items():
                    spent[f"{name}, {job}"] += detect(folder / f"{name}.jsonl", "--any-language").seconds
                    words[f"{name}, {job}"] += word_count(own)
    print(f"Articles: {word_count(texts):,} words. Baseline: {arguments.baseline}, loaded, batch size {batch_size}")
    rates = {name: words[name] / spent[name] for name in spent}
    for name, rate in rates.items():
        print(f"{name}: {rate:,.0f} words/s, {rate / rates['baseline']:.1f} times the baseline")


if __name__ == "__main__":
    main()
