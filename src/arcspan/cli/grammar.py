"""`arcspan grammar`, and its commands that check a grammar, convert it, or sample from it."""

import random

import click

from arcspan.cli import options
from arcspan.cli.grammar_counts import estimate, rules
from arcspan.cli.grammar_parse import parse, tree_line
from arcspan.errors import InputError
from arcspan.files import STANDARD_STREAM, open_output, read_chunks, refuse_overwriting, source_name, split_lines
from arcspan.grammar.check import check_rules
from arcspan.grammar.grammar import Grammar
from arcspan.grammar.rules import normalised
from arcspan.grammar.text import read_rules, write_rules


@click.group(commands=[parse, estimate, rules])
def command() -> None:
    """Parse with, check or estimate a context-free grammar.

    \b
    Example:
      arcspan grammar parse examples/alice.pcfg --text "Alice called Bob from Cardiff"
    """


@command.command()
@options.grammar
@options.normalise
@options.encoding
@options.output
def cnf(grammar_path: str, normalise: bool, encoding: str, output: str) -> None:
    """Convert to Chomsky normal form. Every sentence keeps its probability.

    \b
    Example:
      arcspan grammar cnf examples/recipes.pcfg -o recipes-cnf.pcfg
    """
    refuse_overwriting(output, [grammar_path])
    Grammar.load(grammar_path, normalise=normalise, encoding=encoding).to_cnf().save(output)


@command.command()
@options.grammar
@options.normalise
@options.encoding
@click.option("-o", "--output", metavar="FILE", help="Write the grammar here, mended by --normalise.")
def check(grammar_path: str, normalise: bool, encoding: str, output: str | None) -> None:
    """Find the mistakes in a grammar.

    These are undefined, unreachable and unproductive categories, cycles, and sums that are not 1. The exit status is 1
    if there is an error, and 0 if there are only warnings.

    \b
    Examples:
      arcspan grammar check examples/alice.cfg
      arcspan grammar check counts.pcfg --normalise -o mended.pcfg
    """
    source = source_name(grammar_path)
    refuse_overwriting(output or STANDARD_STREAM, [grammar_path])
    text = read_rules(split_lines(read_chunks(grammar_path, encoding)), source)
    if normalise:
        text = text._replace(rules=normalised(text.rules))
    findings = check_rules(text)
    errors, warnings = (sum(finding.level == level for finding in findings) for level in ("error", "warning"))
    lines = [str(InputError(str(finding), source, finding.line)) for finding in findings]
    lines.append(f"{source}: rules: {len(text.rules):,}; errors: {errors:,}; warnings: {warnings:,}")
    click.echo("\n".join(lines), err=output == STANDARD_STREAM)
    if output:
        with open_output(output) as stream:
            stream.write(write_rules(text.rules, text.start).encode())
    if errors:
        raise SystemExit(1)


@command.command()
@options.grammar
@click.option("-n", "--number", type=click.IntRange(min=0), default=10, show_default=True, help="How many.")
@click.option("--seed", type=int, help="The same seed gives the same sentences.")
@click.option("--max-words", type=click.IntRange(min=0), default=100, show_default=True, help="The longest.")
@click.option("--trees", is_flag=True, help="Print each sentence's tree.")
@options.normalise
@options.encoding
@options.output
def generate(
    grammar_path: str,
    number: int,
    seed: int | None,
    max_words: int,
    trees: bool,
    normalise: bool,
    encoding: str,
    output: str,
) -> None:
    """Print random sentences of the grammar.

    \b
    Example:
      arcspan grammar generate examples/alice.pcfg -n 3 --seed 1
    """
    refuse_overwriting(output, [grammar_path])
    grammar, chance = Grammar.load(grammar_path, normalise=normalise, encoding=encoding), random.Random(seed)
    with open_output(output) as stream:
        for _ in range(number):
            tree = grammar.generate_tree(chance, max_words)
            stream.write(f"{tree_line(tree) if trees else ' '.join(tree.leaves())}\n".encode())
