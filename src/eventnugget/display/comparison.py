"""Gold against system as a page, for error analysis."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from eventnugget.display import html
from eventnugget.display.highlights import Tag
from eventnugget.errors import InputError
from eventnugget.ontology import NOT_ANNOTATED, canonical_type
from eventnugget.scoring import Mention, Scores
from eventnugget.scoring.analysis import ArgumentMistake, argument_mistakes, mistakes_in
from eventnugget.scoring.comparison import TYPE_AND_REALIS, Comparison


def comparison_page(scores: Scores, texts: Mapping[str, str], *, filtered: str | None = None) -> Iterator[str]:
    """Show the scores, and each document with its outcomes. `filtered` names any filter that the scores had."""
    argument_errors = defaultdict(list)
    for mistake in argument_mistakes(scores):
        argument_errors[mistake.document].append(_in_words(mistake))

    def panel(comparison: Comparison) -> html.Panel:
        if comparison.id not in texts:
            raise InputError(f"document {comparison.id!r} has no text to show; give the folder of texts with --sources")
        tags, errors = list(_tags(comparison, scores.mode)), argument_errors[comparison.id]
        return html.Panel(
            comparison.id, texts[comparison.id], tags, footnotes=errors, footnotes_title="Argument errors"
        )

    panels = map(panel, scores.comparisons)
    return html.page(
        panels, title="Gold against system", scores=scores.overall, signature=scores.signature, filtered=filtered
    )


def _tags(comparison: Comparison, mode: str) -> Iterator[Tag]:
    outcomes: list[tuple[str, Mention | None, Mention | None]] = [
        ("correct", None, comparison.system[s])
        for overlap, s, _ in comparison.mappings[TYPE_AND_REALIS]
        if overlap == 1
    ]
    outcomes += [(mistake.kind, mistake.gold, mistake.system) for mistake in mistakes_in(comparison)]
    for number, (verdict, gold, system) in enumerate(outcomes):
        for side, mention in (("gold", gold), ("system", system)):
            if mention is None:
                continue
            if not (spans := mention.characters if mode == "token" else mention.spans):
                raise InputError(f"document {comparison.id!r}: a token is not in its table; check --tokens")
            realis = None if mention.realis == NOT_ANNOTATED else mention.realis
            score = mention.score if side == "system" else None  # the confidence filter is about the system
            yield Tag(spans, canonical_type(mention.type), realis, score, verdict, gold and system and side, number)


def _in_words(mistake: ArgumentMistake) -> str:
    sides = (("gold", mistake.gold), ("the system", mistake.system))
    said = " and ".join(f"{side} has {argument.role} “{argument.text}”" for side, argument in sides if argument)
    return f"{mistake.mention.trigger} ({canonical_type(mistake.mention.type)}), {mistake.kind}: {said}"
