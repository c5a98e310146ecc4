"""The date of each article, against which its time phrases are resolved."""

from datetime import date

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats.records import as_text, find_field, missing_field
from eventnugget.formats.report import Report
from eventnugget.text.dates.spellings import Spelling, spelling_of

_PATIENCE = 1000
"""How many documents may lack the date field before it is taken to be misspelt."""


def _date_value(document: Document, field: str | None) -> object:
    extra = document.extra
    if field and (name := find_field(extra, field)):
        return extra[name]
    # These are the fields of a web page or a feed's item. Another `date` may be that of the export, or of anything.
    return extra.get("date") if "title" in extra or "url" in extra else None


class DateColumn:
    """The dates of all the documents of a table, which together show whether the day or the month comes first."""

    def __init__(self, field: str | None, report: Report) -> None:
        self._field, self._report = field, report
        self._documents = self._dates = self._not_dates = 0
        self._has_field = False
        self._other_fields: dict[str, None] = {}
        self._first_place = ""
        self._examples: dict[str, tuple[str, str]] = {}
        """The place and value of the first date with the "day" first, the "month" first, "either" or "no date"."""

    def add(self, document: Document) -> Spelling:
        """Note a document's date, and give it in a form that `settled` can turn into a day later."""
        value = _date_value(document, self._field)
        spelling = spelling_of(value)
        if self._field is None:
            return Spelling(spelling.certain, spelling.certain)
        self._documents += 1
        if not self._has_field:
            self._has_field = find_field(document.extra, self._field) is not None
            self._other_fields.update(dict.fromkeys(document.extra))
            self._first_place = self._first_place or document.where
        if any(spelling):
            self._dates += 1
            order = "month" if not spelling.day_first else "day" if not spelling.month_first else "either"
            if order != "either" or spelling.is_ambiguous:
                self._examples.setdefault(order, (document.where, as_text(value)))
        elif value is not None and as_text(value).strip():
            self._not_dates += 1
            self._examples.setdefault("no date", (document.where, as_text(value)[:40]))
        if self._documents == _PATIENCE:
            self._check_field()
        return spelling

    def close(self) -> None:
        """Refuse a column that is missing or ambiguous, and count its values that are no dates."""
        self._check_field()
        examples = self._examples
        if "either" in examples and ("day" in examples) == ("month" in examples):
            where, value = examples["either"]
            cause = "no other date in the column shows which"
            if "day" in examples:
                cause = f"the column has both orders ({examples['day'][1]} and {examples['month'][1]})"
            raise InputError(
                f"{where}: the date {value!r} is ambiguous: the day or the month may come first, and {cause}; "
                f"write {self._field!r} as year-month-day"
            )
        if self._not_dates:
            where, value = examples["no date"]
            what = f"Values of {self._field!r} that are not dates, such as {value!r} ({where})"
            self._report.count(what, self._not_dates)

    def settled(self, spelling: Spelling) -> date | None:
        """Give the day that a value means, once the column is closed."""
        return spelling.certain or (spelling.day_first if "day" in self._examples else spelling.month_first)

    def _check_field(self) -> None:
        if self._field and self._documents and not self._has_field:
            raise missing_field(self._field, self._other_fields, "--date-field", self._first_place)
        if self._not_dates and not self._dates:
            where, value = self._examples["no date"]
            raise InputError(
                f"{where}: {value!r} is not a date, and nor is any other value of {self._field!r}; "
                "write dates as year-month-day, or choose another --date-field"
            )
