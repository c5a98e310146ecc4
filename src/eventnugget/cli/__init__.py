"""The command line. Each command has a thin file of its own, and this one turns any failure into one line."""

import atexit
import errno
import gc
import logging
import os
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress
from io import TextIOWrapper
from pkgutil import resolve_name
from typing import Annotated, NoReturn, TextIO

import typer

from eventnugget.display.plain import one_line
from eventnugget.errors import EventNuggetError
from eventnugget.version import __version__

COMMANDS = ("detect", "convert", "types", "teach", "train", "score", "check", "serve")
"""Each is the function of that name in the file of that name."""


def build_app(commands: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in commands:
        layout = resolve_name(f"{__name__}.train_settings:TrainCommand") if name == "train" else None
        app.command(cls=layout)(resolve_name(f"{__name__}.{name}:{name}"))
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"eventnugget {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Find events in text: what happened, to whom, where and when.

    \b
    Example:
      eventnugget detect article.txt
    """


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(record.getMessage())


def main() -> None:
    _prepare_streams()
    logger = logging.getLogger("eventnugget")
    logger.handlers, logger.propagate = [_Messages()], False
    logger.setLevel(logging.INFO)
    # An exception, unlike the default action, lets unfinished outputs be cleared away.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    gc.set_threshold(20_000)  # results pile up by the thousand, and hold no cycles to search for
    atexit.register(gc.freeze)  # a last search for garbage would add a tenth of a second to every run
    if sys.argv[1:2] != ["train"]:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's own threads would only spin beside our workers
        os.environ["TOKENIZERS_PARALLELISM"] = "false"  # so would the tokenizer's, which also complain of a fork
    # Importing and building the commands that do not run would slow every start.
    app = build_app([name for name in sys.argv[1:2] if name in COMMANDS] or COMMANDS)
    try:
        try:
            app()
        finally:
            _flush(sys.stdout)
    except EventNuggetError as error:
        _fail(str(error))
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        sys.exit(1)
    except OSError as error:
        if error.errno == errno.EBADF:
            _fail("standard input or output is closed; open it, or name a file")
        remedy = "free some space and run it again" if error.errno == errno.ENOSPC else "check the path"
        _fail(f"{error.filename or 'the output'}: {error.strerror or error}; {remedy}")


def _prepare_streams() -> None:
    """Let every command print and read without asking whether it can."""
    # A closed input or output gets a stand-in that is open the wrong way round, so using it is an ordinary OSError.
    sys.stdin = sys.stdin or os.fdopen(os.open(os.devnull, os.O_WRONLY))
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # for a character that its encoding lacks


def _flush(stream: TextIO) -> None:
    """Flush a stream now. If that fails, drop its text, or Python would complain about it again on exit."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise


def _say(message: str) -> None:
    with suppress(OSError):  # a job goes on when nobody reads its messages
        try:
            print(one_line(message), file=sys.stderr)
        finally:
            _flush(sys.stderr)


def _fail(message: str) -> NoReturn:
    _say(f"error: {message}")
    sys.exit(1)
