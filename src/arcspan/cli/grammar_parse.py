"""`arcspan grammar parse`."""

import logging
import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

from arcspan.cli import options
from arcspan.draw.markup import Style, markup_for, plain_probability
from arcspan.errors import InputError, LimitError, OptionError
from arcspan.files import (
    STANDARD_STREAM,
    format_suffix,
    open_output,
    read_chunks,
    refuse_overwriting,
    source_name,
    split_lines,
)
from arcspan.grammar.grammar import Grammar
from arcspan.syntax.tree import Tree

if TYPE_CHECKING:
    from arcspan.grammar.chart import Chart

_DEFAULT_TREES = 20
_STYLES: dict[str, Style] = {".html": "html", ".htm": "html", ".tex": "latex"}
_log = logging.getLogger("arcspan")


@click.command()
@options.grammar
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option("--text", help="A sentence, in place of files.")
@click.option(
    "--show",
    type=click.Choice(["best", "all", "count", "probability", "chart"]),
    default="best",
    help="The best tree, all trees, their number, the sentence's probability, or the chart.  [default: best]",
)
@click.option(
    "--k-best",
    type=click.IntRange(min=1),
    metavar="K",
    help=f"List the K best trees.  [default: {_DEFAULT_TREES}, with --show all]",
)
@click.option(
    "--to", "style", type=click.Choice(["text", "html", "latex"]), help="The chart's form.  [default: by suffix]"
)
@click.option("--blank", is_flag=True, help="Leave the chart's cells empty, for an exercise.")
@click.option("--no-factors", is_flag=True, help="Leave the factors out of the chart.")
@click.option("--no-splits", is_flag=True, help="Leave the split points out of the chart.")
@options.normalise
@options.encoding
@options.output
def parse(
    grammar_path: str,
    files: tuple[str, ...],
    text: str | None,
    show: str,
    k_best: int | None,
    style: Style | None,
    blank: bool,
    no_factors: bool,
    no_splits: bool,
    normalise: bool,
    encoding: str,
    output: str,
) -> None:
    """Parse sentences: one a line, split at spaces. With no FILE or --text, read standard input.

    \b
    Examples:
      arcspan grammar parse examples/alice.pcfg --text "Alice called Bob from Cardiff" --show all
      arcspan grammar parse examples/alice.cfg sentences.txt --show chart --blank -o exercise.tex
    """
    if text is not None and files:
        raise OptionError("give files or --text, not both")
    if k_best and show not in ("best", "all"):
        raise OptionError(f"--k-best lists trees, so it does not go with --show {show}")
    if show != "chart" and (style or blank or no_factors or no_splits):
        raise OptionError("--to, --blank, --no-factors and --no-splits go with --show chart")
    if show == "chart" and (suffix := format_suffix(output)) in (".svg", ".png", ".pdf"):
        raise OptionError(f"a chart is written as text, .html or .tex, not as {suffix}")
    if text is None:
        files = files or (STANDARD_STREAM,)
    if grammar_path == STANDARD_STREAM and STANDARD_STREAM in files:
        raise OptionError("standard input cannot hold both the grammar and the sentences")
    refuse_overwriting(output, [grammar_path, *files])
    grammar = Grammar.load(grammar_path, normalise=normalise, encoding=encoding)
    if show == "probability":
        grammar.require_probabilities()
    show = "all" if k_best else show
    style = style or (_STYLES.get(format_suffix(output), "text") if show == "chart" else "text")
    markup = markup_for(style)
    drawing = {"style": style, "blank": blank, "factors": not no_factors, "splits": not no_splits}

    faults: list[InputError] = []
    with open_output(output) as stream:
        stream.write(markup.page[0].encode())
        for source, number, words in _sentences(files, text, encoding, faults):
            try:
                lines: Iterable[str] = [""] if show in ("best", "count", "probability") else []
                if words is not None:
                    chart = grammar.parse(words)
                    lines = _results(chart, show, k_best or _DEFAULT_TREES, drawing, source, number)
                stream.writelines(f"{line}\n".encode(errors="replace") for line in lines)
            except LimitError as error:
                _report(LimitError(error.cause, source, number), faults)
                stream.write(f"{markup.text(f'refused: {error.cause}')}\n".encode())
            if output == STANDARD_STREAM and STANDARD_STREAM in files:
                stream.flush()  # Someone may be typing, or waiting at the other end of a pipe.
        stream.write(markup.page[1].encode())
        if faults and sum(not isinstance(fault, LimitError) for fault in faults) == len(files) > 0:
            raise SystemExit(1)  # No file could be read, so an existing output stays as it is.
    if faults:
        raise SystemExit(1)


def _sentences(
    files: tuple[str, ...], text: str | None, encoding: str, faults: list[InputError]
) -> Iterator[tuple[str | None, int | None, list[str] | None]]:
    """Each line's place and words; None for a blank line. An empty `text` is the empty sentence."""
    if text is not None:
        for line in list(split_lines([text])) or [""]:
            yield None, None, line.split() or (None if text.strip() else [])
    for path in files:
        try:
            for number, line in enumerate(split_lines(read_chunks(path, encoding)), 1):
                yield source_name(path), number, line.split() or None
        except InputError as error:
            _report(error, faults)


def _report(error: InputError, faults: list[InputError]) -> None:
    _log.error("%s", error)
    faults.append(error)


def _results(
    chart: "Chart", show: str, most_trees: int, drawing: dict[str, Any], source: str | None, line: int | None
) -> Iterator[str]:
    if show == "best":
        tree = chart.best()
        yield tree_line(tree) if tree else f"no parse: {chart.explain()}"
        return
    if show == "all":
        yield from _tree_listing(chart, most_trees)
        return
    if show == "count":
        parsed = chart.count() > 0
        yield str(chart.count())
    elif show == "probability":
        parsed = chart.log_prob > -math.inf
        yield _probability("sentence", chart.log_prob)
    else:
        yield chart.draw(**drawing)
        parsed = chart.recognised
    if not parsed:
        _log.warning("%s", InputError(f"no parse: {chart.explain()}", source, line))


def _tree_listing(chart: "Chart", most: int) -> Iterator[str]:
    yield f"# {' '.join(chart.words)}"
    if not chart:
        yield f"no parse: {chart.explain()}"
    else:
        probability = f"; {_probability('sentence', chart.log_prob)}" if chart.grammar.probabilistic else ""
        yield f"# {_share_of_trees(chart, most)}{probability}"
        yield from (tree_line(tree) for _, tree in zip(range(most), chart.trees()))
    yield ""


def _share_of_trees(chart: "Chart", most: int) -> str:
    try:
        count = chart.count()
    except LimitError as error:  # The best trees are still at hand.
        return f"the best {most}; {error.cause}"
    total = "infinitely many" if count == math.inf else f"{count:,}"
    return f"{most} of {total} trees" if count > most else f"{total} tree{'s' * (count > 1)}"


def tree_line(tree: Tree) -> str:
    return str(tree) if tree.log_prob is None else f"{tree}\t{_probability('tree', tree.log_prob)}"


def _probability(of_what: str, log_prob: float) -> str:
    return f"{of_what} probability {plain_probability(log_prob)} (ln {round(log_prob, 6) + 0.0:.6f})"
