"""An account of what reading or writing repaired, skipped or could not keep."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from eventnugget.errors import InputError

log = logging.getLogger(__name__)


@dataclass
class Report:
    skip_bad: bool = False
    """List a bad record or nugget in `bad` and go on, where the default is to stop."""
    counts: Counter[str] = field(default_factory=Counter)
    bad: list[str] = field(default_factory=list)

    def count(self, what: str, number: int = 1) -> None:
        if number:
            self.counts[what] += number

    @contextmanager
    def skippable(self) -> Iterator[None]:
        """Under `skip_bad`, list an error in the input that ends this block, and go on after the block."""
        try:
            yield
        except InputError as error:
            if not self.skip_bad:
                raise
            self.bad.append(str(error))

    def log(self) -> None:
        for problem in self.bad:
            log.warning("Skipped %s", problem)
        for what, number in self.counts.items():
            log.warning("%s: %s", what, f"{number:,}")
