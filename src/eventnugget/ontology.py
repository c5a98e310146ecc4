"""The TAC KBP event types, their spellings, and what a filter of types means."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache

from eventnugget.errors import InputError

_SUBTYPES = {
    "Business": "Declare-Bankruptcy End-Org Merge-Org Start-Org",
    "Conflict": "Attack Demonstrate",
    "Contact": "Broadcast Contact Correspondence Meet",
    "Justice": "Acquit Appeal Arrest-Jail Charge-Indict Convict Execute Extradite Fine Pardon "
    "Release-Parole Sentence Sue Trial-Hearing",
    "Life": "Be-Born Die Divorce Injure Marry",
    "Manufacture": "Artifact",
    "Movement": "Transport-Artifact Transport-Person",
    "Personnel": "Elect End-Position Nominate Start-Position",
    "Transaction": "Transaction Transfer-Money Transfer-Ownership",
}

TAC_TYPES = tuple(f"{group}.{name}" for group, names in _SUBTYPES.items() for name in names.split())

TAC_2016_TYPES = tuple(
    name
    for name in TAC_TYPES
    if name.startswith(("Conflict", "Contact", "Manufacture", "Movement", "Transaction"))
    or name.endswith(("Arrest-Jail", "Die", "Injure", "Elect", "-Position"))
)

NAMED_SETS = {"tac2015": TAC_TYPES, "tac2016": TAC_2016_TYPES}

EVERY_TYPE = "*"

NOT_ANNOTATED = "NOT_ANNOTATED"

_LEVEL_SEPARATOR = re.compile(r"[._:/]")
_TYPES_SHOWN = 40


@lru_cache(maxsize=4096)
def label_key(label: str) -> str:
    """Strip a label of case and punctuation, so that two spellings of it give the same key."""
    return "".join(filter(str.isalnum, label)).lower()


_BY_KEY = {label_key(name): name for name in TAC_TYPES}


def canonical_type(name: str) -> str:
    """Give a TAC type our spelling (`life_die` becomes `Life.Die`), and leave any other type unchanged."""
    return _BY_KEY.get(label_key(name), name)


def underscored_type(name: str) -> str:
    """Spell a TAC type as TBF and brat files do (`Life_Die`), and leave any other type unchanged."""
    return name.replace(".", "_") if name in TAC_TYPES else name


def family(name: str) -> str:
    """Return the first level of a type's name, such as `Life` for `Life.Die`."""
    return _LEVEL_SEPARATOR.split(canonical_type(name))[0]


def select_types(wanted: str | Iterable[str], known: Iterable[str]) -> tuple[str, ...]:
    """Return the known types that a filter selects, in their own order and spelling.

    A filter lists types in any spelling, families (`Conflict`, `Justice.*`) and named sets (`tac2016`), separately or
    joined by commas. A term that selects nothing is refused.
    """
    known = list(dict.fromkeys(known))
    selected: set[str] = set()
    for term in filter_terms(wanted, known):
        if not (names := types_named(term, known)):
            nearest = nearest_term(term, known)
            choices = ", ".join(known[:_TYPES_SHOWN]) + (", ..." if known[_TYPES_SHOWN:] else "")
            remedy = f"did you mean {nearest}?" if nearest else f"choose from {choices}"
            raise InputError(f"unknown type {term!r}; {remedy}")
        selected.update(names)
    return tuple(name for name in known if name in selected)


def filter_terms(wanted: str | Iterable[str], known: Sequence[str]) -> list[str]:
    """Split a filter at its commas, except where they are part of a known type's name."""
    with_commas = {label_key(name) for name in known if "," in name}
    values = [wanted] if isinstance(wanted, str) else list(wanted)
    parts = (part for value in values for part in ([value] if label_key(value) in with_commas else value.split(",")))
    terms = list(filter(None, map(str.strip, parts)))
    if values and not terms:  # as from a shell variable that is not set
        raise InputError(f"the filter {values[0]!r} names nothing; name what to keep, or leave the filter out")
    return terms


def types_named(term: str, known: Sequence[str]) -> list[str]:
    """Return the known types that one term of a filter stands for. A type's own name wins over a family's."""
    key = label_key(term)
    if term == EVERY_TYPE:
        return list(known)
    if not term.endswith("*") and (same := [name for name in known if label_key(name) == key]):
        return same
    if key in NAMED_SETS:
        return [name for name in known if canonical_type(name) in NAMED_SETS[key]]
    return [name for name in known if key in map(label_key, _families(name))]


def nearest_term(term: str, known: Sequence[str], cutoff: float = 0.6) -> str | None:
    """Suggest the type, family or named set that a misspelt term was meant to be, if any is as similar as `cutoff`."""
    terms = {label_key(_LEVEL_SEPARATOR.split(canonical_type(name))[-1]): name for name in known}
    sets = [name for name in NAMED_SETS if types_named(name, known)]
    terms |= {label_key(name): name for name in (*sets, *map(family, known), *known)}
    return next((terms[key] for key in get_close_matches(label_key(term), terms, 1, cutoff)), None)


def _families(name: str) -> list[str]:
    name = canonical_type(name)
    return [name[: separator.start()] for separator in _LEVEL_SEPARATOR.finditer(name)]
