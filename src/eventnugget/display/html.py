"""Self-contained HTML: the report, gold against system, the notebook view and the service's page."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import markupsafe

from eventnugget.display.highlights import Tag, hue, runs
from eventnugget.display.terminal import printable
from eventnugget.document import Document


class Panel(NamedTuple):
    """One document on a page."""

    id: str
    text: str
    tags: list[Tag]
    facts: Mapping[str, Any]
    foreign_language: str | None = None

    @classmethod
    def of(cls, document: Document) -> "Panel":
        tags = [Tag(n.spans, n.type, n.realis, n.score) for n in document.nuggets or ()]
        facts = {key: value for key, value in document.extra.items() if key != "id" and value not in (None, "")}
        return cls(document.id, document.text, tags, facts, document.foreign_language)


def page(panels: Iterable[Panel], *, scratch: Path | None = None, **context: Any) -> Iterator[str]:
    """A page, in parts. The documents wait on disk until the chart above them has been counted."""
    types: Counter[str] = Counter()
    choices: dict[str, Counter[str]] = {"realis": Counter(), "verdict": Counter()}
    documents, has_scores = 0, False
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="", dir=scratch) as spool:
        for panel in panels:
            spool.writelines(_template("document.html").generate(panel=panel))
            documents += 1
            for tag in panel.tags:
                types[tag.type] += 1
                choices["realis"][tag.realis or ""] += 1
                # A wrong label is two tags, gold's and the system's, but one outcome.
                choices["verdict"][tag.verdict or ""] += tag.side != "system" or tag.verdict == "false alarm"
                has_scores |= tag.score is not None
        spool.seek(0)
        body = map(markupsafe.Markup, iter(lambda: spool.read(1 << 16), ""))  # escaped when it was spooled
        yield from _template("page.html").generate(
            context, body=body, documents=documents, types=types.most_common(), choices=choices, has_scores=has_scores
        )


def fragment(document: Document) -> str:
    """One document with its styles, for a notebook."""
    return _template("fragment.html").render(panel=Panel.of(document))


def _template(name: str) -> jinja2.Template:
    return _environment().get_template(name)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("eventnugget.display"),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_without_controls,
    )
    environment.globals.update(runs=runs, hue=hue)
    return environment


def _without_controls(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, markupsafe.Markup) else value
