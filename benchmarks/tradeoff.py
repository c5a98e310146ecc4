"""What more speed would cost the English model in accuracy: with a narrower gate, or with narrower layers."""

import math
import time
from dataclasses import replace
from pathlib import Path

from common import articles, data_parser, print_hardware
from experiments import print_table

import eventnugget
from eventnugget import Detector, TransformerSettings
from eventnugget.detectors.loading import read_base

GATES = (0.1, 0.25, 0.5)
SHARES_KEPT = (0.67, 0.33)
ROUNDS = 3


def with_gate(model: str, probability: float, folder: Path) -> Detector:
    manifest, files = read_base(model)[0]
    gate = math.log(probability / (1 - probability))
    replace(manifest, settings=manifest.settings | {"gate": gate}).write(folder, files)
    return eventnugget.load(folder)


def pruned(model: str, share: float, corpus: Path, folder: Path) -> Detector:
    """It learns triggers alone, for two epochs."""
    if not folder.exists():
        train, dev = (
            [
                replace(d, nuggets=tuple(replace(n, arguments=None, event=None) for n in d.nuggets))
                for d in eventnugget.read(corpus / f"{split}.jsonl")
            ]
            for split in ("train", "dev")
        )
        settings = TransformerSettings(base=model, share_kept=share, epochs=2, learning_rate=3e-4, batch_pieces=2048)
        eventnugget.train(train, folder, dev=dev, settings=settings, only=True)
    return eventnugget.load(folder)


def cpu_seconds(detector: Detector, texts: list[str]) -> float:
    started = time.process_time()
    list(detector.pipe(texts, workers=1, triggers_only=True))
    return time.process_time() - started


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("work", type=Path, help="where the changed models are kept")
    arguments = parser.parse_args()
    print_hardware()
    model, corpus, work = arguments.model or "en", arguments.data / "corpora" / "tac-open", arguments.work
    detectors = {
        "As shipped": eventnugget.load(model),
        **{f"Gate at {gate:.0%}": with_gate(model, gate, work / f"gate-{gate}") for gate in GATES},
        **{f"Pruned to {share:.0%}": pruned(model, share, corpus, work / f"share-{share}") for share in SHARES_KEPT},
    }
    texts, dev = articles(arguments.data, 60_000), list(eventnugget.read(corpus / "dev.jsonl"))
    rounds = [[cpu_seconds(detector, texts) for detector in detectors.values()] for _ in range(ROUNDS)]
    times, rows = list(map(min, zip(*rounds, strict=True))), []
    for (name, detector), spent in zip(detectors.items(), times, strict=True):
        micro = eventnugget.score(dev, detector.pipe(dev, triggers_only=True)).micro
        rows.append([name, f"{times[0] / spent:.2f}", micro["mention_type"].f1, micro["mention_type+realis_status"].f1])
    print_table("tac-open dev", ["Model", "Speed of triggers", "Type F1", "Type + realis F1"], rows)


if __name__ == "__main__":
    main()
