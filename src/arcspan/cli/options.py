"""Options that several commands share."""

import click

from arcspan.files import STANDARD_STREAM, check_encoding


def _checked_encoding(_: click.Context, __: click.Parameter, name: str) -> str:
    check_encoding(name)
    return name


encoding = click.option(
    "--encoding", default="utf-8", callback=_checked_encoding, metavar="NAME", help="Of the input.  [default: UTF-8]"
)
output = click.option("-o", "--output", default=STANDARD_STREAM, metavar="OUT", help="[default: standard output]")
offsets = click.option("--offsets", is_flag=True, help="Add TokenRange=start:end to MISC.")
grammar = click.argument("grammar_path", metavar="GRAMMAR")
normalise = click.option(
    "--normalise", "--normalize", is_flag=True, help="Scale each category's probabilities to sum to 1."
)
