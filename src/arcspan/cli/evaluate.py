"""`arcspan evaluate`."""

import gc
import json

import click

from arcspan.cli import options
from arcspan.evaluation import Comparison


@click.command("evaluate")
@click.argument("gold")
@click.argument("system")
@click.option("--json", "as_json", is_flag=True, help="Print the F1 scores as one flat JSON object.")
@click.option("--no-punct", is_flag=True, help="Leave punctuation out of UAS, LAS and CM.")
@click.option(
    "--punct-tags",
    metavar="TAGS",
    help="The gold UPOS or XPOS tags to leave out, parted by spaces or commas; implies --no-punct.  [default: PUNCT]",
)
@options.encoding
def command(gold: str, system: str, as_json: bool, no_punct: bool, punct_tags: str | None, encoding: str) -> None:
    """Score SYSTEM against GOLD: the CoNLL 2018 metrics, Root and CM. Their tokens may differ.

    \b
    Example:
      arcspan evaluate gold.conllu parsed.conllu --no-punct
    """
    gc.disable()  # Both files stay in memory to the end.
    comparison = Comparison(gold, system, no_punct, punct_tags, encoding)
    if as_json:
        click.echo(json.dumps({name: round(score, 2) for name, score in comparison.scores().items()}))
        return
    click.echo(f"{'Metric':10}{'Precision':>10}{'Recall':>10}{'F1':>10}")
    for name, counts in comparison.counts.items():
        click.echo(f"{name:10}{counts.precision:10.2f}{counts.recall:10.2f}{counts.f1:10.2f}")
