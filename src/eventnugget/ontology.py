"""The TAC KBP event types and their spellings."""

from functools import lru_cache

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

NOT_ANNOTATED = "NOT_ANNOTATED"


@lru_cache(maxsize=4096)
def label_key(label: str) -> str:
    """What is left of a label without case and punctuation: equal keys mean the same label."""
    return "".join(filter(str.isalnum, label)).lower()


_BY_KEY = {label_key(name): name for name in TAC_TYPES}


def canonical_type(name: str) -> str:
    """Our spelling of a TAC type (`life_die` gives `Life.Die`); any other type unchanged."""
    return _BY_KEY.get(label_key(name), name)


def underscored_type(name: str) -> str:
    """The spelling of TBF and brat files: `Life_Die`. Types outside TAC stay as they are."""
    return name.replace(".", "_") if name in TAC_TYPES else name
