"""A teacher's labels for distillation. They are computed once, and kept with the unfinished model."""

import hashlib
import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from eventnugget.detectors.model import TrainingJob
from eventnugget.detectors.transformer.model import TransformerModel
from eventnugget.detectors.transformer.triggers import Predictions, TriggerScheme
from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.system import atomic
from eventnugget.system.cores import available_cores
from eventnugget.system.progress import tracked
from eventnugget.system.unfinished import SCRATCH
from eventnugget.text.segmentation import passages


def teachers_predictions(
    job: TrainingJob, documents: Iterable[Document], scheme: TriggerScheme
) -> dict[str, Predictions]:
    """For each passage of these cleaned documents. Without a teacher, there are none."""
    if (teacher := job.teacher) is None:
        return {}
    if not isinstance(teacher, TransformerModel) or teacher.scheme.column_names() != scheme.column_names():
        raise InputError("the teacher has other labels than the corpus; train it on the same documents")
    texts = sorted({document.text[start:end] for document in documents for start, end in passages(document.text)})
    identity = hashlib.sha256(json.dumps([teacher.manifest.files, texts]).encode()).hexdigest()[:32]
    path = job.state / f"teacher-{identity}.npz"
    if not path.exists():
        pool = ThreadPoolExecutor(available_cores())
        try:
            made = list(tracked(pool.map(teacher.predict, texts), "Asking the teacher", len(texts), show=job.progress))
        finally:
            pool.shutdown(cancel_futures=True)
        columns = list(zip(*made, strict=True))
        ends = np.cumsum([list(map(len, column)) for column in columns], axis=1)
        with atomic.replacing(path, job.state / SCRATCH) as draft, draft.open("wb") as file:
            np.savez(file, *map(np.concatenate, columns), ends=ends)
    with np.load(path, allow_pickle=False) as stored:
        fields = [np.split(stored[f"arr_{number}"], ends[:-1]) for number, ends in enumerate(stored["ends"])]
    return dict(zip(texts, map(Predictions, *fields), strict=True))
