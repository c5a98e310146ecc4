"""The trained linker, which needs NumPy only."""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eventnugget.detectors.manifest import Files
from eventnugget.detectors.transformer.embeddings import Embeddings
from eventnugget.detectors.transformer.linking.blocks import Block, States, batches, blocks
from eventnugget.detectors.transformer.linking.clustering import ScoredPairs, clusters
from eventnugget.detectors.transformer.linking.coreference import Coreference
from eventnugget.detectors.transformer.linking.layers import Layers
from eventnugget.detectors.transformer.linking.pronouns import Pronouns
from eventnugget.detectors.transformer.linking.words import Floats, Lexicon, numbering
from eventnugget.document import Argument, Nugget

WEIGHTS_FILE = "linker.npz"


class Linker:
    """Gives nuggets their `event`, and pronouns their referent. One instance may be used from many threads."""

    def __init__(self, settings: Mapping[str, Any], files: Files, embeddings: Embeddings) -> None:
        """Open what `train_linker` returned."""
        with np.load(io.BytesIO(files[WEIGHTS_FILE]), allow_pickle=False) as stored:
            tensors = {name: stored[name].astype(np.float32) for name in stored}
        self._lexicon, roles = Lexicon(embeddings, **_part(tensors, "lexicon")), numbering(settings["roles"])
        self._pronoun_layers = Layers(_part(tensors, "pronouns"))
        self._coreference_layers = Layers(_part(tensors, "coreference"))
        self._pronouns, self._coreference = None, None
        if own := settings.get("pronouns"):
            self._pronouns = Pronouns(frozenset(own["words"]), roles, own["longest"])
        if own := settings.get("coreference"):
            self._coreference = Coreference(numbering(own["types"]), roles, _part(tensors, "head"))
        self._try_out(embeddings.width)

    def _try_out(self, width: int) -> None:
        """Use every weight once, so that settings which do not fit are refused now and not in the middle of a job."""
        pronoun = Argument("", 2, 3, min(self._pronouns.words) if self._pronouns else "")
        nuggets = [Nugget(0, 1, "a", ""), Nugget(4, 5, "c", "", arguments=(pronoun,))]
        try:
            self.link([("a b c", nuggets, np.zeros((2, width), np.float16))])
        except (IndexError, TypeError) as error:
            raise ValueError(f"its linker's settings are damaged: {error}") from error

    def link(self, documents: Sequence[tuple[str, list[Nugget], States]]) -> list[list[Nugget]]:
        """Link the nuggets of each text. They come in its order, with the encoder's state for each."""
        linked = [list(nuggets) for _, nuggets, _ in documents]
        all_blocks = (
            block
            for (text, _, states), nuggets in zip(documents, linked, strict=True)
            for block in self._with_referents(text, nuggets, states)
        )
        scored = (each for batch in batches(all_blocks) for each in self._scored(batch))
        return [self._with_events(nuggets, clusters(len(nuggets), _up_to(len(nuggets), scored))) for nuggets in linked]

    def _with_referents(self, text: str, nuggets: list[Nugget], states: States) -> Iterator[Block]:
        """Give each block once its referents are in `nuggets`, because coreference compares them."""
        for block in blocks(self._lexicon, text, nuggets, states):
            if self._pronouns:
                nuggets[block.own] = self._pronouns.with_referents(self._pronoun_layers, block)
            yield block

    def _scored(self, batch: list[Block]) -> Iterator[tuple[Block, ScoredPairs]]:
        if not self._coreference:
            return ((block, []) for block in batch)
        scored = self._coreference.scored_pairs(self._coreference_layers, [block for block in batch if block.pairs])
        return ((block, next(scored) if block.pairs else []) for block in batch)

    def _with_events(self, nuggets: list[Nugget], firsts: list[int]) -> list[Nugget]:
        if not self._coreference:
            return nuggets
        numbers = numbering(dict.fromkeys(firsts))
        return [replace(nugget, event=f"e{numbers[first]}") for nugget, first in zip(nuggets, firsts, strict=True)]


def _up_to(count: int, scored: Iterator[tuple[Block, ScoredPairs]]) -> Iterator[ScoredPairs]:
    """Take the scores of the next document, which has this many nuggets."""
    done = 0
    while done < count:
        block, pairs = next(scored)
        done = block.own.stop
        yield pairs


def _part(tensors: Mapping[str, Floats], part: str) -> dict[str, Floats]:
    return {name.partition(".")[2]: tensor for name, tensor in tensors.items() if name.startswith(f"{part}.")}
