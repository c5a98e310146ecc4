"""The experiments of Mihaylov and Frank (2016), on tac-open and CASIE."""

import argparse
from dataclasses import replace
from functools import cached_property
from typing import Any

from common import print_hardware
from experiments import Results, Row, Splits, casie, main_corpus, paper_parser, print_end_to_end, print_table

from eventnugget import BilstmSettings, Document
from eventnugget.detectors.bilstm.evaluation import scores_on_sentences
from eventnugget.detectors.bilstm.tagger import train_tagger, trigger_scores
from eventnugget.detectors.bilstm.vectors import load_vectors
from eventnugget.detectors.papers.gold import LabelledSentence, keeping, labelled_sentences
from eventnugget.detectors.papers.parsing import caching_parser
from eventnugget.ontology import TAC_2016_TYPES

ALL = "word pos dep dt"
# Inputs and short-cuts, in the paper's order.
TABLE_3 = [
    *(("word", shortcuts) for shortcuts in ("", "word", "dep", "dt", "pos", "word dep", "word dt", "word pos")),
    *((inputs, shortcuts) for shortcuts in ("", "word") for inputs in ("word dep", "word dt", "word pos")),
    (ALL, ALL),
    ("word", ALL),
    ("word pos dep", "word"),
    (ALL, "word"),
]
SCORES = ["P", "R", "F1"]


def parsed(documents: list[Document], settings: BilstmSettings) -> list[LabelledSentence]:
    with caching_parser(settings.pipeline, settings.parse_cache) as parser:
        return labelled_sentences(documents, parser, placeholders=True)


def of_18_types(sentences: list[LabelledSentence]) -> list[LabelledSentence]:
    return keeping(lambda event: event.type in TAC_2016_TYPES, sentences)


class TriggerGrid:
    """The trigger module alone, as after the paper's submission: 18 types, and no multi-word trigger in training."""

    def __init__(self, results: Results, splits: Splits, settings: BilstmSettings) -> None:
        self._results, self._splits, self._settings = results, splits, settings

    @cached_property
    def _sentences(self) -> list[list[LabelledSentence]]:
        train, tuning, reported = (of_18_types(parsed(documents, self._settings)) for documents in self._splits)
        return [keeping(lambda event: len(event.tokens) == 1, train), tuning, reported]

    def scores(self, inputs: str, shortcuts: str, seed: int = 0, vectors: str | None = None) -> list[float]:
        settings = replace(
            self._settings,
            inputs=tuple(inputs.split()),
            shortcuts=tuple(shortcuts.split()),
            seed=seed,
            vectors=vectors or self._settings.vectors,
        )

        def compute() -> Row:
            train, tuning, reported = self._sentences
            words = {token.text for sentence in train for token in sentence.tokens}
            tagger, epoch, _ = train_tagger(train, tuning, load_vectors(settings, words), settings)
            return {"scores": trigger_scores(tagger, reported), "epoch": epoch}

        parts = [
            "triggers",
            len(self._splits.train),
            settings.epochs,
            settings.least_word_count,
            inputs,
            shortcuts,
            seed,
            vectors,
        ]
        row = self._results.row("-".join(map(str, parts)).replace(" ", "+"), compute)
        return [*row["scores"], row["epoch"]]


def table_3(results: Results, splits: Splits, settings: BilstmSettings) -> None:
    grid, columns = TriggerGrid(results, splits, settings), [*SCORES, "Epoch"]
    seeds = (
        [shortcuts or "none", seed, *grid.scores("word", shortcuts, seed)]
        for _, shortcuts in TABLE_3[:2]
        for seed in range(3)
    )
    print_table("Seeds", ["Short-cut", "Seed", *columns], seeds)
    vectors = ([name or "pretrained", *grid.scores("word", "word", vectors=name)] for name in (None, "random"))
    print_table("Vectors", ["Start", *columns], vectors)
    rows = ([inputs, shortcuts or "none", *grid.scores(inputs, shortcuts)] for inputs, shortcuts in TABLE_3)
    print_table("Table 3", ["Input", "Short-cut", *columns], rows)


def tables_4_to_8(results: Results, splits: Splits, shared: dict[str, Any]) -> None:
    default = BilstmSettings(**shared)
    systems = {
        "default": default,
        # Without retraining, so that all three see the same documents.
        "post-submission": BilstmSettings.published("post-submission", retrain=False, **shared),
        "submission1": BilstmSettings.published("submission1", **shared),
    }
    names = {
        system: f"bilstm-{system}-{len(splits.train)}-{default.epochs}-{default.least_word_count}" for system in systems
    }
    rows = {system: results.end_to_end(names[system], splits, settings) for system, settings in systems.items()}
    print_end_to_end("Tables 4 and 8, 18 types", {system: row["tac2016"] for system, row in rows.items()})

    def on_gold_triggers(system: str) -> Row:
        detector, gold = results.model(names[system], splits, systems[system]), parsed(splits.reported, default)
        gold = gold if system == "default" else of_18_types(gold)
        return scores_on_sentences(detector.model, gold)

    setups = {
        title: results.row(f"{names[system]}-gold", lambda system=system: on_gold_triggers(system))
        for title, system in (("38 types", "default"), ("18 types", "post-submission"))
    }
    figures = ([f"{name}, {title}", *row[name]] for name in ("type", "realis") for title, row in setups.items())
    print_table("Tables 5 and 6: gold triggers, mean over classes", ["Module", *SCORES], figures)


def arguments() -> argparse.Namespace:
    parser = paper_parser(__doc__)
    parser.add_argument("--subset", type=int, default=1000, help="the documents of train that the tables use")
    parser.add_argument(
        "--least-word-count", type=int, default=2, help="on the subset; the paper had 5, for three times the text"
    )
    parser.add_argument("--vectors", help="a word2vec file, instead of the pipeline's vectors; use a new WORK")
    parser.add_argument("--epochs", type=int, default=4, help="the most; the paper tried 10, and found 2 best")
    parser.add_argument("--lstm-size", type=int, help="for a quick trial, instead of each system's own; use a new WORK")
    parser.add_argument("--learning-rate", type=float, help="likewise")
    parser.add_argument("--only", choices=["best", "end-to-end", "triggers"])
    return parser.parse_args()


def main() -> None:
    chosen = arguments()
    print_hardware()
    results, splits = Results(chosen.work / chosen.pipeline), main_corpus(chosen)
    options = {name: getattr(chosen, name) for name in ("pipeline", "epochs", "vectors", "lstm_size", "learning_rate")}
    shared = {name: value for name, value in options.items() if value} | {"parse_cache": str(chosen.work)}
    settings = BilstmSettings(**shared)
    if chosen.only in (None, "best"):
        row = results.end_to_end(f"bilstm-tac-open-default-{settings.epochs}", splits, settings)
        print_end_to_end("All of train", {"default": row["overlap"]})
    if chosen.only in (None, "best") and not chosen.corpus:
        row = results.end_to_end(f"bilstm-casie-{settings.epochs}", casie(chosen.data), settings)
        print_end_to_end("CASIE split1 test", {metric: row[metric] for metric in ("overlap", "exact")})
    subset = splits._replace(train=splits.train[: chosen.subset])
    shared["least_word_count"] = chosen.least_word_count
    words = sum(len(document.text.split()) for document in subset.train)
    print(f"\nThe subset: {len(subset.train)} documents of train, {words:,} words")
    if chosen.only in (None, "end-to-end"):
        tables_4_to_8(results, subset, shared)
    if chosen.only in (None, "triggers"):
        table_3(results, subset, BilstmSettings(**shared))


if __name__ == "__main__":
    main()
