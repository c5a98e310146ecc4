"""A model's coreference links on the dev sets of tac-open and ECB+, and its pronoun referents on tac-open's."""

import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from common import data_parser, print_hardware

import eventnugget
from eventnugget.document import Argument, Document, Referent


def same_name(found: Referent, labelled: Referent) -> bool:
    """Whether one phrase is the other, or its beginning or end: "Chirac" is a mention of "Jacques Chirac"."""
    short, long = sorted((found.text.lower().split(), labelled.text.lower().split()), key=len)
    return short in (long[: len(short)], long[-len(short) :])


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


def main() -> None:
    arguments = data_parser(__doc__).parse_args()
    print_hardware()
    detector = eventnugget.load(arguments.model)
    for corpus in ("tac-open", "ecbplus"):
        dev = arguments.data / "corpora" / corpus / "dev.jsonl"
        gold = list(eventnugget.read(dev))
        found = list(detector.pipe(gold))
        with tempfile.TemporaryDirectory() as scratch:
            eventnugget.write(found, path := Path(scratch, "found.jsonl"))
            print(f"{corpus} dev ", end="", flush=True)
            # The script scores links under the name of ECB+, whichever corpus they are from.
            subprocess.run([sys.executable, arguments.data / "crosswalk.py", "ecbplus", dev, path], check=True)
        if outcomes := pronoun_outcomes(gold, found):
            shares = (f"{100 * outcomes[name] / outcomes.total():.1f}% {name}" for name in ("right", "wrong", "empty"))
            print(f"{corpus} dev referents of the {outcomes.total()} pronouns found:", ", ".join(shares))


if __name__ == "__main__":
    main()
