"""The trained linker, which needs NumPy only."""

import io
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eventnugget.detectors.manifest import Files
from eventnugget.detectors.transformer.embeddings import Embeddings
from eventnugget.detectors.transformer.linking.coreference import Coreference, clusters
from eventnugget.detectors.transformer.linking.layers import Layers
from eventnugget.detectors.transformer.linking.pronouns import Pronouns
from eventnugget.detectors.transformer.linking.words import Floats, Lexicon, numbering
from eventnugget.document import Argument, Nugget, Referent

WEIGHTS_FILE = "linker.npz"


class Linker:
    """Gives nuggets their `event`, and pronouns their referent. One instance may be used from many threads."""

    def __init__(self, settings: Mapping[str, Any], files: Files, embeddings: Embeddings) -> None:
        """Open what `train_linker` returned. With empty settings, it links nothing."""
        self._settings = settings
        self._pronoun_words = frozenset(settings["pronouns"]["words"] if "pronouns" in settings else ())
        if not settings:
            return
        with np.load(io.BytesIO(files[WEIGHTS_FILE]), allow_pickle=False) as stored:
            tensors = {name: stored[name].astype(np.float32) for name in stored}
        if {name: list(tensor.shape) for name, tensor in tensors.items()} != settings["shapes"]:
            raise ValueError("its linker's weights do not have the shapes that the manifest gives")
        lexicon, roles = Lexicon(embeddings, **_part(tensors, "lexicon")), numbering(settings["roles"])
        if "pronouns" in settings:
            self._pronouns = Pronouns(lexicon, roles, settings["pronouns"]["longest"])
            self._pronoun_layers = Layers(_part(tensors, "pronouns"))
        if "coreference" in settings:
            self._coreference = Coreference(lexicon, numbering(settings["coreference"]["types"]), roles)
            self._coreference_layers = Layers(_part(tensors, "coreference"))
        self._try_out(tensors)

    def _try_out(self, tensors: Mapping[str, Floats]) -> None:
        """Use every weight once, so that settings which do not fit are refused now and not in the middle of a job."""
        pronoun = Argument("", 2, 3, min(self._pronoun_words, default=""))
        nuggets = [Nugget(0, 1, "a", ""), Nugget(4, 5, "c", "", arguments=(pronoun,))]
        width = len(tensors.get("coreference.state.mean", ()))
        try:
            self.link("a b c", nuggets, np.zeros((2, width), np.float16))
        except (IndexError, TypeError) as error:
            raise ValueError(f"its linker's settings are damaged: {error}") from error

    def link(self, text: str, nuggets: list[Nugget], vectors: NDArray[np.float16]) -> list[Nugget]:
        """The same nuggets, linked. They come in the text's order, and `vectors` has the encoder's state for each."""
        nuggets = self._with_referents(text, nuggets)
        if "coreference" not in self._settings:
            return nuggets
        pairs = self._coreference.scored_pairs(self._coreference_layers, text, nuggets, vectors)
        firsts = clusters(len(nuggets), pairs, self._settings["coreference"]["threshold"])
        numbers = numbering(dict.fromkeys(firsts))
        return [replace(nugget, event=f"e{numbers[first]}") for nugget, first in zip(nuggets, firsts, strict=True)]

    def _with_referents(self, text: str, nuggets: list[Nugget]) -> list[Nugget]:
        pronouns: dict[int, Argument] = {}
        for nugget in nuggets:
            for argument in nugget.arguments or ():
                if argument.text.lower() in self._pronoun_words:
                    pronouns.setdefault(argument.start, argument)
        referents = {start: self._referent(text, nuggets, pronoun) for start, pronoun in pronouns.items()}

        def resolved(argument: Argument) -> Argument:
            is_pronoun = argument.text.lower() in self._pronoun_words
            return replace(argument, refers_to=referents[argument.start]) if is_pronoun else argument

        return [
            replace(nugget, arguments=tuple(map(resolved, nugget.arguments)))
            if referents and nugget.arguments and any(argument.start in referents for argument in nugget.arguments)
            else nugget
            for nugget in nuggets
        ]

    def _referent(self, text: str, nuggets: list[Nugget], pronoun: Argument) -> Referent | None:
        search = self._pronouns.search(text, nuggets, pronoun)
        if search is None:
            return None
        referent, probability = self._pronouns.resolve(self._pronoun_layers, text, search)
        return referent if probability >= self._settings["pronouns"]["threshold"] else None


def _part(tensors: Mapping[str, Floats], part: str) -> dict[str, Floats]:
    return {name.partition(".")[2]: tensor for name, tensor in tensors.items() if name.startswith(f"{part}.")}
