"""Runs of tokens as BIO tags, and back (Tjong Kim Sang and Veenstra 1999)."""

from collections.abc import Iterable, Iterator, Sequence

OUTSIDE = "O"

Chunk = tuple[range, str]


def encode(chunks: Iterable[Chunk], length: int, scheme: str = "BIO2") -> list[list[str]]:
    """Each token's tags: several where chunks overlap. BIO1 uses B only between touching chunks of one type."""
    distinct = dict.fromkeys(chunks)
    ends = {(tokens.stop, name) for tokens, name in distinct}
    tags: list[list[str]] = [[] for _ in range(length)]
    for tokens, name in distinct:
        for position in tokens:
            begins = position == tokens.start and (scheme == "BIO2" or (position, name) in ends)
            tags[position].append(f"{'B' if begins else 'I'}-{name}")
    return [of_token or [OUTSIDE] for of_token in tags]


def decode(tags: Sequence[str]) -> Iterator[Chunk]:
    """The chunks that tags of either scheme mark. An I tag that continues nothing begins a chunk."""
    start, name = 0, None
    for position, tag in enumerate([*tags, OUTSIDE]):
        if name is not None and tag == f"I-{name}":
            continue
        if name is not None:
            yield range(start, position), name
        start, name = position, None if tag == OUTSIDE else tag[2:]
