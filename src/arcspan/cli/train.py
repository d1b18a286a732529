"""`arcspan train`."""

import click

from arcspan.cli import options
from arcspan.training import DEVICES, train
from arcspan.training.recipe import BUILT_IN


class _Command(click.Command):
    """Gives `--raw` all the files after it, where click would take the second for a treebank."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled: list[str] = []
        for argument in args:
            continues = spelled[-2:-1] == ["--raw"] and not argument.startswith("-")
            spelled += ["--raw", argument] if continues else [argument]
        return super().parse_args(ctx, spelled)


@click.command("train", cls=_Command)
@click.argument("treebanks", nargs=-1, required=True, metavar="TRAIN...")
@click.option(
    "--dev", multiple=True, metavar="DEV", help="Trees that choose the epoch. May repeat.  [default: a tenth]"
)
@click.option("-o", "--output", required=True, metavar="MODEL", help="The model file to write.")
@click.option("--recipe", metavar="NAME|FILE.toml", help=f"One of {', '.join(BUILT_IN)}.  [default: fast]")
@click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Override a setting of the recipe. May repeat."
)
@click.option("--init", metavar="MODEL", help='Go on from a model file, or from "bundled".')
@click.option("--teacher", metavar="MODEL", help='Learn also from how this model, or "bundled", parses the raw text.')
@click.option("--raw", multiple=True, metavar="FILE...", help="Text for the teacher, up to the next option.")
@click.option("--device", type=click.Choice(DEVICES), help="[default: cuda where there is a GPU]")
@options.encoding
def command(
    treebanks: tuple[str, ...],
    dev: tuple[str, ...],
    output: str,
    recipe: str | None,
    assignments: tuple[str, ...],
    init: str | None,
    teacher: str | None,
    raw: tuple[str, ...],
    device: str | None,
    encoding: str,
) -> None:
    """Train a model on treebanks in CoNLL-U or brackets. After a kill, the same command goes on from the last epoch.

    \b
    Examples:
      arcspan train train.conllu --dev dev.conllu -o my.arcspan --set epochs=20
      arcspan train train.ptb --recipe pcfg -o my.arcspan
      arcspan train corrected.conllu --init bundled -o my.arcspan
      arcspan train train.conllu --teacher big.arcspan --raw *.txt -o my.arcspan
    """
    settings = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise click.UsageError(f"--set takes KEY=VALUE, not {assignment!r}")
        settings[key.strip()] = value.strip().strip("\"'")
    train(
        treebanks,
        dev,
        output,
        recipe=recipe,
        settings=settings,
        init=init,
        teacher=teacher,
        raw=raw,
        device=device,
        encoding=encoding,
    )
