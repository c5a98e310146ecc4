"""Teaching a model new types, or correcting it, from a few examples."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self, cast

from eventnugget.detectors.manifest import check_replaceable
from eventnugget.detectors.model_set import Member, ModelSet, write_models
from eventnugget.detectors.stack import Layer, layer_folder, layers_of, stacked
from eventnugget.detectors.transformer.design import TYPE_SPACE_FILE
from eventnugget.display.glossary import TAUGHT, Note
from eventnugget.document import Document, labelled
from eventnugget.errors import InputError
from eventnugget.pipeline.detector import Detector, load
from eventnugget.system import atomic

if TYPE_CHECKING:
    from eventnugget.detectors.transformer.model import TransformerModel
    from eventnugget.detectors.transformer.teaching.teacher import Trial


def teach(
    examples: Iterable[Document],
    output: str | os.PathLike[str],
    *,
    base: str | os.PathLike[str] | Detector | None = None,
    only: bool = False,
) -> Detector:
    """Write a model that also finds the types of these examples, and return it.

    Only the nuggets count as labelled, and a nugget of the type "none" is a counter-example. `base` is the model to
    add to, by default the bundled ones. With `only`, the result lacks the built-in types that no example names.
    How well each type was learnt is in `manifest.training["taught"]`.
    """
    from eventnugget.detectors.transformer.teaching.clues import all_clues, read_clues
    from eventnugget.detectors.transformer.teaching.teacher import left_out, taught_model
    from eventnugget.workflows.syllabus import Syllabus

    folder, whole = Path(output), base.models if isinstance(base, Detector) else ModelSet.read(base)
    check_replaceable(folder)
    bases = {language: _Base.of(member) for language, member in whole.members.items()}
    main = bases[whole.main.manifest.language]
    trained = main.model.scheme.types
    syllabus = Syllabus(
        ModelSet([each.teachable for each in bases.values()]),
        main.model.taught.learnt.names if main.model.taught else trained,
        len(trained),
        closed=[name for manifest, _ in main.newer_layers for name in manifest.types],
    )
    for document in labelled(examples):
        syllabus.add(document)
    clues, names = syllabus.clues(), syllabus.names
    kept = syllabus.named.union(names[len(trained) :], () if only else main.model.manifest.types)
    if not kept or not (syllabus.named or any(clues.values())):
        raise InputError("there is no type to teach; name one in a row below the header type,example")

    tables = {language: read_clues(each.model, clues[language]) for language, each in bases.items()}
    models, shown = [], [name for name in names if name in kept]
    trials: list[Trial] = []
    for language, (teachable, model, newer_layers) in bases.items():
        table = all_clues(model, tables[language], [other for code, other in tables.items() if code != language])
        layer = taught_model(model, teachable.read_files(), table, names, shown)
        models.append(stacked([*newer_layers, layer]))
        trials += left_out(model, table, names)

    earlier = whole.manifest.training.get(TAUGHT, {})
    notes = {name: earlier.get(name, {}) | syllabus.notes.get(name, {}) for name in names[len(trained) :]}
    record = {TAUGHT: {name: note | _results(name, trials) for name, note in notes.items()}}
    with atomic.replacing(folder) as draft:
        write_models(draft, [(replace(each, training=each.training | record), files) for each, files in models])
    return load(folder)


class _Base(NamedTuple):
    """One language's model. If that was trained from another, it is the other that can be taught."""

    teachable: Member
    model: "TransformerModel"
    newer_layers: list[Layer]

    @classmethod
    def of(cls, member: Member) -> Self:
        *newer, (manifest, _) = layers_of(member.manifest, member.read_files())
        if TYPE_SPACE_FILE not in manifest.files:
            raise InputError(
                f"{member.folder}: this model has not learnt what events of any type look like, so it cannot be "
                "taught; teach a bundled model, or one that `train` made from a bundled model without --only"
            )
        teachable = Member(member.folder / layer_folder(len(newer)), manifest) if newer else member
        return cls(teachable, cast("TransformerModel", teachable.open()), newer)


def _results(name: str, trials: list["Trial"]) -> Note:
    """Count what became of one type's examples when each was left out."""
    given = [trial.given for trial in trials if trial.type == name]
    others = Counter(other for names in given for other in names if other != name)
    return Note(examples=len(given), found=sum(name in names for names in given), confused=dict(others.most_common()))
