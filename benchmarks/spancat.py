"""spaCy's span categoriser on CASIE, with the CPU configuration of `spacy init config`, beside our models."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import spacy
from common import print_hardware
from experiments import Results, Row, casie, experiment_parser, print_table, triggers_alone, words_per_second
from spacy.cli.init_config import init_config
from spacy.cli.train import train
from spacy.tokens import DocBin

import eventnugget
from eventnugget import Document, Nugget, TransformerSettings

BASES = (TransformerSettings.base, "sentence-transformers/all-MiniLM-L6-v2")
THRESHOLDS = [step / 20 for step in range(2, 15)]


def fit(training: list[Document], dev: list[Document], folder: Path, steps: int | None) -> Row:
    folder.mkdir(parents=True, exist_ok=True)
    blank = spacy.blank("en")
    for name, documents in {"train": training, "dev": dev}.items():
        store = DocBin()
        for document in documents:
            doc = blank(document.text)
            doc.spans["sc"] = [doc.char_span(n.start, n.end, n.type, alignment_mode="expand") for n in document.nuggets]
            store.add(doc)
        store.to_disk(folder / f"{name}.spacy")
    init_config(lang="en", pipeline=["spancat"], optimize="efficiency", gpu=False).to_disk(folder / "config.cfg")
    paths = {f"paths.{name}": str(folder / f"{name}.spacy") for name in ("train", "dev")}
    limit = {"training.max_steps": steps, "training.eval_frequency": steps - 1} if steps else {}
    started = time.process_time()  # it trains on one core
    train(folder / "config.cfg", folder, overrides=paths | limit)
    return {"cpu_seconds": time.process_time() - started}


def detect(nlp: spacy.Language, documents: list[Document]) -> list[Document]:
    found = []
    for document, doc in zip(documents, nlp.pipe((d.text for d in documents), batch_size=16), strict=True):
        spans = doc.spans["sc"]
        scored = zip(spans, spans.attrs["scores"], strict=True)
        nuggets = (Nugget(s.start_char, s.end_char, s.text, s.label_, score=float(score)) for s, score in scored)
        found.append(replace(document, nuggets=tuple(nuggets)))
    return found


def type_f1(gold: list[Document], found: list[Document], threshold: float = 0, *, exact: bool = True) -> float:
    kept = [replace(d, nuggets=tuple(n for n in d.nuggets if n.score >= threshold)) for d in found]
    return eventnugget.score(gold, kept, exact=exact).micro["mention_type"].f1 or 0.0


def main() -> None:
    parser = experiment_parser(__doc__)
    parser.add_argument("--bases", nargs="+", default=BASES, help="those of our models")
    parser.add_argument("--steps", type=int, help="stop spancat's training early, for a trial run")
    arguments = parser.parse_args()
    print_hardware()
    results, splits, folder = Results(arguments.work), triggers_alone(casie(arguments.data)), arguments.work / "spancat"
    cost = results.row("spancat-training", lambda: fit(splits.train, splits.tuning, folder, arguments.steps))
    print(f"spancat's training: {cost['seconds'] / 60:.1f} min on the clock")

    # Like ours, it gets the best threshold on dev. An override in `load` would lose to the saved value.
    nlp = spacy.load(folder / "model-best")
    config = nlp.get_pipe("spancat").cfg
    config["threshold"] = THRESHOLDS[0]
    on_dev = detect(nlp, splits.tuning)
    config["threshold"] = threshold = max(THRESHOLDS, key=lambda value: type_f1(splits.tuning, on_dev, value))
    test = splits.reported

    def row(name: str, seconds: float, run: Callable[[], list[Document]]) -> list[object]:
        found = run()
        f1 = [type_f1(test, found, exact=exact) for exact in (True, False)]
        return [name, *f1, seconds / 60, round(words_per_second(run, test))]

    rows = [row(f"spancat, threshold {threshold}", cost["cpu_seconds"], lambda: detect(nlp, test))]
    for base in arguments.bases:
        # Named as in own_corpus.py, so that the two share their models.
        run = (f"casie-{len(splits.train)}-{Path(base).name}-triggers", splits, TransformerSettings(base=base))
        seconds, ours = results.training(*run)["seconds"], results.model(*run)
        rows.append(row(base, seconds, lambda ours=ours: list(ours.pipe(test, workers=1))))
    print_table(
        "CASIE split1 test", ["System", "Exact type F1", "Overlap type F1", "Training, min", "Words/s, one core"], rows
    )


if __name__ == "__main__":
    main()
