"""Build the bundled English model.

    python recipes/english/build.py CORPORA WORK

CORPORA holds `tac-open`, `open-events` and `unlabelled`. Each stage's model stays in WORK, and is not trained again
if it is there. An interrupted stage goes on where it stopped.
"""

import argparse
import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from inline_labels import read_examples

import eventnugget
from eventnugget import Document, Nugget, TransformerSettings
from eventnugget.detectors.loading import BUNDLED_MODEL
from eventnugget.ontology import TAC_TYPES

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TEACHER = TransformerSettings(base="distilbert/distilroberta-base", epochs=2, full_layers=4, frozen_layers=1)
STUDENT = TransformerSettings(
    base=MINILM, epochs=6, learning_rate=3e-4, batch_pieces=2048, full_layers=2, share_kept=2 / 3, dropout=0.05
)
DRILL = TransformerSettings(epochs=1, learning_rate=1e-4, batch_pieces=2048)
INCIDENTS = TransformerSettings(
    epochs=6, learning_rate=2e-4, batch_pieces=2048, argument_layers=3, type_encoder=MINILM, base_share=0.5
)
REALIS_REPEATS = 3
TRIAL = {"epochs": 3, "learning_rate": 4e-3, "batch_pieces": 256, "full_layers": 1, "argument_layers": 1}


def triggers_alone(documents: Iterable[Document]) -> list[Document]:
    return [replace(d, nuggets=tuple(replace(n, arguments=None, event=None) for n in d.nuggets)) for d in documents]


def names_as_triggers(documents: Iterable[Document]) -> Iterator[Document]:
    """Each open type's name as a text of its own, so that the model can place a name that it has never seen."""
    for name in sorted({nugget.type for document in documents for nugget in document.nuggets}.difference(TAC_TYPES)):
        yield Document(name, name, (Nugget(0, len(name), name, name),))


def build(corpora: Path, work: Path, output: Path, written: Path, encoder: str | None) -> None:
    def stage(folder: Path, documents: list[Document], settings: TransformerSettings, **options: object) -> str:
        if encoder:
            base = settings.base if Path(settings.base).exists() else encoder
            settings = replace(settings, base=base, type_encoder=settings.type_encoder and encoder, **TRIAL)
        if folder == output or not folder.exists():
            eventnugget.train(documents, folder, dev=dev, settings=settings, progress=True, **options)
        return str(folder)

    tac, dev = (list(eventnugget.read(corpora / "tac-open" / f"{split}.jsonl")) for split in ("train", "dev"))
    examples, drills = (list(read_examples(written / name)) for name in ("examples", "realis"))
    if not (work / "triggers").exists():
        first = triggers_alone(tac) + examples
        teacher = eventnugget.load(stage(work / "teacher", first, TEACHER))
        student = stage(
            work / "student", first, STUDENT, teacher=teacher, unlabelled=eventnugget.read(corpora / "unlabelled")
        )
        # The student reads realis too much from the trigger alone. The drills show one word with several values.
        stage(work / "triggers", first + drills * REALIS_REPEATS, replace(DRILL, base=student))

    # An article that is in both corpora is taken from open-events, which has all its labels.
    open_events = list(eventnugget.read(corpora / "open-events" / "train.jsonl"))
    corpus = {document.id: document for document in (*tac, *open_events)}.values()
    everything = [*corpus, *names_as_triggers(open_events), *examples, *drills]
    stage(output, everything, replace(INCIDENTS, base=str(work / "triggers")))
    print(f"Wrote {output}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--output", type=Path, default=BUNDLED_MODEL, help="default: the package's own model")
    parser.add_argument("--written", type=Path, default=Path(__file__).parent, help="holds examples/ and realis/")
    parser.add_argument("--encoder", help="a small encoder to use in the place of all others, for a trial run")
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("eventnugget").setLevel(logging.INFO)
    build(**vars(parser.parse_args()))
