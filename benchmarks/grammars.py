"""Time arcspan and NLTK side by side on two large grammars, and check that they agree.

Example: python benchmarks/grammars.py DATA
DATA holds commandtalk/ and a treebank folder with train.ptb.xz and dev.ptb.xz.
"""

import lzma
import math
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click
import nltk

from arcspan import Grammar, Tree
from arcspan.grammar.rules import Rule, Terminal

Result = TypeVar("Result")


def timed(job: Callable[[], Result], repeats: int = 1) -> tuple[float, Result]:
    """The median processor time, and the result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = job()
        times.append(time.process_time() - start)
    return sorted(times)[repeats // 2], result


def report(task: str, ours: float, theirs: float) -> None:
    print(f"{task:<44} arcspan {ours:8.4f} s   NLTK {theirs:7.2f} s   {theirs / ours:9,.1f}×", flush=True)


def require(agreed: bool, what: str) -> None:
    if not agreed:
        raise click.ClickException(f"{what} differ")


def commandtalk(folder: Path) -> None:
    path = folder / "commandtalk.cfg.xz"
    text = lzma.decompress(path.read_bytes()).decode("latin-1")
    cases = re.findall(r"^(\d+) : (.*)", (folder / "commandtalk_sentences.txt").read_text("latin-1"), re.M)
    expected, sentences = [int(count) for count, _ in cases], [words.split() for _, words in cases]

    def load() -> Grammar:
        grammar = Grammar.from_text(text)
        grammar.parse(sentences[0]).count()  # So that loading pays for the tables.
        return grammar

    ours, grammar = timed(load, 3)
    theirs, reference = timed(lambda: nltk.CFG.fromstring(text))
    report(f"CommandTalk: load {len(grammar.rules):,} rules", ours, theirs)

    parser = nltk.LeftCornerChartParser(reference)

    def count_with_nltk(words: list[str]) -> int:
        try:
            return sum(1 for _ in parser.parse(words))
        except ValueError:  # A word is not in the grammar.
            return 0

    ours, counts = timed(lambda: [grammar.parse(words).count() for words in sentences], 5)
    theirs, their_counts = timed(lambda: list(map(count_with_nltk, sentences)))
    require(counts == their_counts == expected, "the counts")
    report(f"CommandTalk: count {len(cases)} sentences' trees", ours, theirs)
    ours, counts = timed(lambda: [len(list(grammar.parse(words).trees())) for words in sentences], 3)
    require(counts == expected, "the numbers of trees")
    report(f"CommandTalk: build all {sum(counts)} trees", ours, theirs)

    with tempfile.NamedTemporaryFile("w") as batch:
        print(*(words for _, words in cases), sep="\n", file=batch, flush=True)
        call = ["grammar", "parse", str(path), batch.name, "--show", "count", "--encoding", "latin-1"]
        start = time.perf_counter()
        done = subprocess.run([sys.executable, "-m", "arcspan", *call], capture_output=True, check=True)
        print(f"CommandTalk: the whole command, wall time    arcspan {time.perf_counter() - start:8.4f} s")
    require(list(map(int, done.stdout.split())) == expected, "the command's counts")


def read_treebank(path: Path) -> list[nltk.Tree]:
    """The trees under TOP, without traces and function tags."""

    def stripped(node: Tree) -> nltk.Tree:
        children = [child if isinstance(child, str) else stripped(child) for child in node.children]
        label = re.sub(r"(?<=\w)[-=].+", "", node.label) or "TOP"
        return nltk.Tree(label, [child for child in children if len(child) and label != "-NONE-"])

    forest = Tree.from_text(f"(ALL {lzma.decompress(path.read_bytes()).decode()})")
    return [tree for tree in stripped(forest) if len(tree)]


def treebank(folder: Path, sentence_count: int, length: int) -> None:
    productions = [rule for tree in read_treebank(folder / "train.ptb.xz") for rule in tree.productions()]
    reference = nltk.induce_pcfg(productions[0].lhs(), productions)
    rules = [
        Rule(str(p.lhs()), tuple(Terminal(s) if isinstance(s, str) else str(s) for s in p.rhs()), p.prob())
        for p in reference.productions()
    ]
    grammar = Grammar(rules, str(reference.start()))
    candidates = [tree.leaves() for tree in read_treebank(folder / "dev.ptb.xz")]
    covered = [words for words in candidates if len(words) == length and grammar.parse(words)]
    sentences = covered[:sentence_count]

    parser = nltk.ViterbiParser(reference, max_time=None)
    ours, trees = timed(lambda: [grammar.parse(words).best() for words in sentences], 21)
    theirs, their_trees = timed(lambda: [next(parser.parse(words)) for words in sentences])
    pairs = zip(trees, their_trees)
    require(all(math.isclose(a.log_prob, math.log(b.prob())) for a, b in pairs), "the best probabilities")
    report(f"{folder.name}, {len(rules):,} rules: {len(sentences)} × {length} words", ours, theirs)
    for task, job in {"best tree": lambda chart: chart.best(), "sum": lambda chart: chart.log_prob}.items():
        ours, _ = timed(lambda job=job: [job(grammar.parse(words)) for words in covered], 3)
        label = f"{folder.name}: {task}, mean of {len(covered)} sentences"
        print(f"{label:<44} arcspan {ours / len(covered):8.4f} s")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--treebank", "name", default="en_craft", show_default=True)
@click.option("--sentences", default=1, show_default=True, help="How many NLTK's ViterbiParser gets.")
@click.option("--length", default=15, show_default=True)
@click.option("--only", type=click.Choice(["commandtalk", "treebank"]))
def main(data: Path, name: str, sentences: int, length: int, only: str | None) -> None:
    warm_up = Grammar.from_text("S -> 'a'").parse("a")  # Imports numba and loads the kernel.
    require(warm_up.count() == 1, "the warm-up counts")
    if only != "treebank":
        commandtalk(data / "commandtalk")
    if only != "commandtalk":
        treebank(data / name, sentences, length)


if __name__ == "__main__":
    main()
