"""A model's coreference links and pronoun referents in each language, its links on ECB+, and what linking costs."""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from common import data_parser, print_hardware

import eventnugget
from eventnugget.detectors.model import Model
from eventnugget.document import Argument, Document, Referent
from eventnugget.text import segmentation

CORPORA = {"tac-open": "en", "ecbplus": "en", "tac-open-es": "es", "tac-open-zh": "zh"}


def same_name(found: Referent, labelled: Referent) -> bool:
    """Whether one phrase is the other, or its beginning or end: "Chirac" is a mention of "Jacques Chirac"."""
    phrases = ([text[a:b] for a, b in segmentation.words(text)] for text in (found.text.lower(), labelled.text.lower()))
    short, long = sorted(phrases, key=len)
    # In Chinese each character counts as a word, and a single one is no mention of a name.
    return short == long or (len("".join(short)) > 1 and short in (long[: len(short)], long[-len(short) :]))


def arguments_by_span(document: Document) -> dict[tuple[int, int], Argument]:
    return {(a.start, a.end): a for nugget in document.nuggets or () for a in nugget.arguments or ()}


def pronoun_outcomes(gold: Iterable[Document], found: Iterable[Document]) -> Counter[str]:
    """What became of the labelled pronouns that the model found as arguments, each counted once."""
    outcomes: Counter[str] = Counter()
    for labelled, predicted in zip(gold, found, strict=True):
        ours = arguments_by_span(predicted)
        for span, pronoun in arguments_by_span(labelled).items():
            if pronoun.refers_to and span in ours:
                referent = ours[span].refers_to
                outcomes[
                    "empty" if not referent else "right" if same_name(referent, pronoun.refers_to) else "wrong"
                ] += 1
    return outcomes


def microseconds_a_word(model: Model, texts: list[str]) -> float:
    """The CPU time of linking alone, with a model that has linked nothing yet."""
    findings = model.find(texts, model.manifest.threshold)
    started = time.process_time()
    for text, found in zip(texts, findings, strict=True):
        if found.nuggets:
            model.link([text], [found])
    return 1e6 * (time.process_time() - started) / sum(map(segmentation.word_count, texts))


def main() -> None:
    arguments = data_parser(__doc__).parse_args()
    print_hardware()
    for corpus, language in CORPORA.items():
        detector = eventnugget.load(arguments.model)
        if language not in detector.models.members:
            continue
        dev = arguments.data / "corpora" / corpus / "dev.jsonl"
        gold = list(eventnugget.read(dev))
        cost = microseconds_a_word(detector.models.members[language].open(), [document.text for document in gold])
        found = list(detector.pipe(gold, language=language))
        with tempfile.TemporaryDirectory() as scratch:
            eventnugget.write(found, path := Path(scratch, "found.jsonl"))
            print(f"{corpus} dev ", end="", flush=True)
            # The script scores links under the name of ECB+, whichever corpus they are from.
            subprocess.run([sys.executable, arguments.data / "crosswalk.py", "ecbplus", dev, path], check=True)
        if outcomes := pronoun_outcomes(gold, found):
            shares = (f"{100 * outcomes[name] / outcomes.total():.1f}% {name}" for name in ("right", "wrong", "empty"))
            print(f"{corpus} dev referents of the {outcomes.total()} pronouns found:", ", ".join(shares))
        print(f"{corpus} dev CPU time of linking: {cost:.1f} microseconds a word")


if __name__ == "__main__":
    main()
