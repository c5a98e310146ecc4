"""Tables: one row is a document coming in, and a nugget or a happening going out."""

from functools import partial

from eventnugget.formats.format import Format
from eventnugget.formats.tables import delimited, parquet, xlsx

FORMATS = (
    Format("csv", (".csv",), delimited.read, delimited.lines),
    Format("tsv", (".tsv",), delimited.read, partial(delimited.lines, separator="\t")),
    Format("parquet", (".parquet",), parquet.read, write=parquet.write),
    Format("xlsx", (".xlsx",), xlsx.read, write=xlsx.write),
)
