"""Build the bundled English model: fine-tune a teacher, distil it into a small student, and drill that on realis.

    python recipes/english/build.py CORPORA WORK

CORPORA holds `tac-open` and `unlabelled`. The teacher and the student stay in WORK, and are not trained again
if they are there.
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

from inline_labels import read_examples

import eventnugget
from eventnugget import TransformerSettings
from eventnugget.detectors.loading import BUNDLED_MODEL

TEACHER = TransformerSettings(base="distilbert/distilroberta-base", epochs=2, full_layers=4, frozen_layers=1)
STUDENT = TransformerSettings(
    base="sentence-transformers/all-MiniLM-L6-v2",
    epochs=6,
    learning_rate=3e-4,
    batch_pieces=2048,
    full_layers=2,
    share_kept=2 / 3,
    dropout=0.05,
)
DRILL = TransformerSettings(epochs=1, learning_rate=1e-4, batch_pieces=2048)
REALIS_REPEATS = 3


def build(corpora: Path, work: Path, output: Path) -> None:
    here, teacher, student = Path(__file__).parent, work / "teacher", work / "student"
    train = [*eventnugget.read(corpora / "tac-open" / "train.jsonl"), *read_examples(here / "examples")]
    dev = list(eventnugget.read(corpora / "tac-open" / "dev.jsonl"))
    if not teacher.exists():
        eventnugget.train(train, teacher, dev=dev, settings=TEACHER, progress=True)
    if not student.exists():
        eventnugget.train(
            train,
            student,
            dev=dev,
            settings=STUDENT,
            teacher=eventnugget.load(teacher),
            unlabelled=eventnugget.read(corpora / "unlabelled"),
            progress=True,
        )
    # The student reads realis too much from the trigger alone. These passages show one word with several values.
    drills = list(read_examples(here / "realis")) * REALIS_REPEATS
    eventnugget.train(train + drills, output, dev=dev, settings=replace(DRILL, base=str(student)), progress=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--output", type=Path, default=BUNDLED_MODEL, help="default: the package's own model")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("eventnugget").setLevel(logging.INFO)
    build(arguments.corpora, arguments.work, arguments.output)
