"""Removing from a web page what is plainly no part of its article: menus, side boxes, teasers and lists of links."""

from collections import Counter
from collections.abc import Iterator

import regex
from lxml.etree import iterwalk
from lxml.html import HtmlElement

from eventnugget.formats.documents.html_tree import BLOCKS, names_of

_AROUND_THE_ARTICLE = (
    "//nav | //aside | //menu | //dialog | //footer[not(ancestor::blockquote)]"
    " | //header[not(ancestor::article or ancestor::main or ancestor::section)]"
    " | //*[@role='navigation' or @role='complementary' or @role='banner' or @role='contentinfo' or @role='dialog']"
)
_BOILERPLATE_NAME = regex.compile(
    r"(?i)(?<![^\s_-])(?:nav|navbar|navigation|menu|masthead|breadcrumbs?|side-?bar|footer|related|recommended"
    r"|most[_-]?(?:read|popular|viewed)|popular|trending|ticker|teasers?|promo|ads?|advert|advertisement|newsletter"
    r"|cookies?|consent|share|sharing|comments?)(?![^\s_-])"
)
_BOX_HEADING = regex.compile(
    r"(?i)\s*(?:most (?:read|popular|viewed)|(?:related|more|top) (?:stories|articles|news)|trending(?: now)?"
    r"|you (?:may|might) also like|lo más (?:leído|visto)|noticias relacionadas)\W*"
)
_HEADINGS = ("h2", "h3", "h4")
_LONGEST_LABEL = 30
_LONGEST_TEASER = 500


def drop_boilerplate(page: HtmlElement) -> bool:
    """Remove the boilerplate, and say whether the page had any. Text outside a marked article also counts as that."""
    articles = page.xpath("(//article | //main)[not(ancestor::article or ancestor::main)]")
    found = 0 < sum(map(_length, articles)) < _length(page)
    for find in (_teasers, _link_blocks, _marked_blocks, _named_blocks):
        for element in list(find(page)):
            element.clear(keep_tail=True)  # an empty block still parts the text around it
            found = True
    return found


def has_only_headings(page: HtmlElement) -> bool:
    return not _text_outside(page, "h1", *_HEADINGS)


def _teasers(page: HtmlElement) -> Iterator[HtmlElement]:
    """Find boxes such as "Most read", and rows of short blocks that each have a link elsewhere as their heading."""
    holds_headline = _with_ancestors(page.xpath("//h1"))
    cards = {}
    for heading in page.iter(*_HEADINGS):
        if (box := heading.getparent()) in holds_headline or box.tag == "body":
            continue
        if heading.getprevious() is None and _BOX_HEADING.fullmatch(heading.text_content()):
            yield box
        elif heading.xpath("(a | parent::a)[@href and not(contains(@href, '#'))]"):
            cards[box] = box.getparent()
    cards_in_row = Counter(cards.values())
    yield from (card for card, row in cards.items() if cards_in_row[row] > 1 and _length(card) < _LONGEST_TEASER)


def _link_blocks(page: HtmlElement) -> Iterator[HtmlElement]:
    """Find blocks that hold only links, perhaps under a heading or after a label such as "Read more:"."""
    holders = (next(link.iterancestors(*BLOCKS), page) for link in page.xpath("//a[@href][normalize-space()]"))
    for block in dict.fromkeys(holders):
        own = _text_outside(block, "a", *_HEADINGS)
        is_label = len(own) < _LONGEST_LABEL and own.endswith(":")
        if (is_label or not any(map(str.isalpha, own))) and next(block.iter("h1"), None) is None:
            yield block
    for listing in page.iter("ul", "ol"):
        if len(listing) > 1 and sum(map(_length, listing.iterfind(".//a[@href]"))) > 0.6 * _length(listing):
            yield listing


def _marked_blocks(page: HtmlElement) -> Iterator[HtmlElement]:
    """Find blocks by their tag or role, except one that was never closed and so took in the article."""
    half = _length(page) / 2
    for element in page.xpath(_AROUND_THE_ARTICLE):
        if not (element.xpath(".//main | .//h1") and _length(element) > half):
            yield element


def _named_blocks(page: HtmlElement) -> Iterator[HtmlElement]:
    """Find blocks by their class or id."""
    half = _length(page) / 2
    holds_article = _with_ancestors(page.xpath("//main//h1 | //article//h1") or page.xpath("//main | //h1"))
    for element in page.xpath("//body//*[@class or @id]"):
        names = names_of(element)
        if element.tag not in BLOCKS or element in holds_article or not _BOILERPLATE_NAME.search(names):
            continue
        # A longer name, such as "with-sidebar", may be that of the article's own wrapper.
        if _length(element) <= half or any(map(_BOILERPLATE_NAME.fullmatch, names.split())):
            yield element


def _with_ancestors(elements: list[HtmlElement]) -> set[HtmlElement]:
    return {holder for element in elements for holder in (element, *element.iterancestors())}


def _text_outside(block: HtmlElement, *tags: str) -> str:
    """Return the beginning of the text that lies in the block but in none of its elements with these tags."""
    text, walk = "", iterwalk(block, events=("start", "end"))
    for event, element in walk:
        if event == "end":
            text += (element.tail or "").strip() if element is not block else ""
        elif element is not block and element.tag in tags and (element.tag != "a" or "href" in element.attrib):
            walk.skip_subtree()
        else:
            text += (element.text or "").strip()
        if len(text) > _LONGEST_TEASER:
            break
    return text


def _length(element: HtmlElement) -> int:
    return int(element.xpath("string-length(translate(normalize-space(), ' ', ''))"))
