"""How ids, labels and spans are spelt in brat, so that its parser accepts them and they read back unchanged."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from urllib.parse import unquote

import regex

from eventnugget.document import Span

_UNSAFE_IN_PATH = regex.compile(
    r"""
      [\\:*?"<>|\p{Cc}\p{Cs}]
    | (?<=^|/)[/._~] | /$                                    # these leave the folder, or hide a file from readers
    | [.\ ](?=/|$)                                           # Windows drops these
    | (?<=^|/)(?=(con|prn|aux|nul|com\d|lpt\d)\ *(\.|/|$)).  # and takes these for devices
    | \.(?=(cmp|unfinished|txt|ann|a1|a2|conf)(/|$))         # these endings mean something to a reader
    | %(?=[0-9A-F]{2}|\+\d)
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
_BYTE_ESCAPE = regex.compile(r"%[0-9A-Fa-f]{2}")
_TWIN_MARK = regex.compile(r"%\+\d+")

_UNSAFE_IN_LABEL = regex.compile(r"[^\w.-]|^-|_(?=x[0-9A-F]{2})")
_LABEL_ESCAPE = regex.compile(r"_x([0-9A-F]{2,5})_")
# brat numbers a role that an event has twice: Theme, Theme2. In PropBank's roles the number is the name.
_ROLE_NUMBER = regex.compile(r"(?<=\D)[0-9]+$")
_PROPBANK_ROLE = regex.compile(r"(?i)(arg|a)[0-9]")

_BLANK = regex.compile(r"[\s\x1c-\x1e]+")
_LINE_BREAK = regex.compile(r"[\n\v\f\r\x1c-\x1e\x85\u2028\u2029]")


class FileNames:
    """Gives each id a path of its own, also on a disk that ignores letter case."""

    def __init__(self) -> None:
        self._paths: dict[tuple[str, str], str] = {}
        self._twins: Counter[str] = Counter()

    def of(self, document_id: str) -> str:
        path = ""
        for part in _escaped(document_id).split("/"):
            key = (path, part)
            if key not in self._paths:
                wanted = f"{path}/{part}" if path else part
                folded = unicodedata.normalize("NFD", wanted.casefold())
                self._twins[folded] += 1
                self._paths[key] = wanted if self._twins[folded] == 1 else f"{wanted}%+{self._twins[folded]}"
            path = self._paths[key]
        return path


def document_id(path: str) -> str:
    """Undo `FileNames.of`. A name with an escape that we would not write, such as `New%20York`, stays as it is."""
    unmarked = _TWIN_MARK.sub("", path)
    try:
        decoded = unquote(unmarked, errors="surrogatepass")
    except UnicodeDecodeError:
        return path
    return decoded if {*_BYTE_ESCAPE.findall(unmarked)} <= {*_BYTE_ESCAPE.findall(_escaped(decoded))} else path


def _escaped(name: str) -> str:
    return _UNSAFE_IN_PATH.sub(
        lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode(errors="surrogatepass")), name
    )


def written_label(label: str) -> str:
    """Escape what brat reads as syntax, in the manner of XML names: `a:b` becomes `a_x3A_b`."""
    return _UNSAFE_IN_LABEL.sub(lambda match: _label_escape(match[0]), label)


def read_label(name: str) -> str:
    return _LABEL_ESCAPE.sub(lambda match: chr(int(match[1], 16)), name)


def written_role(role: str, occurrence: int = 1) -> str:
    name = written_label(role)
    if _PROPBANK_ROLE.fullmatch(name):
        return name
    if name[-1:].isdigit():
        name = name[:-1] + _label_escape(name[-1])
    numbered = f"{name}{occurrence}"
    return name if occurrence == 1 or _PROPBANK_ROLE.fullmatch(numbered) else numbered


def read_role(name: str) -> str:
    return read_label(name if _PROPBANK_ROLE.fullmatch(name) else _ROLE_NUMBER.sub("", name))


def _label_escape(character: str) -> str:
    return f"_x{ord(character):02X}_"


def split_at_lines(text: str, spans: Sequence[Span]) -> list[Span]:
    """Cut the line breaks out of some spans, because an annotation and its text must fit on one line."""
    pieces = []
    for start, end in spans:
        gaps = [gap.span() for gap in _BLANK.finditer(text, start, end) if _LINE_BREAK.search(gap[0])]
        edges = [start, *(offset for gap in gaps for offset in gap), end]
        pieces += [(first, last) for first, last in zip(edges[::2], edges[1::2], strict=True) if first < last]
    return pieces or [(spans[0][0], spans[0][0])]


def joined_over_lines(text: str, spans: Sequence[Span]) -> list[Span]:
    """Join the fragments that have only a line break between them."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        gap = text[joined[-1][1] : start] if joined else ""
        joined.append((joined.pop()[0] if _BLANK.fullmatch(gap) and _LINE_BREAK.search(gap) else start, end))
    return joined
