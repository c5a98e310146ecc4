"""Documents as highlighted text in a terminal."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import cycle, groupby

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from eventnugget.display.plain import arguments_in_words, one_line, printable
from eventnugget.document import Document
from eventnugget.ontology import family

# The TAC families keep to the sixteen colours that every terminal has.
_TAC_COLOURS = {
    "Business": "blue",
    "Conflict": "red",
    "Contact": "cyan",
    "Justice": "bright_blue",
    "Life": "magenta",
    "Manufacture": "bright_green",
    "Movement": "green",
    "Personnel": "bright_red",
    "Transaction": "yellow",
}
_OTHER_COLOURS = [f"color({number})" for number in (208, 99, 36, 205, 142, 39, 130, 171, 71, 167, 67, 178, 30, 132)]
_WIDEST_COLUMN = 32


def show(documents: Iterable[Document], console: Console) -> None:
    """Print each document with its triggers marked, and below it a line for each event that has arguments."""
    colours = defaultdict(cycle(_OTHER_COLOURS).__next__, _TAC_COLOURS)
    for document in documents:
        count = len(document.nuggets or ())
        title = Text.assemble((one_line(document.id), "bold"), f": {count} event{'' if count == 1 else 's'}")
        if document.foreign_language:
            title.append(f" (in another language: {one_line(document.foreign_language)})", "bold red")
        parts = [title, _highlighted(document, colours), *_argument_lines(document, colours)]
        console.print(*parts, sep="\n", end="\n\n", soft_wrap=True)


def _highlighted(document: Document, colours: Mapping[str, str]) -> Text:
    """Colour each trigger and follow it with its labels, so that the text also reads without colour."""
    result, position = Text(), 0
    nuggets = sorted(document.nuggets or (), key=lambda nugget: (nugget.end, nugget.start))
    for (start, end), group in groupby(nuggets, key=lambda nugget: (nugget.start, nugget.end)):
        tags = list(group)
        colour = colours[family(tags[0].type)]
        types = Text(" + ").join(Text(one_line(tag.type), colours[family(tag.type)]) for tag in tags)
        realis = "".join(dict.fromkeys(f", {tag.realis}" for tag in tags if tag.realis))
        result.append(printable(document.text[position:start]))
        result.append(printable(document.text[max(start, position) : end]), f"bold underline {colour}")
        result.append(Text.assemble(" [", types, f"{realis}]", style=colour))
        position = end
    return result.append(printable(document.text[position:]).rstrip())


def _argument_lines(document: Document, colours: Mapping[str, str]) -> Iterator[Text]:
    nuggets = sorted((n for n in document.nuggets or () if n.arguments), key=lambda n: (n.start, n.end))
    triggers, types = _aligned([n.text for n in nuggets]), _aligned([n.type for n in nuggets])
    for nugget, trigger, type_name in zip(nuggets, triggers, types, strict=True):
        colour = colours[family(nugget.type)]
        columns = (trigger, f"bold {colour}"), (type_name, colour), arguments_in_words(nugget.arguments or ())
        yield Text.assemble("  ", *columns)


def _aligned(column: list[str]) -> list[str]:
    """Pad a column by the cells that its characters fill, which is two for a Chinese one."""
    cells = [one_line(cell) for cell in column]
    width = min(max(map(cell_len, cells), default=0), _WIDEST_COLUMN)
    return [cell + " " * (max(width - cell_len(cell), 0) + 2) for cell in cells]
