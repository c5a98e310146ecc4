"""Every format, to and from `Document`. `table.py` lists them."""

from eventnugget.formats.reader import read
from eventnugget.formats.writer import write

__all__ = ["read", "write"]
