"""A model that was trained from another, together with that other, which keeps all that it knew.

Fine-tuning on a user's documents alone makes a network forget whatever those do not show. So the base stays as it
is, in a subfolder of its own, and both read each passage. A type is reported by the newest layer that has it.
"""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from eventnugget.detectors.manifest import MANIFEST_FILE, Files, Manifest, all_labels
from eventnugget.detectors.model import Findings, Model
from eventnugget.document import Nugget

STACK = "stack"
"""The architecture of such a folder."""

Layer = tuple[Manifest, Files]

_HEADER = struct.Struct("<BI")
"""Before each nugget's evidence stand the number of the layer that it is for, and its length."""


def stacked(layers: Sequence[Layer]) -> Layer:
    """Join models, the newest first. One that knows nothing that those before it lack is left out."""
    kept = [layers[0]]
    for manifest, files in layers[1:]:
        if not _knowledge(manifest) <= set().union(*(_knowledge(newer) for newer, _ in kept)):
            kept.append((manifest, files))
    if len(kept) == 1:
        return kept[0]
    manifests = [manifest for manifest, _ in kept]
    joined = replace(
        manifests[0],
        architecture=STACK,
        threshold=round(fmean(manifest.threshold for manifest in manifests), 2),
        settings={"layers": len(kept)},
        **all_labels(manifests),
    )
    sealed = (manifest.sealed_with(files) for manifest, files in kept)
    return joined, {
        layer_folder(n) + name: content for n, files in enumerate(sealed) for name, content in files.items()
    }


def layers_of(manifest: Manifest, files: Files) -> list[Layer]:
    """Take a stack apart. Any other model is its own only layer."""
    if manifest.architecture != STACK:
        return [(manifest, files)]
    folders = [layer_folder(number) for number in range(manifest.settings["layers"])]
    manifests = [Manifest.from_json(files[folder + MANIFEST_FILE]) for folder in folders]
    return [
        (own, {name: files[folder + name] for name in own.files})
        for folder, own in zip(folders, manifests, strict=True)
    ]


def layer_folder(number: int) -> str:
    return f"layer{number}/"


def _knowledge(manifest: Manifest) -> set[tuple[str, str]]:
    abilities = {"trigger": True, "realis": manifest.realis, "links": manifest.settings.get("linker")}
    known = {(name, ability) for name in manifest.types for ability, has in abilities.items() if has}
    return known | {(name, "arguments") for name in manifest.roles}


class Stack(Model):
    def __init__(self, manifest: Manifest, layers: Sequence[Model]) -> None:
        super().__init__(manifest)
        self.layers = layers
        self._owners = {name: n for n, layer in reversed(list(enumerate(layers))) for name in layer.manifest.types}

    def find(self, passages: Sequence[str], threshold: float, *, triggers_only: bool = False) -> list[Findings]:
        by_layer = (layer.find(passages, threshold, triggers_only=triggers_only) for layer in self.layers)
        return [self._merged(findings) for findings in zip(*by_layer, strict=True)]

    def _merged(self, by_layer: Sequence[Findings]) -> Findings:
        """Where a newer layer gives no realis, arguments or links, it takes those of an older one's same nugget."""
        merged: list[tuple[Nugget, int, bytes]] = []
        at_offset: dict[tuple[str, int], int] = {}
        for number, (nuggets, evidence) in enumerate(by_layer):
            size = len(evidence) // max(1, len(nuggets))
            for n, nugget in enumerate(nuggets):
                places = [(nugget.type, offset) for offset in range(nugget.start, nugget.end)]
                own = number, evidence[n * size : (n + 1) * size]
                if self._owners[nugget.type] == number:
                    at_offset |= dict.fromkeys(places, len(merged))
                    merged.append((nugget, *own))
                    continue
                for match in {at_offset[place] for place in places if place in at_offset}:
                    newer, linking_layer, record = merged[match]
                    merged[match] = (_completed(newer, nugget), *((linking_layer, record) if record else own))
        merged.sort(key=lambda each: (each[0].start, each[0].end))
        records = (_HEADER.pack(number, len(evidence)) + evidence for _, number, evidence in merged)
        return Findings([nugget for nugget, _, _ in merged], b"".join(records))

    def link(self, texts: Sequence[str], findings: Sequence[Findings]) -> list[list[Nugget]]:
        return [self._linked(text, *found) for text, found in zip(texts, findings, strict=True)]

    def _linked(self, text: str, nuggets: list[Nugget], evidence: bytes) -> list[Nugget]:
        records, linked = list(_records(evidence)), list(nuggets)
        for number, layer in enumerate(self.layers):
            if own := [n for n, (layer_number, record) in enumerate(records) if layer_number == number and record]:
                found = Findings([nuggets[n] for n in own], b"".join(records[n][1] for n in own))
                (results,) = layer.link([text], [found])
                for n, nugget in zip(own, results, strict=True):
                    linked[n] = replace(nugget, event=nugget.event and f"{number}{nugget.event}")
        events = dict.fromkeys(nugget.event for nugget in linked if nugget.event)
        names: dict[str | None, str] = {event: f"e{n}" for n, event in enumerate(events, 1)}
        return [replace(nugget, event=names.get(nugget.event)) for nugget in linked]


def _completed(newer: Nugget, older: Nugget) -> Nugget:
    if newer.realis is None:
        newer = replace(newer, realis=older.realis, realis_score=older.realis_score)
    return replace(newer, arguments=older.arguments) if newer.arguments is None else newer


def _records(evidence: bytes) -> Iterator[tuple[int, bytes]]:
    start = 0
    while start < len(evidence):
        number, length = _HEADER.unpack_from(evidence, start)
        start += _HEADER.size + length
        yield number, evidence[start - length : start]
