"""The command line: one thin file a command."""

import errno
import logging
import signal
import sys
from typing import Annotated, NoReturn

import typer

from eventnugget.cli import check, convert, detect, score, serve, train
from eventnugget.display.terminal import one_line
from eventnugget.errors import EventNuggetError
from eventnugget.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (detect.detect, train.train, score.score, convert.convert, check.check, serve.serve):
    app.command()(_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"eventnugget {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Find events in text: the trigger word, its type and its realis."""


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(one_line(record.getMessage()), file=sys.stderr, flush=True)


def main() -> None:
    logger = logging.getLogger("eventnugget")
    logger.handlers, logger.propagate = [_Messages()], False
    logger.setLevel(logging.INFO)
    # An exception, unlike the default action, lets unfinished outputs be cleared away.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except EventNuggetError as error:
        _fail(str(error))
    except OSError as error:
        remedy = "free some space and run it again" if error.errno == errno.ENOSPC else "check the path"
        _fail(f"{error.filename or 'the output'}: {error.strerror or error}; {remedy}")


def _fail(message: str) -> NoReturn:
    print(f"error: {one_line(message)}", file=sys.stderr)
    sys.exit(1)
