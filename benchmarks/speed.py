"""Words a second of the whole command, beside a BERT-base tagger, spaCy and, if given, another release."""

import csv
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from math import ceil
from pathlib import Path
from statistics import median

from common import (
    Cost,
    add_beside_option,
    articles,
    compile_package,
    data_parser,
    measure,
    model_option,
    print_hardware,
    seconds,
    unlabelled_texts,
    word_count,
)
from experiments import print_table

import eventnugget
from eventnugget import Document
from eventnugget.ontology import TAC_TYPES
from eventnugget.system.cores import available_cores

BATCH_SIZES = (1, 4, 16)
BASELINE_STEP = 50
"""The baseline is so slow that it reads only one article in so many."""
HEADLINE_WORDS = 9
COLD_STARTS = 5
OTHER = "The other release"
TRANSLATIONS = Path(__file__).with_name("translations.tsv")
"""Eight made-up news items, each in English, Spanish and Chinese."""

Job = Callable[[Path], Cost]


def write_headlines(path: Path, data: Path, count: int) -> int:
    """The first words of as many different sentences, one a row. Gives the number of words."""
    openings = (" ".join(line.split()[:HEADLINE_WORDS]) for text in unlabelled_texts(data) for line in text.split(". "))
    headlines = list(islice(cycle(filter(None, dict.fromkeys(openings))), count))
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(headlines)])
    return word_count(headlines)


def baseline_rate(name: str, texts: list[str]) -> float:
    """Words a second of the `transformers` pipeline, once it is loaded, at its best batch size."""
    import transformers

    transformers.logging.set_verbosity_error()
    # With a stride it reads long texts to their end, as we do.
    tagger = transformers.pipeline("token-classification", name, aggregation_strategy="simple", stride=16, device="cpu")
    sample = texts[::BASELINE_STEP]
    tagger(sample[:2])
    return word_count(sample) / min(seconds(partial(tagger, sample, batch_size=size)) for size in BATCH_SIZES)


def spancat_rate(texts: list[str]) -> float:
    """Words a second of spaCy's span categoriser, in its configuration for CPUs, with a process on each core.

    It is not trained, which costs the same, and its threshold lets no span through, which spares it some work.
    """
    import spacy
    from spacy.cli.init_config import init_config

    config = init_config(lang="en", pipeline=["spancat"], optimize="efficiency", gpu=False)
    config["components"]["spancat"]["threshold"] = 1.0
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    for name in TAC_TYPES:
        nlp.get_pipe("spancat").add_label(name)
    nlp.initialize()
    sample = texts[::2]
    return word_count(sample) / seconds(lambda: list(nlp.pipe(sample, batch_size=16, n_process=available_cores())))


def in_turns(jobs: dict[str, Job], source: Path, rounds: int) -> dict[str, Cost]:
    """The median costs of each job. They take turns, so that a slow spell of the machine hits all alike."""
    turns = [[job(source) for job in jobs.values()] for _ in range(rounds)]
    return {name: Cost(*map(median, zip(*costs, strict=True))) for name, *costs in zip(jobs, *turns, strict=True)}


def print_rates(title: str, words: int, costs: dict[str, Cost], baseline: float) -> None:
    header = ["Job", "Words/s", "CPU µs a word", "Times the baseline", *(["Times the other"] if OTHER in costs else [])]
    rows = (
        [name, f"{words / cost.seconds:,.0f}", 1e6 * cost.cpu_seconds / words, words / cost.seconds / baseline]
        + ([f"{costs[OTHER].seconds / cost.seconds:.2f}"] if OTHER in costs else [])
        for name, cost in costs.items()
    )
    print_table(f"{title}, {words:,} words", header, rows)


def print_languages(jobs: dict[str, Job], folder: Path, words: int) -> None:
    """Time each language on the same content. The items are repeated, which spares all languages some tokenizing."""
    with TRANSLATIONS.open(encoding="utf-8", newline="") as file:
        items = list(csv.DictReader(file, delimiter="\t"))
    items *= ceil(words / word_count(item["en"] for item in items))
    costs = {}
    for language in items[0]:
        source = folder / f"{language}.jsonl"
        eventnugget.write((Document(str(n), item[language]) for n, item in enumerate(items)), source)
        costs[language] = in_turns(jobs, source, 1)
    english = costs.pop("en")
    rows = ([name, *(f"{english[name].seconds / own[name].seconds:.2f}" for own in costs.values())] for name in jobs)
    title = f"Speed relative to English, on what takes {word_count(item['en'] for item in items):,} words in English"
    print_table(title, ["Job", *costs], rows)


def main() -> None:
    parser = data_parser(__doc__)
    add_beside_option(parser)
    parser.add_argument("--baseline", default="dslim/bert-base-NER")
    parser.add_argument("--words", type=int, default=200_000, help="of articles")
    parser.add_argument("--rounds", type=int, default=3, help="over the articles")
    parser.add_argument("--headlines", type=int, default=100_000)
    parser.add_argument("--translated", type=int, default=100_000, help="English words, for comparing the languages")
    arguments = parser.parse_args()
    print_hardware()
    compile_package()
    with tempfile.TemporaryDirectory() as scratch:
        folder, detect = Path(scratch), partial(measure, "detect", *model_option(arguments.model))
        to_jsonl, to_csv = ("-o", folder / "out.jsonl"), ("-o", folder / "out.csv")
        jobs: dict[str, Job] = {
            "`detect --triggers-only`": partial(detect, "--triggers-only", *to_jsonl),
            "`detect`": partial(detect, *to_jsonl),
        }
        other = {OTHER: partial(measure, "detect", *to_jsonl, python=arguments.beside)} if arguments.beside else {}

        (folder / "sentence.txt").write_text("Gunmen killed seven.")
        cold = in_turns(jobs | other, folder / "sentence.txt", min(COLD_STARTS, 2 * arguments.rounds - 1))
        rows = ([name, f"{cost.seconds:.2f}", round(cost.peak_megabytes)] for name, cost in cold.items())
        print_table("One sentence from a cold start", ["Job", "Seconds", "Peak MB"], rows)

        texts = articles(arguments.data, arguments.words)
        baseline = baseline_rate(arguments.baseline, texts)
        print(f"\nThe baseline, {arguments.baseline}: {baseline:,.0f} words/s")
        print(f"spaCy's spancat: {spancat_rate(texts):,.0f} words/s")
        eventnugget.write((Document(str(n), text) for n, text in enumerate(texts)), folder / "articles.jsonl")
        per_event = {"`detect --per event`, to CSV": partial(detect, "--per", "event", *to_csv)}
        costs = in_turns(jobs | per_event | other, folder / "articles.jsonl", arguments.rounds)
        print_rates("Articles", word_count(texts), costs, baseline)

        if not arguments.model:
            print_languages(jobs, folder, arguments.translated)

        words = write_headlines(folder / "headlines.csv", arguments.data, arguments.headlines)
        costs = in_turns(jobs | other, folder / "headlines.csv", 1)
        print_rates(f"{arguments.headlines:,} headlines", words, costs, baseline)


if __name__ == "__main__":
    main()
