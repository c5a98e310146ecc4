from hypothesis import strategies as st

from eventnugget import Document, Nugget, Realis

AWKWARD = ["😀", "e\u0301", "\r\n", "\n", "\t", "\0", "İ", "ß", "中文", "\u2028", "\ufeff", "\u200d", " ", "#", "&amp;"]
TYPES = ["Life.Die", "Conflict.Attack", "Justice.Arrest-Jail", "my_type", "事件", "a:b"]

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
