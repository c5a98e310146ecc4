"""Build the bundled models: one large teacher for all languages, its labels, and a small student for each language.

    python recipes/build.py CORPORA WORK

CORPORA holds `open-events`, and each language's labelled and unlabelled corpus. What each stage makes stays in WORK,
and is not made again if it is there. An interrupted stage goes on where it stopped.
"""

import argparse
import logging
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import variants
import vocabulary
from inline_labels import read_examples, read_labels
from teacher import taught

import eventnugget
from eventnugget import Argument, Document, Nugget, Referent, TransformerSettings
from eventnugget.detectors.loading import BUNDLED_MODELS
from eventnugget.detectors.model import TrainingJob
from eventnugget.detectors.transformer.training.targets import Lessons
from eventnugget.detectors.transformer.training.trainer import Training
from eventnugget.pipeline.detector import run_model
from eventnugget.system import atomic
from eventnugget.system.unfinished import SCRATCH
from eventnugget.text.segmentation import passages, sentences
from eventnugget.text.view import cleaned

HERE = Path(__file__).parent
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TEACHER = TransformerSettings(
    base="FacebookAI/xlm-roberta-large",
    type_encoder=MULTILINGUAL,
    epochs=6,
    learning_rate=3e-5,
    batch_pieces=8192,
    window=512,
    full_layers=20,
    frozen_layers=0,
    argument_layers=3,
)
STUDENT = TransformerSettings(
    type_encoder=MULTILINGUAL,
    epochs=12,
    learning_rate=6e-4,
    batch_pieces=16384,
    argument_layers=3,
    share_kept=1 / 3,
    activation="relu",
)
_UNLABELLED_REPEATS = 3
"""Real text is seen more often than its variants, which teach no arguments and no links."""
TRIAL = {"epochs": 2, "learning_rate": 4e-3, "batch_pieces": 256, "window": 32, "full_layers": 1, "argument_layers": 1}


@dataclass(frozen=True)
class Language:
    suffix: str
    """Of the names of its corpora."""
    student: TransformerSettings
    variants: int
    """How many variants of its text to make."""
    vocabulary: dict = field(default_factory=dict)
    """How to cut the student's base down to the language, if it is multilingual."""


LANGUAGES = {
    "en": Language(
        "", replace(STUDENT, base="sentence-transformers/all-MiniLM-L6-v2", full_layers=2, share_kept=1 / 4), variants=6
    ),
    "es": Language(
        "-es",
        replace(STUDENT, base=MULTILINGUAL, full_layers=3, epochs=32, learning_rate=4e-4),
        variants=6,
        vocabulary={"fold": vocabulary.without_accents, "script": "[a-z]", "size": 26_000, "layers": 9},
    ),
    "zh": Language(
        "-zh",
        replace(STUDENT, base=MULTILINGUAL, full_layers=3, epochs=24, learning_rate=4e-4),
        variants=5,
        vocabulary={"fold": vocabulary.simplified, "script": r"\p{Han}", "size": 26_000, "layers": 9},
    ),
}


