"""Count the words of the training and unlabelled corpora, and list the commonest of each language in order.

The lists in src/eventnugget/text/word_lists come from this. They mend broken words and tell languages apart.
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
LEAST_DOCUMENTS, MOST_WORDS = 2, 35_000
WORD = regex.compile(r"\p{Latin}+(?:-\p{Latin}+)*")


def commonest(texts: set[str]) -> list[str]:
    """Rank words by how many documents hold them. One that is seldom in lower case is a name, and gets a capital."""
    documents: Counter[str] = Counter()
    in_lower_case: Counter[str] = Counter()
    for text in texts:
        words = set(WORD.findall(text))
        documents.update({word.lower() for word in words})
        in_lower_case.update(filter(str.islower, words))
    ranked = sorted((-count, word) for word, count in documents.items() if count >= LEAST_DOCUMENTS)[:MOST_WORDS]
    return [word if in_lower_case[word] >= 0.15 * documents[word] else word.capitalize() for _, word in ranked]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds corpora/")
    parser.add_argument("output", type=Path, help="the folder for the lists")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    for language, patterns in SOURCES.items():
        files = [file for pattern in patterns for file in (arguments.data / "corpora").glob(pattern)]
        texts = {document.text for file in files for document in eventnugget.read(file)}
        words = commonest(texts)
        (arguments.output / f"{language}.txt").write_text("".join(f"{word}\n" for word in words), "utf-8")
        print(f"{language}: {len(words):,} words from {len(texts):,} documents")


if __name__ == "__main__":
    main()
