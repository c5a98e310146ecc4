"""Failures that the user can mend. Each message is one line: where, what, and what to do."""

from collections.abc import Iterator
from contextlib import contextmanager


class EventNuggetError(Exception):
    """The base class of every error that the user can mend, as opposed to a bug in the program."""


class InputError(EventNuggetError, ValueError):
    """A file, record or option cannot be used as it is."""


class ModelError(EventNuggetError):
    """A model is missing, damaged or too new."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into its install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise EventNuggetError(
            f"this needs the package '{error.name}': run pip install \".[{extra}]\" in the eventnugget folder"
        ) from error
