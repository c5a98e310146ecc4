"""Everything that `score` can tell, as plain data: printed as it is for JSON, and otherwise as tables."""

from collections.abc import Mapping
from typing import Any

from eventnugget.ontology import canonical_type
from eventnugget.scoring.analysis import Mistake, confusions, mistakes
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
        commonest = confusions(scores).most_common(_CONFUSIONS_SHOWN)
        report["confusions"] = [{"gold": gold, "system": system, "count": n} for (gold, system), n in commonest]
    if with_mistakes:
        report["errors"] = [_in_context(m, texts.get(m.document), scores.mode) for m in mistakes(scores)]
    if intervals or rival:
        from eventnugget.scoring import significance  # NumPy is slow to import, and nothing else here needs it

        if intervals:
            found = significance.confidence_intervals(scores, samples=samples)
            report["f1_intervals"] = {name: interval._asdict() for name, interval in found.items()}
        if rival:
            tested = significance.paired_test(scores, rival, samples=samples)
            rival_scores = rival.micro
            report["paired_test"] = {n: {"other_f1": rival_scores[n].f1, **d._asdict()} for n, d in tested.items()}
    return report


def _in_context(mistake: Mistake, text: str | None, mode: str) -> dict[str, Any]:
    mention = mistake.mention
    spans = mention.characters if mode == "token" else mention.spans
    start, end = (min(spans)[0], max(spans)[1]) if spans else (None, None)
    before, trigger, after = "", mention.trigger, ""
    if text and start is not None and end is not None:
        before, trigger, after = (text[max(start - _CONTEXT, 0) : start], text[start:end], text[end : end + _CONTEXT])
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


def _labels(mention: Mention | None, suffix: str = "") -> str | None:
    return mention and ", ".join(filter(None, [canonical_type(mention.type), mention.realis])) + suffix
