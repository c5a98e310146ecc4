"""Gold against system as a page, for error analysis."""

from collections.abc import Iterator, Mapping

from eventnugget.display import html
from eventnugget.display.highlights import Tag
from eventnugget.errors import InputError
from eventnugget.ontology import NOT_ANNOTATED, canonical_type
from eventnugget.scoring import Mention, Scores
from eventnugget.scoring.analysis import mistakes_in
from eventnugget.scoring.comparison import TYPE_AND_REALIS, Comparison


def comparison_page(scores: Scores, texts: Mapping[str, str], *, filtered: str | None = None) -> Iterator[str]:
    panels = (_panel(comparison, texts, scores) for comparison in scores.comparisons)
    micro = scores.micro
    rows = [(name, *micro[name]) for name in scores.combinations]
    return html.page(panels, title="Gold against system", scores=rows, signature=scores.signature, filtered=filtered)


def _panel(comparison: Comparison, texts: Mapping[str, str], scores: Scores) -> html.Panel:
    if comparison.id not in texts:
        raise InputError(f"document {comparison.id!r} has no text to show; give the folder of texts with --sources")

    def tag(mention: Mention, verdict: str, side: str | None = None) -> Tag:
        spans = mention.characters if scores.mode == "token" else mention.spans
        if not spans:
            raise InputError(f"document {comparison.id!r}: a token is not in its table; check --tokens")
        realis = None if mention.realis == NOT_ANNOTATED else mention.realis
        return Tag(spans, canonical_type(mention.type), realis, mention.score, verdict, side)

    matched = comparison.mappings[TYPE_AND_REALIS]
    tags = [tag(comparison.system[s], "correct") for overlap, s, _ in matched if overlap == 1]
    for mistake in mistakes_in(comparison):
        sides = (("gold", mistake.gold), ("system", mistake.system))
        tags += [tag(mention, mistake.kind, side) for side, mention in sides if mention]
    return html.Panel(comparison.id, texts[comparison.id], tags, {})
