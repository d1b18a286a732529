"""`arcspan draw`."""

import logging
from collections.abc import Iterator
from itertools import chain, islice
from typing import get_args

import click

from arcspan.cli import options
from arcspan.draw.figure import Figure, Trees
from arcspan.draw.pictures import PictureStyle, figures_of, write_figures
from arcspan.errors import InputError, OptionError
from arcspan.files import STANDARD_STREAM, refuse_overwriting, source_name
from arcspan.formats import TREE_FORMATS, read_sentences


@click.command("draw")
@click.argument("file", default=STANDARD_STREAM)
@options.output
@click.option("--to", "style", type=click.Choice(get_args(PictureStyle)), help="[default: by suffix, else text]")
@click.option(
    "--from",
    "input_format",
    type=click.Choice(TREE_FORMATS),
    help="[default: by suffix, else conllu or ptb by the first row]",
)
@click.option("--trees", type=click.Choice(get_args(Trees)), default="both", help="[default: all that FILE has]")
@click.option("--against", metavar="GOLD", help="Show only where FILE differs from GOLD, with the differences marked.")
@click.option("--id", "ids", multiple=True, metavar="SENT_ID", help="Draw only this sentence. Can be repeated.")
@click.option("--first", type=click.IntRange(1, 10**9), metavar="N", help="Stop after N sentences.")
@options.encoding
def command(
    file: str,
    output: str,
    style: PictureStyle | None,
    input_format: str | None,
    trees: Trees,
    against: str | None,
    ids: tuple[str, ...],
    first: int | None,
    encoding: str,
) -> None:
    """Draw trees in the terminal, or as SVG, HTML or LaTeX.

    \b
    Examples:
      arcspan parse --text "Carol eats chips with a fork." | arcspan draw -o carol.svg
      arcspan draw parsed.conllu --against gold.conllu -o errors.html
    """
    if file == against == STANDARD_STREAM:
        raise OptionError("standard input cannot hold both files")
    refuse_overwriting(output, [file, *filter(None, [against])])
    sentences = read_sentences(file, input_format, encoding)
    gold = None if against is None else read_sentences(against, None, encoding)
    groups: Iterator[list[Figure]]
    if gold is None:
        groups = figures_of((sentence for sentence in sentences if not ids or sentence.id in ids), trees)
    else:
        groups = (g for g in figures_of(sentences, trees, gold) if not ids or any(f.id in ids for f in g))
    opening = list(islice(groups, 1))
    if not opening and ids and gold is None:
        raise InputError(f"no sentence has the id {' or '.join(ids)}", source_name(file))
    write_figures(islice(chain(opening, groups), first), output, style)
    if not opening:
        logging.getLogger("arcspan").info("there are no %s to draw", "sentences" if gold is None else "differences")
