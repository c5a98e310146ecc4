"""Train a bundled model further on its language's labelled text, with no large teacher, in under an hour on one core.

    python recipes/refine.py CORPORA WORK LANGUAGE

The model is its own teacher for all that those labels leave unsaid: open types, links, and the arguments in text that
has only triggers. So it keeps its space of types, and its linker still fits.
"""

import argparse
import io
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from build import MULTILINGUAL, Recipe, distinct_passages
from teacher import taught

from eventnugget import TransformerSettings
from eventnugget.detectors.loading import BUNDLED_MODELS, read_base
from eventnugget.detectors.manifest import Files, Manifest
from eventnugget.detectors.model import TrainingJob
from eventnugget.detectors.transformer.embeddings import read_tokenizer
from eventnugget.detectors.transformer.linking.linker import WEIGHTS_FILE
from eventnugget.detectors.transformer.training.bases import load_base, suited_to, training_device
from eventnugget.detectors.transformer.training.labels import Labels
from eventnugget.detectors.transformer.training.network import Network
from eventnugget.detectors.transformer.training.selection import Selector
from eventnugget.detectors.transformer.training.targets import Lessons
from eventnugget.detectors.transformer.training.trainer import Training
from eventnugget.detectors.transformer.windows import WindowCutter
from eventnugget.pipeline.detector import run_model
from eventnugget.system import atomic
from eventnugget.system.unfinished import SCRATCH

_OWN_SHARE = 0.15
"""Of the targets. With more, the model would hold on to the very mistakes that the new labels are there to mend."""
_ONE_IN = 12
"""Of the unlabelled documents. They keep the states fit for the pair head, which learns from no labelled text."""


class KeepingLinker(Selector):
    """A new linker would lack what the old one learnt from the large teacher's links."""

    linker: tuple[dict[str, Any], dict[str, bytes]]

    def _linker(self, manifest: Manifest, files: Files) -> tuple[dict[str, Any], dict[str, bytes]]:
        return self.linker


class Refinement:
    def __init__(self, recipe: Recipe, code: str, settings: TransformerSettings) -> None:
        self._recipe, self._code, self._settings = recipe, code, settings
        ((self._manifest, self._files),) = read_base(settings.base)
        self._labelled, unlabelled = recipe.labelled(code), recipe.unlabelled(code)
        ids = {document.id for document in self._labelled}
        self._unlabelled = [document for document in unlabelled if document.id not in ids][::_ONE_IN]

    def run(self) -> None:
        recipe, code = self._recipe, self._code
        (recipe.work / SCRATCH).mkdir(parents=True, exist_ok=True)
        if not (lessons := recipe.work / f"own-lessons-{code}.npz").exists():
            with atomic.replacing(lessons) as draft, draft.open("wb") as file:
                self._own_lessons().write(file)
        job = TrainingJob(
            train=self._labelled,
            dev=recipe.dev(code),
            state=recipe.work,
            detect=run_model,
            progress=True,
            lessons=[lessons],
            unlabelled=self._unlabelled,
        )
        training = Training(job, self._settings, teacher_share=_OWN_SHARE)
        self._give_pair_head(training.network)
        selector = KeepingLinker(training.network, training.base, training.settings, training.job)
        selector.linker = self._manifest.settings["linker"], {WEIGHTS_FILE: self._files[WEIGHTS_FILE]}
        before = training.fitter.weights()
        training.run(selector)
        if self._settings.share_kept == 1:
            # The weights halfway between a model and its further-trained self are often better than either.
            halfway = {name: (before[name] + weight) / 2 for name, weight in training.fitter.weights().items()}
            training.network.load_state_dict(halfway, strict=False)
            selector.consider(training.fitter, len(training.epochs))
        manifest, files = selector.best_model()
        record = self._manifest.training | {"refined": training.settings.record() | {"base": code} | manifest.training}
        with atomic.replacing(recipe.output / code) as draft:
            replace(manifest, language=code, training=record).write(draft, files)
        print(f"Wrote {recipe.output / code}")

    def _own_lessons(self) -> Lessons:
        base = load_base(self._settings)
        settings = suited_to(base, self._settings)
        labels = Labels(base.scheme, base.roles, Labels.of(self._recipe.labelled("en"), has_open_types=True).open_types)
        network = Network(base, labels, settings, base.weights["type_space.type_vectors"], has_pairs=True)
        self._give_pair_head(network)
        cutter = WindowCutter(read_tokenizer(base.tokenizer), settings.window)
        passages = distinct_passages([*self._labelled, *self._unlabelled])
        return Lessons.of(taught(network.to(training_device()), cutter, passages, triggers_only=False), labels)

    def _give_pair_head(self, network: Network) -> None:
        """It stays as the linker has it."""
        if network.pairs:
            stored = np.load(io.BytesIO(self._files[WEIGHTS_FILE]))
            head = {name: torch.from_numpy(stored[f"head.{name}"]) for name in network.pairs.state_dict()}
            network.pairs.requires_grad_(False).load_state_dict(head)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("language")
    parser.add_argument("--models", type=Path, default=BUNDLED_MODELS, help="default: the package's own")
    parser.add_argument("--output", type=Path, default=BUNDLED_MODELS, help="default: the package's own models")
    parser.add_argument("--written", type=Path, default=Recipe.written, help="more labelled text, by language")
    parser.add_argument("--type-encoder", default=MULTILINGUAL)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--share-kept", type=float, default=1, help="below 1, the model is pruned further")
    given = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("eventnugget").setLevel(logging.INFO)
    settings = TransformerSettings(
        base=str(given.models / given.language),
        type_encoder=given.type_encoder,
        epochs=given.epochs,
        learning_rate=2.5e-4,
        batch_pieces=2048,
        share_kept=given.share_kept,
    )
    Refinement(Recipe(given.corpora, given.work, given.output, given.written), given.language, settings).run()
