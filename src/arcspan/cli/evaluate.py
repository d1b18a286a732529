"""`arcspan evaluate`."""

import gc
import json
import logging
from collections.abc import Iterator

import click

from arcspan.cli import options
from arcspan.evaluation import SAMPLES, Comparison
from arcspan.metrics.brackets import SHORT_SUFFIX
from arcspan.metrics.details import Row, Tables

_log = logging.getLogger("arcspan")


@click.command("evaluate")
@click.argument("gold")
@click.argument("system")
@click.option("--json", "as_json", is_flag=True, help="Print the scores as one flat JSON object, with any tables.")
@click.option("--no-punct", is_flag=True, help="Leave punctuation out of UAS, LAS and CM.")
@click.option(
    "--punct-tags",
    metavar="TAGS",
    help="The gold UPOS or XPOS tags to leave out, parted by spaces or commas; implies --no-punct.  [default: PUNCT]",
)
@click.option("--details", is_flag=True, help="Add tables by label and length, and the commonest confusions.")
@click.option("--against", metavar="OTHER", help="Compare SYSTEM with another system's file by a paired bootstrap.")
@click.option("--samples", type=click.IntRange(min=1), default=SAMPLES, show_default=True, help="Draws for --against.")
@click.option("--seed", type=int, default=0, show_default=True, help="Of those draws.")
@options.encoding
def command(
    gold: str,
    system: str,
    as_json: bool,
    no_punct: bool,
    punct_tags: str | None,
    details: bool,
    against: str | None,
    samples: int,
    seed: int,
    encoding: str,
) -> None:
    """Score SYSTEM against GOLD.

    Dependencies are scored as in CoNLL 2018, and brackets as by EVALB. The two may split the text differently.

    \b
    Examples:
      arcspan evaluate gold.conllu parsed.conllu --no-punct
      arcspan evaluate gold.ptb parsed.ptb --details --against older.ptb
    """
    gc.disable()  # The files stay in memory to the end.
    comparison = Comparison(gold, system, no_punct, punct_tags, encoding)
    for kind, is_copied in ("head", comparison.has_gold_heads), ("constituency tree", comparison.has_gold_trees):
        if is_copied:
            _log.warning("every %s is the gold's; `parse` copies from its input what it does not predict", kind)
    tables = comparison.tables(details, against, samples, seed)
    if as_json:
        rounded = {title: list(map(_rounded, rows)) for title, rows in tables.items()}
        click.echo(json.dumps({**_rounded({**comparison.scores()}), **rounded}))
    else:
        click.echo("\n\n".join(map("\n".join, _sections(comparison, tables))))


def _decimals(name: str) -> int:
    return 4 if name == "p" else 2


def _rounded(row: Row) -> Row:
    return {name: round(value, _decimals(name)) if isinstance(value, float) else value for name, value in row.items()}


def _sections(comparison: Comparison, tables: Tables) -> Iterator[list[str]]:
    if counts := comparison.dependency_counts:
        rows = [f"{name:10}{c.precision:10.2f}{c.recall:10.2f}{c.f1:10.2f}" for name, c in counts.items()]
        yield [f"{'Metric':10}{'Precision':>10}{'Recall':>10}{'F1':>10}", *rows]
    if scores := comparison.bracket_scores:
        names = [name for name in scores if not name.endswith(SHORT_SUFFIX)]
        short = f"{SHORT_SUFFIX} words"
        yield _aligned([{"Brackets": name, "All": scores[name], short: scores[name + SHORT_SUFFIX]} for name in names])
    for title, table in tables.items():
        yield [title.capitalize(), *(_aligned(table) if table else ["none"])]


def _aligned(rows: list[Row]) -> list[str]:
    """Names to the left, numbers to the right."""
    columns = []
    for name, first in rows[0].items():
        cells = [
            name,
            *(f"{row[name]:.{_decimals(name)}f}" if isinstance(first, float) else str(row[name]) for row in rows),
        ]
        width = max(map(len, cells))
        columns.append([cell.ljust(width) if isinstance(first, str) else cell.rjust(width) for cell in cells])
    return list(map("   ".join, zip(*columns)))
