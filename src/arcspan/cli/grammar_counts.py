"""`arcspan grammar estimate` and `arcspan grammar rules`: what a treebank's rules come to."""

import logging
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches

import click
from rich.cells import cell_len

from arcspan.cli import options
from arcspan.errors import InputError, OptionError
from arcspan.files import open_output, refuse_overwriting, source_name
from arcspan.formats import read_sentences
from arcspan.grammar.estimate import RightSide, estimated_grammar, headed_rules
from arcspan.syntax.head_rules import load_head_rules
from arcspan.syntax.transforms import cleaned
from arcspan.syntax.tree import Tree

_log = logging.getLogger("arcspan")
_treebanks = click.argument("treebanks", nargs=-1, required=True, metavar="TREEBANK...")


@click.command()
@_treebanks
@options.encoding
@options.output
def estimate(treebanks: tuple[str, ...], encoding: str, output: str) -> None:
    """Write a treebank's PCFG: each rule's count over its left side's. Traces and function tags are left out.

    \b
    Example:
      arcspan grammar estimate examples/meals.ptb -o meals.pcfg
    """
    refuse_overwriting(output, treebanks)
    estimated_grammar(_trees(treebanks, encoding)).save(output)


@click.command()
@_treebanks
@click.option("--symbol", default="VP", show_default=True, help="The rules' left side.")
@click.option("--heads", metavar="WORD,...", help="A column for each, in any case.  [default: the 4 commonest]")
@click.option("--head-rules", default="collins", show_default=True, metavar="collins|content|FILE")
@click.option("--top", type=click.IntRange(min=0), default=10, show_default=True, help="Rules to list; 0 for all.")
@options.encoding
@options.output
def rules(
    treebanks: tuple[str, ...], symbol: str, heads: str | None, head_rules: str, top: int, encoding: str, output: str
) -> None:
    """Show how a symbol's rules depend on its head word.

    In --heads, take/took/taken makes one column of several forms.

    \b
    Examples:
      arcspan grammar rules examples/meals.ptb --symbol VP --heads eats,likes
      arcspan grammar rules train.ptb --symbol VP --heads come,take,think,want
    """
    names = [name.strip() for name in (heads or "").split(",") if name.strip()]
    if heads is not None and not names:
        raise OptionError("--heads takes words with commas between them")
    refuse_overwriting(output, [*treebanks, head_rules])
    finder, labels = load_head_rules(head_rules), set()
    by_head: dict[str, Counter[RightSide]] = {}
    for tree in _trees(treebanks, encoding):
        for label, side, word in headed_rules(tree, finder):
            labels.add(label)
            if label == symbol:
                by_head.setdefault(word.casefold(), Counter())[side] += 1
    if not by_head:
        known = get_close_matches(symbol.upper(), labels) or sorted(labels)[:30]
        raise InputError(f"the treebank has no {symbol}; try {' '.join(known)}")

    columns: dict[str, Counter[RightSide]] = {}
    for name in names or sorted(by_head, key=lambda word: (-by_head[word].total(), word))[:4]:
        forms = [word] if (word := name.casefold()) in by_head else dict.fromkeys(word.split("/"))
        columns[name] = sum((by_head.get(form, Counter()) for form in forms), Counter())
        if not columns[name]:
            _log.warning("no %s has the head word %r", symbol, name)
    with open_output(output) as stream:
        stream.writelines(f"{line}\n".encode() for line in _table(symbol, columns, top))


def _trees(paths: tuple[str, ...], encoding: str) -> Iterator[Tree]:
    for path in paths:
        found = False
        for sentence in read_sentences(path, None, encoding):
            if sentence.tree and (tree := cleaned(sentence.tree)).children:
                found = True
                yield tree
        if not found:
            raise InputError("there are no trees in brackets in it", source_name(path))


def _table(symbol: str, columns: dict[str, Counter[RightSide]], top: int) -> Iterator[str]:
    """P(rule | symbol, head word), with the rules that have most of it first."""
    totals = [counts.total() for counts in columns.values()]
    sides = {side: None for counts in columns.values() for side in counts}
    shares = {side: [counts[side] / (n or 1) for counts, n in zip(columns.values(), totals)] for side in sides}
    rows = [["Rule", *columns]]
    for side in sorted(shares, key=lambda side: -sum(shares[side]))[: top or None]:
        spelled = " ".join(child if isinstance(child, str) else child.word for child in side)
        rows.append(
            [f"{symbol} → {spelled}", *(f"{share:.3f}" if n else "-" for share, n in zip(shares[side], totals))]
        )
    rows.append([f"Count of {symbol}", *(f"{total:,}" for total in totals)])
    widths = [max(map(cell_len, column)) for column in zip(*rows)]
    for name, *cells in rows:
        padded = ["  " + " " * (width - cell_len(cell)) + cell for cell, width in zip(cells, widths[1:])]
        yield name + " " * (widths[0] - cell_len(name)) + "".join(padded)
