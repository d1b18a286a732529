"""The command line: one thin file for each command, imported only when it is called."""

import errno
import logging
import os
import sys
from importlib import import_module
from typing import Any

import click

from arcspan import __version__
from arcspan.cli.signals import stopping_quietly
from arcspan.errors import ArcspanError, OptionError

_COMMANDS = ("parse", "train", "evaluate", "grammar", "draw", "convert", "info", "serve")


class _Commands(click.Group):
    """Finds `command` in `arcspan.cli.<name>`, and turns errors into messages and exit statuses."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"arcspan.cli.{cmd_name}").command if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with stopping_quietly():
                return super().invoke(ctx)
        except OptionError as error:
            raise click.UsageError(str(error)) from None
        except ArcspanError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it at exit.
            if error.errno == errno.EPIPE:
                ctx.exit(0)
            raise click.ClickException(f"the output cannot be written: {error.strerror}") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="arcspan")
def main() -> None:
    """Parse text into trees.

    \b
    Example:
      arcspan parse --text "Carol eats chips with a fork."
    """
    logger = logging.getLogger("arcspan")
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.handlers = [logging.StreamHandler()]
    logger.handlers[0].setFormatter(logging.Formatter("arcspan: %(message)s"))
