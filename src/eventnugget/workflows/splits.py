"""Making a training and a dev set, and checking them before any time is spent on training."""

import logging
import random
from collections import Counter
from dataclasses import replace

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats.report import Report
from eventnugget.workflows.check import CorpusSummary

log = logging.getLogger(__name__)

_HELD_OUT_SHARE = 0.1


def hold_out(documents: list[Document], seed: int) -> tuple[list[Document], list[Document]]:
    with_events = [number for number, document in enumerate(documents) if document.nuggets]
    without = [number for number, document in enumerate(documents) if not document.nuggets]
    if len(with_events) < 2:
        raise InputError("fewer than two documents have nuggets, so none can be held out; label more")
    rng = random.Random(seed)
    types = [{nugget.type for nugget in document.nuggets or ()} for document in documents]
    left = Counter(name for names in types for name in names)
    held: set[int] = set()
    for number in rng.sample(with_events, len(with_events)):
        # The last document with a type stays, or the model would lose that type.
        if len(held) < max(1, round(_HELD_OUT_SHARE * len(with_events))) and all(left[n] > 1 for n in types[number]):
            held.add(number)
            left.subtract(types[number])
    if not held:
        raise InputError("each document has a type that no other has, so none can be held out; label more")
    held.update(rng.sample(without, round(_HELD_OUT_SHARE * len(without))))
    log.info("No dev set was given: holding out %d of %d documents", len(held), len(documents))
    dev = [replace(documents[number], id=str(number)) for number in sorted(held)]
    return [document for number, document in enumerate(documents) if number not in held], dev


def check_split(training_set: list[Document], dev_set: list[Document]) -> None:
    for name, documents in (("training", training_set), ("dev", dev_set)):
        if not any(document.nuggets for document in documents):
            raise InputError(f"the {name} documents have no nuggets; give documents with labelled events")
    summary = CorpusSummary("train", training_set, Report())
    counts, overlap = summary.to_json(), CorpusSummary("dev", dev_set, Report()).against(summary)
    if all(nugget.type in overlap["unseen_types"] for document in dev_set for nugget in document.nuggets or ()):
        raise InputError("the dev documents have none of the training types; give a dev set with the same labels")
    log.info("Training data: %(documents)d documents, %(words)d words, %(nuggets)d nuggets", counts)
    for warning in counts["warnings"]:
        log.warning("%s", warning)
    if overlap["unseen_types"]:
        log.warning("Types that only dev has, and that the model cannot learn: %s", ", ".join(overlap["unseen_types"]))
    if shared := len(overlap["shared_documents"]):
        log.warning("%d dev documents are also in the training set, so dev scores will read too high", shared)
