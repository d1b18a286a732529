"""`arcspan parse`."""

import gc
import logging
import os

import click

from arcspan.cli import options
from arcspan.files import STANDARD_STREAM
from arcspan.formats import PARSE_OUTPUT_FORMATS, RAW_FORMATS, READERS

_log = logging.getLogger("arcspan")


@click.command("parse")
@click.argument("files", nargs=-1, metavar="[FILE|FOLDER]...")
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
@click.option(
    "--order",
    type=click.Choice(["o1", "o2sib", "o2g", "o3g"]),
    help="Score arcs alone, or with siblings, grandparents, or both.  [default: the model's]",
)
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
@click.option("--cluster", metavar="ADDRESS", help="Use the workers of this Dask scheduler instead.")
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
    cluster: str | None,
    encoding: str,
) -> None:
    """Parse text into dependency and constituency trees.

    With no FILE, FOLDER or --text, read standard input. If OUT is a folder, each input gets a file in it, and a second
    run skips those that are finished.

    \b
    Examples:
      arcspan parse --text "Carol eats chips with a fork." --to drawing
      arcspan parse book.txt -o book.conllu
      arcspan parse book.txt --to ptb
      arcspan parse texts/ -o parsed/
    """
    if files and text is not None:
        raise click.UsageError("give files or --text, not both")
    if jobs and cluster:
        raise click.UsageError("give --jobs or --cluster, not both")
    from arcspan.corpus import parse_files

    gc.freeze()  # The collector need not walk the libraries again and again.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    report = parse_files(
        files or ([STANDARD_STREAM] if text is None else []),
        output,
        text=text,
        model=model,
        format=input_format,
        to=output_format,
        offsets=offsets,
        encoding=encoding,
        cluster=cluster,
        on_fault=lambda fault: click.ClickException(str(fault)).show(),
        constituents=constituents,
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
    counts = {
        "files skipped, as an earlier run finished them": report.skipped,
        "sentences whose tree was joined from fragments": report.joined_from_fragments,
        "sentences that keep a tree from the input, of a kind that was not predicted": report.trees_copied,
        "sentences that lost their enhanced graph, as their tree changed": report.enhanced_graphs_dropped,
    }
    for what, count in counts.items():
        if count:
            _log.warning("%s: %d", what, count)
    if report.faults or report.unparsed:
        raise SystemExit(1)
