"""Words a second on the text of tac-open dev, beside the transformers pipeline with a BERT-base tagger."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from common import data_parser, measure, print_hardware

import eventnugget

BASELINE = "dslim/bert-base-NER"
ROUNDS = 8
BATCH_SIZES = (1, 2, 4, 8, 32)


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def load_baseline(texts: list[str]) -> tuple[Callable[[list[str]], object], int]:
    import transformers

    transformers.logging.set_verbosity_error()
    # With a stride it reads long texts to their end, as we do.
    tagger = transformers.pipeline(
        "token-classification", BASELINE, aggregation_strategy="simple", stride=16, device="cpu"
    )
    sample = texts[::12]
    tagger(sample[:4])
    best = min(BATCH_SIZES, key=lambda size: seconds(partial(tagger, sample, batch_size=size)))
    return partial(tagger, batch_size=best), best


def main() -> None:
    arguments = data_parser(__doc__).parse_args()
    print_hardware()
    dev, model = arguments.data / "corpora" / "tac-open" / "dev.jsonl", ["-m", arguments.model or "en"]
    texts = [document.text for document in eventnugget.read(dev)]
    words = sum(len(text.split()) for text in texts)
    with tempfile.TemporaryDirectory() as scratch:
        sentence, output = Path(scratch, "sentence.txt"), Path(scratch, "out.jsonl")
        sentence.write_text("Gunmen killed seven.")
        cold = [measure("detect", sentence, *model) for _ in range(5)]
        peak = max(cost.peak_megabytes for cost in cold)
        print(f"One sentence, new process: {median(cost.seconds for cost in cold):.2f} s, {peak:.0f} MB")

        detector, (baseline, batch_size) = eventnugget.load(arguments.model), load_baseline(texts)
        theirs = ours = command = 0.0
        # In turns, so that a slow spell of the machine hits all alike. The baseline reads the text once in all.
        for turn in range(ROUNDS):
            theirs += seconds(partial(baseline, texts[turn::ROUNDS]))
            ours += seconds(lambda: eventnugget.write(detector.pipe(eventnugget.read(dev)), output)) / ROUNDS
            command += measure("detect", dev, *model, "-o", output).seconds / ROUNDS
    print(f"{BASELINE}, loaded, batch size {batch_size}: {words / theirs:,.0f} words/s")
    print(f"eventnugget, loaded, file to file: {words / ours:,.0f} words/s, {theirs / ours:.1f} times that")
    print(f"eventnugget, whole command: {words / command:,.0f} words/s, {theirs / command:.1f} times that")


if __name__ == "__main__":
    main()
