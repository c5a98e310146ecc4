"""Build the bundled English model: fine-tune a teacher, then distil it into a small, fast student.

    python recipes/english/build.py CORPORA WORK

CORPORA holds `tac-open` and `unlabelled`. The teacher stays in WORK, and is not trained again if it is there.
"""

import argparse
import logging
from pathlib import Path

from inline_labels import read_examples

import eventnugget
from eventnugget import TransformerSettings
from eventnugget.detectors import BUNDLED_MODEL

TEACHER = TransformerSettings(base="distilbert/distilroberta-base", epochs=2, full_layers=4, frozen_layers=1)
STUDENT = TransformerSettings(
    epochs=6, learning_rate=3e-4, batch_pieces=2048, full_layers=2, share_kept=2 / 3, dropout=0.05
)


def build(corpora: Path, work: Path, output: Path) -> None:
    written = read_examples(Path(__file__).parent / "examples")
    train = [*eventnugget.read(corpora / "tac-open" / "train.jsonl"), *written]
    dev = list(eventnugget.read(corpora / "tac-open" / "dev.jsonl"))
    if not (work / "teacher").exists():
        eventnugget.train(train, work / "teacher", dev=dev, settings=TEACHER, progress=True)
    eventnugget.train(
        train,
        output,
        dev=dev,
        settings=STUDENT,
        teacher=eventnugget.load(work / "teacher"),
        unlabelled=eventnugget.read(corpora / "unlabelled"),
        progress=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--output", type=Path, default=BUNDLED_MODEL, help="default: the package's own model")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("eventnugget").setLevel(logging.INFO)
    build(arguments.corpora, arguments.work, arguments.output)
