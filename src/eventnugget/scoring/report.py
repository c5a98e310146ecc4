"""Everything that `score` can tell, as plain data, which is printed as it is for JSON and otherwise as tables."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from eventnugget.document import Argument
from eventnugget.ontology import canonical_type
from eventnugget.scoring import analysis
from eventnugget.scoring.mentions import Mention
from eventnugget.scoring.scores import Scores

_CONTEXT = 40
_CONFUSIONS_SHOWN = 15


def score_report(
    scores: Scores,
    texts: Mapping[str, str],
    *,
    per_document: bool = False,
    with_confusions: bool = False,
    with_mistakes: bool = False,
    intervals: bool = False,
    rival: Scores | None = None,
    samples: int = 1000,
) -> dict[str, Any]:
    """Gather the scores and the analyses that are asked for. `texts` gives mistakes their context."""
    report = scores.to_json()
    if per_document:
        report["per_document"] = {
            c.id: {
                "gold": len(c.gold),
                "system": len(c.system),
                **{name: values._asdict() for name, values in scores.pooled([c]).items()},
            }
            for c in scores.comparisons
        }
    if with_confusions:
        report["confusions"] = _commonest(analysis.confusions(scores))
        if scores.arguments:
            report["role_confusions"] = _commonest(analysis.role_confusions(scores))
    if with_mistakes:
        report["errors"] = [_error(m, texts.get(m.document), scores.mode) for m in analysis.mistakes(scores)]
        if scores.arguments:
            found = analysis.argument_mistakes(scores)
            report["argument_errors"] = [_argument_error(m, texts.get(m.document)) for m in found]
    if intervals or rival:
        from eventnugget.scoring import significance  # NumPy is slow to import, and nothing else here needs it

        if intervals:
            bounds = significance.confidence_intervals(scores, samples=samples)
            report["f1_intervals"] = {name: interval._asdict() for name, interval in bounds.items()}
        if rival:
            tested, other = significance.paired_test(scores, rival, samples=samples), rival.overall
            report["paired_test"] = {n: {"other_f1": other[n].f1, **d._asdict()} for n, d in tested.items()}
    return report


def _argument_error(mistake: analysis.ArgumentMistake, text: str | None) -> dict[str, Any]:
    argument = mistake.argument
    before, after = _context(text, argument.start, argument.end)
    return {
        "document": mistake.document,
        "kind": mistake.kind,
        "start": argument.start,
        "end": argument.end,
        "type": canonical_type(mistake.mention.type),
        "trigger": mistake.mention.trigger,
        "gold": _role_and_text(mistake.gold),
        "system": _role_and_text(mistake.system),
        "before": before,
        "argument": argument.text,
        "after": after,
    }


def _error(mistake: analysis.Mistake, text: str | None, mode: str) -> dict[str, Any]:
    mention = mistake.mention
    spans = mention.characters if mode == "token" else mention.spans
    start, end = (min(spans)[0], max(spans)[1]) if spans else (None, None)
    before, trigger, after = "", mention.trigger, ""
    if text and start is not None and end is not None:
        (before, after), trigger = _context(text, start, end), text[start:end]
    other_span = f" ({mistake.system.trigger})" if mistake.system and mistake.kind == "other span" else ""
    return {
        "document": mistake.document,
        "kind": mistake.kind,
        "start": start,
        "end": end,
        "gold": _labels(mistake.gold),
        "system": _labels(mistake.system, other_span),
        "before": before,
        "trigger": trigger,
        "after": after,
    }


def _commonest(confusions: Counter[tuple[str, str]]) -> list[dict[str, Any]]:
    commonest = confusions.most_common(_CONFUSIONS_SHOWN)
    return [{"gold": gold, "system": system, "count": count} for (gold, system), count in commonest]


def _context(text: str | None, start: int, end: int) -> tuple[str, str]:
    return (text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]) if text else ("", "")


def _labels(mention: Mention | None, suffix: str = "") -> str | None:
    return mention and ", ".join(filter(None, [canonical_type(mention.type), mention.realis])) + suffix


def _role_and_text(argument: Argument | None) -> str | None:
    return f"{argument.role}: {argument.text}" if argument else None
