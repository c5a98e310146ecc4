"""Count the words of the training and unlabelled corpora, and write the commonest of each language in order.

The package uses these lists to mend words that a line break has split. Copy them to src/eventnugget/text/word_lists.
"""

import argparse
from collections import Counter
from pathlib import Path

import regex

import eventnugget

SOURCES = {
    "en": ["tac-open/train.jsonl", "open-events/train.jsonl", "unlabelled/*.jsonl"],
    "es": ["tac-open-es/train.jsonl", "unlabelled-es/*.jsonl"],
}
LEAST_DOCUMENTS = 3
WORD = regex.compile(r"\p{Latin}+(?:-\p{Latin}+)*")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds corpora/")
    parser.add_argument("output", type=Path, help="the folder for the lists")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    for language, patterns in SOURCES.items():
        files = sorted(file for pattern in patterns for file in (arguments.data / "corpora").glob(pattern))
        texts = {document.text for file in files for document in eventnugget.read(file)}
        counts = Counter(word for text in texts for word in set(WORD.findall(text.lower())))
        words = sorted((-count, word) for word, count in counts.items() if count >= LEAST_DOCUMENTS)
        (arguments.output / f"{language}.txt").write_text("".join(f"{word}\n" for _, word in words), "utf-8")
        print(f"{language}: {len(words):,} words from {len(texts):,} documents")


if __name__ == "__main__":
    main()
