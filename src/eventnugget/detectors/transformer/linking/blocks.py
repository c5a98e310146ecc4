"""A document is linked a block at a time, so that time grows in step with its length and memory does not grow."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from eventnugget.detectors.transformer.linking.words import Integers, Lexicon, Words
from eventnugget.document import Nugget, Span

States = NDArray[np.float16]

# A mention is compared with this many earlier ones, within this many characters. Chains of mentions reach further.
_ANTECEDENTS = 12
_REACH = 4000
_MOST_PAIRS = 512
_LONGEST = 12_000
# The characters that are read before a block's first trigger and after its last.
_BEFORE, _AFTER = 700, 300


@dataclass
class Block:
    """A run of nuggets, each paired with the earlier mentions that it could corefer with."""

    lexicon: Lexicon
    text: str
    nuggets: Sequence[Nugget]
    """All of the document's."""
    states: States | None
    """The encoder's state for each of them, if the head for pairs is to be asked."""
    own: slice
    pairs: list[tuple[int, int]]
    """The numbers of an earlier and a later nugget, in the order of the later."""

    @cached_property
    def mentions(self) -> tuple[Integers, Integers]:
        """The numbers of the nuggets that are in some pair, and the pairs as places in that list."""
        numbers = np.array(sorted({number for pair in self.pairs for number in pair}))
        return numbers, numbers.searchsorted(self.pairs)

    @cached_property
    def span(self) -> Span:
        """The stretch of text around the nuggets."""
        first = min([self.own.start, *(earlier for earlier, _ in self.pairs)])
        start, end = self.nuggets[first].start - _BEFORE, self.nuggets[self.own.stop - 1].start + _AFTER
        return max(start, 0), min(end, len(self.text))

    @cached_property
    def words(self) -> Words:
        """Most headlines have no pair and no pronoun, and so are never read."""
        return Words.of(self.lexicon, self.text, *self.span)


def blocks(lexicon: Lexicon, text: str, nuggets: Sequence[Nugget], states: States | None = None) -> Iterator[Block]:
    """Cut a document's nuggets, which come in the text's order, into blocks."""
    recent: defaultdict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_ANTECEDENTS))
    first = 0
    pairs: list[tuple[int, int]] = []
    for later, nugget in enumerate(nuggets):
        if len(pairs) >= _MOST_PAIRS or nugget.start - nuggets[first].start > _LONGEST:
            yield Block(lexicon, text, nuggets, states, slice(first, later), pairs)
            first, pairs = later, []
        pairs += [(n, later) for n in recent[nugget.type] if nugget.start - nuggets[n].start <= _REACH]
        recent[nugget.type].append(later)
    if nuggets:
        yield Block(lexicon, text, nuggets, states, slice(first, len(nuggets)), pairs)


def batches(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    """Gather small blocks, such as those of short documents, until they are together about as large as a full one."""
    batch, pairs, characters = [], 0, 0
    for block in blocks:
        batch.append(block)
        pairs, characters = pairs + len(block.pairs), characters + block.span[1] - block.span[0]
        if pairs >= _MOST_PAIRS or characters >= _LONGEST:
            yield batch
            batch, pairs, characters = [], 0, 0
    if batch:
        yield batch
