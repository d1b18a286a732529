"""`arcspan train`."""

import click

from arcspan.cli import options
from arcspan.training import train


@click.command("train")
@click.argument("treebanks", nargs=-1, required=True, metavar="TRAIN...")
@click.option(
    "--dev",
    multiple=True,
    required=True,
    metavar="DEV",
    help="Held-out trees that choose the epoch. May repeat.",
)
@click.option("-o", "--output", required=True, metavar="MODEL", help="The model file to write.")
@click.option("--recipe", default="fast", metavar="fast|paper|FILE.toml", help="[default: fast]")
@click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="KEY=VALUE",
    help="Override a setting of the recipe. May repeat.",
)
@options.encoding
def command(
    treebanks: tuple[str, ...],
    dev: tuple[str, ...],
    output: str,
    recipe: str,
    assignments: tuple[str, ...],
    encoding: str,
) -> None:
    """Train a model on CoNLL-U treebanks. After a kill, the same command goes on from the last epoch.

    \b
    Example:
      arcspan train train.conllu --dev dev.conllu -o my.arcspan --set epochs=20
    """
    settings = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise click.UsageError(f"--set takes KEY=VALUE, not {assignment!r}")
        settings[key.strip()] = value.strip().strip("\"'")
    train(treebanks, dev, output, recipe=recipe, settings=settings, encoding=encoding)
