"""The `score` command."""

import json
import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from eventnugget.cli.options import AsJson, with_input_options
from eventnugget.display.tables import score_tables
from eventnugget.formats.reading import ReadOptions
from eventnugget.formats.type_lists import split_type_filter
from eventnugget.scoring.report import score_report
from eventnugget.workflows.evaluate import score_files
from eventnugget.workflows.write import refuse_overwriting, write_text

log = logging.getLogger(__name__)


@with_input_options
def score(
    options: ReadOptions,
    gold: Annotated[Path, Argument(metavar="GOLD", help="The right answers.")],
    system: Annotated[Path, Argument(metavar="SYSTEM", help="What a system found.")],
    exact: Annotated[bool, Option("--exact", help="Give credit for identical spans only.")] = False,
    official: Annotated[bool, Option("--official", help="Count exactly as the TAC scorer v1.8 does.")] = False,
    types: Annotated[
        list[str] | None,
        Option("--types", metavar="TYPES", help="Score only these: a comma list, a family, tac2016 or a file."),
    ] = None,
    per_type: Annotated[bool, Option(help="Show a row for each type and role.")] = True,
    per_document: Annotated[bool, Option("--per-document", help="Show a row for each document.")] = False,
    confusions: Annotated[bool, Option("--confusions", help="Show the commonest confusions.")] = False,
    errors: Annotated[bool, Option("--errors", help="List misses and false alarms in context.")] = False,
    bootstrap: Annotated[bool, Option("--bootstrap", help="Show 95% confidence intervals.")] = False,
    compare: Annotated[Path | None, Option(metavar="OTHER", help="Test SYSTEM against this system.")] = None,
    samples: Annotated[int, Option(metavar="N", min=1, max=1_000_000, help="Resamples for those two.")] = 1000,
    system_from: Annotated[str | None, Option(metavar="FORMAT", help="As --from, for the systems.")] = None,
    html: Annotated[Path | None, Option(metavar="PAGE", help="Also write gold against system as a page.")] = None,
    as_json: AsJson = False,
) -> None:
    """Score a system's nuggets, arguments and coreference against gold.

    \b
    Example:
      eventnugget score gold.jsonl found.jsonl --errors
    """
    if html:
        refuse_overwriting(html, [gold, system, compare, *split_type_filter(types or [])[1], *options.locations])
    results, texts = score_files(
        gold,
        [system, compare] if compare else [system],
        options,
        system_format=system_from,
        exact=exact,
        official=official,
        types=types or None,
    )
    report = score_report(
        results[0],
        texts,
        per_document=per_document,
        with_confusions=confusions,
        with_mistakes=errors,
        intervals=bootstrap,
        rival=results[1] if compare else None,
        samples=samples,
    )
    listed = ",".join(types or [])
    if html:
        from eventnugget.display.comparison import comparison_page

        write_text(comparison_page(results[0], texts, filtered=f"--types {listed}" if types else None), html)
    if types and not results[0].counted:
        log.warning("No nugget has a type that %s lists", listed)
    if as_json:
        print(json.dumps(report, indent=1))
    else:
        print(*score_tables(report, results[0].combinations, per_type=per_type), sep="\n")
