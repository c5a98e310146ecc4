"""spaCy's span categoriser on CASIE, with the CPU configuration of `spacy init config`, beside our default model."""

from dataclasses import replace
from pathlib import Path

import spacy
from common import print_hardware
from experiments import Results, Row, casie, experiment_parser, print_table, words_per_second
from spacy.cli.init_config import init_config
from spacy.cli.train import train
from spacy.tokens import DocBin

import eventnugget
from eventnugget import Document, Nugget, TransformerSettings

THRESHOLDS = [step / 20 for step in range(2, 15)]


def fit(training: list[Document], dev: list[Document], folder: Path) -> Row:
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
    train(folder / "config.cfg", folder, overrides=paths)
    return {}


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
    arguments = experiment_parser(__doc__).parse_args()
    print_hardware()
    results, splits, folder = Results(arguments.work), casie(arguments.data), arguments.work / "spancat"
    seconds = results.row("spancat-training", lambda: fit(splits.train, splits.tuning, folder))["seconds"]
    print(f"spancat's training: {seconds / 60:.1f} min")

    # Like ours, it gets the best threshold on dev.
    nlp = spacy.load(folder / "model-best", config={"components.spancat.threshold": THRESHOLDS[0]})
    on_dev = detect(nlp, splits.tuning)
    threshold = max(THRESHOLDS, key=lambda value: type_f1(splits.tuning, on_dev, value))
    nlp = spacy.load(folder / "model-best", config={"components.spancat.threshold": threshold})
    settings, test = TransformerSettings(), splits.reported
    ours = results.model(f"casie-{len(splits.train)}-{Path(settings.base).name}", splits, settings)

    def row(name: str, run) -> list[object]:
        found = run()
        return [name, type_f1(test, found), type_f1(test, found, exact=False), round(words_per_second(run, test))]

    rows = [
        row(f"spancat, threshold {threshold}", lambda: detect(nlp, test)),
        row("eventnugget, one core", lambda: list(ours.pipe(test, workers=1))),
        row("eventnugget", lambda: list(ours.pipe(test))),
    ]
    print_table("CASIE split1 test", ["System", "Exact type F1", "Overlap type F1", "Words/s"], rows)


if __name__ == "__main__":
    main()
