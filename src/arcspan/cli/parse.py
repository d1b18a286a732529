"""`arcspan parse`."""

import gc
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import click

from arcspan.cli import options
from arcspan.errors import InputError
from arcspan.files import STANDARD_STREAM, refuse_overwriting
from arcspan.formats import PARSE_OUTPUT_FORMATS, RAW_FORMATS, READERS, TREE_FORMATS, format_of, tree_format_of, write
from arcspan.syntax.sentence import Sentence

_log = logging.getLogger("arcspan")


@click.command("parse")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option("--text", help="Parse this instead of files.")
@click.option("-m", "--model", metavar="MODEL", help="[default: the bundled English model]")
@options.output
@click.option(
    "--from",
    "input_format",
    type=click.Choice([*RAW_FORMATS, *READERS]),
    help="lines is a sentence a line; tokens is the same, split at spaces.  [default: by suffix, else text]",
)
@click.option(
    "--to",
    "output_format",
    type=click.Choice(PARSE_OUTPUT_FORMATS),
    help="ptb is one tree in brackets a line; drawing is for the terminal.  [default: by suffix, else conllu]",
)
@click.option("--constituents", is_flag=True, help="Give both kinds of tree.")
@click.option("--order", type=click.Choice(["o1", "o2sib", "o2g", "o3g"]), help="[default: the model's]")
@click.option(
    "--prune", type=click.FloatRange(0, 1), metavar="P", help="The high orders drop heads less likely than P."
)
@click.option("--projective/--crossing", default=None, help="Whether arcs may cross.  [default: the model's]")
@click.option("--no-lower-orders", is_flag=True, help="Score a high order's own parts alone, as an ablation.")
@click.option("--keep", default="", metavar="COLUMNS", help="Given values that stay and bind the rest, e.g. upos,xpos.")
@click.option("--confidence", is_flag=True, help="Add the probability of each head, label, tag, phrase and tree.")
@click.option("--k-best", type=click.IntRange(min=1), metavar="K", help="Give each sentence K times, best tree first.")
@click.option(
    "--least-sure", type=click.IntRange(min=1), metavar="N", help="Give only the N sentences most worth checking."
)
@options.offsets
@click.option("--jobs", type=click.IntRange(min=1), metavar="N", help="Cores to use.  [default: all]")
@options.encoding
def command(
    files: tuple[str, ...],
    text: str | None,
    model: str | None,
    output: str,
    input_format: str | None,
    output_format: str | None,
    constituents: bool,
    order: str | None,
    prune: float | None,
    projective: bool | None,
    no_lower_orders: bool,
    keep: str,
    confidence: bool,
    k_best: int | None,
    least_sure: int | None,
    offsets: bool,
    jobs: int | None,
    encoding: str,
) -> None:
    """Parse files, or standard input, into dependency and constituency trees.

    \b
    Examples:
      arcspan parse --text "Carol eats chips with a fork."
      arcspan parse book.txt -o book.conllu
      arcspan parse book.txt --to ptb
    """
    if files and text is not None:
        raise click.UsageError("give files or --text, not both")
    refuse_overwriting(output, [*files, *filter(None, [model])])
    from arcspan.parser import Report, load

    parser, report = load(model), Report()
    gc.freeze()  # The collector need not walk the libraries and the model again and again.
    inputs: list[tuple[Callable[[], Iterator[Sentence]], str]]
    if text is None:
        formats = [(path, input_format or format_of(path)) for path in files or [STANDARD_STREAM]]
        inputs = [(partial(parser.split_file, path, format, encoding), format) for path, format in formats]
    else:
        inputs = [(partial(parser.split, text, input_format or "text"), "text")]
    unread: list[InputError] = []
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    output_format = output_format or tree_format_of(output)
    if confidence and output_format == "ptb":
        _log.warning("brackets have no place for probabilities; use --constituents with --to conllu or jsonl")
    parsed = parser.stream(
        _sentences(inputs, unread),
        report,
        constituents=constituents or output_format == "ptb",
        dependencies=output_format != "ptb",
        order=order,
        prune=prune,
        projective=projective,
        lower_orders=not no_lower_orders,
        keep=keep,
        confidence=confidence,
        k_best=k_best,
        least_sure=least_sure,
        jobs=jobs or cores,
    )
    write(parsed, output, output_format, offsets)
    if report.joined_from_fragments:
        _log.warning("sentences whose tree was joined from fragments: %d", report.joined_from_fragments)
    if report.enhanced_graphs_dropped:
        _log.warning(
            "sentences that lost their enhanced graph, as their tree changed: %d",
            report.enhanced_graphs_dropped,
        )
    if unread or report.unparsed:
        raise SystemExit(1)


def _sentences(
    inputs: Sequence[tuple[Callable[[], Iterator[Sentence]], str]], unread: list[InputError]
) -> Iterator[Sentence]:
    """All the inputs' sentences. It raises, which leaves an old output file alone, only if no input could be read."""
    for number, (split, format) in enumerate(inputs, 1):
        try:
            for sentence in split():
                if len(inputs) > 1 and format not in TREE_FORMATS:  # The ids that we make stay unique.
                    sentence.comments = [
                        line.replace("sent_id = ", f"sent_id = {number}-", line.startswith("# sent_id"))
                        for line in sentence.comments
                    ]
                yield sentence
        except InputError as error:
            unread.append(error)
            if len(unread) == len(inputs):
                raise
            click.ClickException(str(error)).show()
