from dataclasses import replace

from hypothesis import strategies as st

from eventnugget import Document, Nugget, Realis
from eventnugget.document import Argument, Referent

AWKWARD = ["😀", "e\u0301", "\r\n", "\n", "\t", "\0", "İ", "ß", "中文", "\u2028", "\ufeff", "\u200d", " ", "#", "&amp;"]
TYPES = ["Life.Die", "Conflict.Attack", "Justice.Arrest-Jail", "my_type", "事件", "a:b", "product recall", "x_x20_"]
ROLES = ["Agent", "Agent2", "Arg1", "A", "has part", "a:b", "7"]

texts = st.lists(st.sampled_from([*AWKWARD, "killed", "war", ". "]) | st.text(max_size=3), max_size=20).map("".join)


@st.composite
def nuggets(draw, text):
    cuts = sorted(draw(st.sets(st.integers(0, len(text)), min_size=2, max_size=5)))
    spans = tuple(zip(cuts[::2], cuts[1::2], strict=False))
    start, end = spans[0][0], spans[-1][1]
    type_name, realis = draw(st.sampled_from(TYPES)), draw(st.sampled_from([*Realis, None]))
    return Nugget(start, end, text[start:end], type_name, realis, fragments=spans if len(spans) > 1 else ())


@st.composite
def corpora(draw, ids=None):
    names = draw(
        st.lists(
            st.from_regex(r"[a-z]{1,4}", fullmatch=True) if ids is None else ids, min_size=1, max_size=3, unique=True
        )
    )
    documents = []
    for name in sorted(names):
        text = draw(texts)
        documents.append(Document(name, text, tuple(draw(st.lists(nuggets(text), max_size=4))) if text else ()))
    return documents


@st.composite
def arguments(draw, text, triggers):
    spans = st.sets(st.integers(0, len(text)), min_size=2, max_size=2).map(sorted) | st.sampled_from(triggers)
    (start, end), other = draw(spans), draw(st.none() | spans)
    referent = other and Referent(*other, text[other[0] : other[1]])
    return Argument(draw(st.sampled_from(ROLES)), start, end, text[start:end], refers_to=referent)


@st.composite
def linked_corpora(draw, with_arguments=True):
    """Corpora with arguments and coreference. Events are named in the order of their first mentions."""
    documents = []
    for document in draw(corpora()):
        names, linked = {}, []
        some = st.lists(arguments(document.text, [(n.start, n.end) for n in document.nuggets]), max_size=3).map(tuple)
        for nugget in document.nuggets:
            event = names.setdefault(draw(st.integers(0, 2)), f"e{len(names) + 1}")
            linked.append(replace(nugget, event=event, arguments=draw(st.none() | some) if with_arguments else None))
        documents.append(replace(document, nuggets=tuple(linked)))
    # With this document the corpus is sure to have a link, and an argument.
    first = Nugget(0, 1, "a", "X", event="e1", arguments=(Argument("R", 1, 2, "b"),) if with_arguments else None)
    return [*documents, Document("zzzzz", "ab", (first, first))]
