"""The cleaned text that a model reads, with the map back to the raw offsets.

Cleaning is a series of steps. Each lists its edits to what the step before it left, and the view keeps their
alignments. No step changes clean text, which is then its own view.
"""

import html
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from html.entities import html5

import regex

from eventnugget.document import Document, Span
from eventnugget.text.edits import Alignment, Edit, apply_edits
from eventnugget.text.hyphens import broken_words
from eventnugget.text.markup import hidden_markup

# A name needs its semicolon, or the "&copy=1" of an address would be read as one. The repeat is for text that was
# escaped more than once.
_ENTITY = regex.compile(
    r"&(?P<escapes>amp;|\#0?38;){0,3}"
    r"(?P<name>\#[0-9]{1,7}+(?![0-9]);?|\#x[0-9a-f]{1,6};|[a-z][a-z0-9]{1,30};|(?:amp|nbsp|quot)(?![\w=]))",
    regex.IGNORECASE,
)
_ALPHABETIC = r"[\p{Latin}\p{Greek}\p{Cyrillic}]"
_INVISIBLE = r"[\xad\u034f\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
# Joiners stay in other scripts and in emoji, where they have a meaning.
_ODD_CHARACTERS = regex.compile(
    rf"""
      (?P<unseen>
          \xad(?<={_ALPHABETIC}.)\s++(?={_ALPHABETIC})
        | {_INVISIBLE}(?<=[\p{{Han}}\-{_ALPHABETIC[1:-1]}].){_INVISIBLE}*+
        | \xad
      )
    | (?P<hyphen>[\u2010\u2011])
    | [\u0132\u0133\u017f\ufb00-\ufb06\U0001d400-\U0001d7ff]  # ligatures, the long s, and "bold" or "italic" letters
    | [A-Za-z][\u0300-\u036f]{{1,2}}  # an accent that is stored apart from its letter
    """,
    regex.VERBOSE,
)
# Each of those matches holds one of these, and `re` finds them ten times as fast.
_MAY_BE_ODD = re.compile(
    "[\xad\u0132\u0133\u017f\u0300-\u036f\u200b-\u2011\u202a-\u202e\u2060-\u2069\ufb00-\ufeff\U0001d400-\U0001d7ff]"
)
_FULL_WIDTH = re.compile(r"[\uff10-\uff19\uff21-\uff3a\uff41-\uff5a]+")

_HOST = r"(?:[A-Za-z0-9-]{1,63}+\.){1,8}"
# Chinese goes on after an address with no space. A sentence's own punctuation is left at the end.
_IN_PATH = r"[\p{Latin}\p{Greek}\p{Cyrillic}0-9/\#$%&*+=@^_|~-]"
_PATH = rf"(?:[!'(),.:;?\[\]]{{0,5}}+{_IN_PATH}++)*+"
_ADDRESS = regex.compile(
    rf"""
      (?i:(?:https?|s?ftps?|file)://|(?<![a-z])www\.|mailto:){_PATH}
    | (?<![\p{{Latin}}0-9_+-])(?:
          [\p{{Latin}}0-9_+-][\p{{Latin}}0-9_.+'-]{{0,63}}+@{_HOST}[A-Za-z]{{2,24}}
        | {_HOST}(?:(?i:com|org|net|gov|edu|info|news)|[a-z]{{2}})(?::[0-9]{{2,5}})?(?:/|\?(?=\w{{1,30}}=)){_PATH}
        # Any other ending could be a sentence's first word, as in "left.then/now", so the path must look like one.
        | {_HOST}[a-z]{{3,24}}+/(?=[a-z0-9]{{1,40}}+[-/_][a-z0-9]){_PATH}
        # With no path, a capital shows a company's name, such as Amazon.com.
        | (?:[a-z0-9-]{{1,63}}+\.){{1,8}}(?:com|org|net|gov|edu|info|co\.uk)(?:\.[a-z]{{2}})?(?![\p{{Latin}}0-9])
      )
    """,
    regex.VERBOSE,
)
_MAY_HOLD_ADDRESS = re.compile(r"\.[A-Za-z0-9]{2}|://")


@dataclass(frozen=True, slots=True)
class View:
    """A document's cleaned text, with the way to and from the offsets of its raw text."""

    text: str
    """What a model reads."""
    shown: str
    """What people are shown. It has the offsets of `text`, but keeps addresses and full-width letters."""
    alignments: tuple[Alignment, ...] = ()

    def to_raw(self, span: Span) -> Span:
        """Find the stretch of the raw text that a stretch of the view was made from."""
        for alignment in reversed(self.alignments):
            span = alignment.back(span)
        return span

    def from_raw(self, span: Span) -> Span:
        """Find what a stretch of the raw text became in the view. It is empty or blank if that was hidden."""
        for alignment in self.alignments:
            span = alignment.forward(span)
        return span


def view_of(document: Document, *, placeholders: bool = False) -> View:
    """Clean a document's text. With `placeholders`, an image or a link leaves a word behind."""
    steps: list[Callable[[str], Iterator[Edit]]] = [_entities, _odd_characters, broken_words]
    if document.markup:
        steps.insert(0, partial(hidden_markup, markup=document.markup, placeholders=placeholders))
    shown, alignments = document.text, []
    for step in steps:
        shown, alignment = apply_edits(shown, step(shown))
        if alignment:
            alignments.append(alignment)
    return View(_for_model(shown), shown, tuple(alignments))


def cleaned(document: Document, *, placeholders: bool = False) -> Document:
    """Give the document as a model reads it: the view is its text, and its nuggets point into that."""
    view = view_of(document, placeholders=placeholders)
    nuggets = document.nuggets and tuple(nugget.moved(view.text, view.from_raw) for nugget in document.nuggets)
    return replace(document, text=view.text, nuggets=nuggets, markup=None)


def _entities(text: str) -> Iterator[Edit]:
    for match in _ENTITY.finditer(text, concurrent=False) if "&" in text else ():
        name = match["name"]
        if name.startswith("#"):
            yield *match.span(), html.unescape(f"&{name}")
        elif character := html5.get(name) or (len(name) > 3 and html5.get(name.lower())):
            yield *match.span(), character
        elif match["escapes"]:  # as in "AT&amp;T;"
            yield match.start(), match.start("name"), "&"


def _odd_characters(text: str) -> Iterator[Edit]:
    if text.isascii() or not _MAY_BE_ODD.search(text):
        return
    for match in _ODD_CHARACTERS.finditer(text, concurrent=False):
        plain = "" if match["unseen"] else "-" if match["hyphen"] else unicodedata.normalize("NFKC", match[0])
        if plain != match[0]:
            yield *match.span(), plain


def _for_model(text: str) -> str:
    """Make full-width letters plain, and blank addresses, whose words report no event. The length stays."""
    if not text.isascii():
        text = _FULL_WIDTH.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return _ADDRESS.sub(lambda match: " " * len(match[0]), text) if _MAY_HOLD_ADDRESS.search(text) else text
