"""The commonest words of English and Spanish, as `recipes/word_lists.py` counted them."""

from functools import cache
from pathlib import Path


@cache
def word_ranks(language: str) -> dict[str, int]:
    """Each word in lower case, with its rank: 1 for the commonest. Hyphenated compounds count as words."""
    words = (Path(__file__).parent / "word_lists" / f"{language}.txt").read_text("utf-8").split()
    return dict(zip(words, range(1, len(words) + 1), strict=True))