@dataclass(frozen=True)
class Recipe:
    corpora: Path
    work: Path
    output: Path = BUNDLED_MODELS
    written: Path = HERE / "written"
    encoder: str | None = None
    languages: Sequence[str] = tuple(LANGUAGES)

    def build(self) -> None:
        (self.work / SCRATCH).mkdir(parents=True, exist_ok=True)
        if not all(path.exists() for code in self.languages for path in self.lessons(code)):
            teacher = self.teacher()
            teacher.run()
            for code in self.languages:
                self.ask(teacher, code)
        for code in self.languages:
            if not (self.work / code).exists():
                eventnugget.train(
                    self.labelled(code),
                    self.work / code,
                    dev=self.dev(code),
                    settings=self.student(code),
                    lessons=self.lessons(code),
                    unlabelled=[
                        *self.unlabelled(code) * _UNLABELLED_REPEATS,
                        *self.variants(code),
                        *_read(self.headlines(code)),
                    ],
                    progress=True,
                )
            with atomic.replacing(self.output / code) as draft:
                shutil.copytree(self.work / code, draft, dirs_exist_ok=True)
            print(f"Wrote {self.output / code}")

    def teacher(self) -> Training:
        """It is never exported, as it is far too slow for users."""
        documents = [document for code in self.languages for document in self.labelled(code)]
        job = TrainingJob(train=documents, dev=self.dev("en"), state=self.work, detect=run_model, progress=True)
        return Training(job, self._settings(TEACHER), is_teacher=True)

    def ask(self, teacher: Training, code: str) -> None:
        """Store all that the teacher says of the corpora, and its triggers for the text that is made from them."""

        def store(path: Path, documents: list[Document], *, triggers_only: bool) -> Lessons:
            targets = taught(teacher.network, teacher.cutter, _passages(documents), triggers_only=triggers_only)
            lessons = Lessons.of(targets, teacher.labels)
            with atomic.replacing(path) as draft, draft.open("wb") as file:
                lessons.write(file)
            return lessons

        of_corpora, of_variants = self.lessons(code)
        lessons = store(of_corpora, self.text(code), triggers_only=False)
        _write(variants.headlines(_passages(self.text(code)), lessons), self.headlines(code))
        store(of_variants, [*self.variants(code), *_read(self.headlines(code))], triggers_only=True)

    def variants(self, code: str) -> list[Document]:
        if not (path := self.work / f"variants-{code}.jsonl").exists():
            rewriter = variants.Rewriter(self._settings(TEACHER).base, self.labelled(code))
            _write(rewriter.variants(_passages(self.text(code)), LANGUAGES[code].variants), path)
        return _read(path)

    def student(self, code: str) -> TransformerSettings:
        settings, cut = self._settings(LANGUAGES[code].student), LANGUAGES[code].vocabulary
        if not cut:
            return settings
        if not (base := self.work / f"{Path(settings.base).name}-{code}").exists():
            with atomic.replacing(base) as draft:
                vocabulary.cut_encoder(settings.base, draft, _passages(self.text(code)), **cut)
        return replace(settings, base=str(base))

    def lessons(self, code: str) -> tuple[Path, Path]:
        """On the corpora, and on their variants."""
        return self.work / f"lessons-{code}.npz", self.work / f"lessons-{code}-variants.npz"

    def headlines(self, code: str) -> Path:
        return self.work / f"headlines-{code}.jsonl"

    def text(self, code: str) -> list[Document]:
        return [*self.labelled(code), *self.unlabelled(code)]

    def labelled(self, code: str) -> list[Document]:
        suffix = LANGUAGES[code].suffix
        documents = _read(self.corpora / f"tac-open{suffix}" / "train.jsonl")
        if (open_events := self.corpora / f"open-events{suffix}" / "train.jsonl").exists():
            # An article that is in both corpora is taken from open-events, which has all its labels.
            by_id = {document.id: document for document in (*documents, *_without_withheld_types(_read(open_events)))}
            documents = list(by_id.values())
        labelled_here = read_labels(HERE / "labels" / f"{code}.txt", self.unlabelled(code))
        return [*documents, *labelled_here, *read_examples(self.written / code)]

    def dev(self, code: str) -> list[Document]:
        return _read(self.corpora / f"tac-open{LANGUAGES[code].suffix}" / "dev.jsonl")

    def unlabelled(self, code: str) -> list[Document]:
        return _read(self.corpora / f"unlabelled{LANGUAGES[code].suffix}")

    def _settings(self, settings: TransformerSettings) -> TransformerSettings:
        return replace(settings, base=self.encoder, type_encoder=self.encoder, **TRIAL) if self.encoder else settings


@cache
def _read(path: Path) -> list[Document]:
    return list(eventnugget.read(path))


def _write(texts: Iterable[str], path: Path) -> None:
    eventnugget.write((Document(str(number), text) for number, text in enumerate(texts)), path)


def _passages(documents: Iterable[Document]) -> list[str]:
    texts = (cleaned(document).text for document in documents)
    return sorted({text[start:end] for text in texts for start, end in passages(text)})


def _without_withheld_types(documents: Iterable[Document]) -> Iterator[Document]:
    """Blank out the sentences that name one, so that `teach` can be measured on types that no model here has seen."""
    withheld = set((HERE / "withheld-types.txt").read_text(encoding="utf-8").splitlines())
    for document in documents:
        text, nuggets = document.text, document.nuggets
        starts = [nugget.start for nugget in nuggets if nugget.type in withheld]
        for start, end in sentences(text) if starts else ():
            if any(start <= at < end for at in starts):
                text = text[:start] + " " * (end - start) + text[end:]

        def remains(part: Nugget | Argument | Referent | None, text: str = text) -> bool:
            return part is None or text[part.start : part.end] == part.text

        kept = (
            replace(nugget, arguments=tuple(a for a in nugget.arguments or () if remains(a) and remains(a.refers_to)))
            for nugget in filter(remains, nuggets)
        )
        yield replace(document, text=text, nuggets=tuple(kept)) if starts else document


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--output", type=Path, default=Recipe.output, help="default: the package's own models")
    parser.add_argument("--written", type=Path, default=Recipe.written, help="more labelled text, by language")
    parser.add_argument("--encoder", help="a small encoder to use in the place of all others, for a trial run")
    parser.add_argument("--languages", nargs="+", choices=LANGUAGES, default=Recipe.languages, help="en comes first")
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("eventnugget").setLevel(logging.INFO)
    Recipe(**vars(parser.parse_args())).build()
