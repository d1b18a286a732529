"""Penn Treebank brackets."""

from collections.abc import Iterable, Iterator

from arcspan.syntax.brackets import read_trees
from arcspan.syntax.sentence import Sentence
from arcspan.syntax.transforms import tagged


def read_ptb(lines: Iterable[str], source: str | None = None) -> Iterator[Sentence]:
    """Each tree as it stands, with its words and tags. A failed parse, `(())`, is a sentence with no words."""
    for tree, line, leaves, parents in read_trees(lines, source):
        forms, tags = tagged(leaves, parents)
        sentence = Sentence.from_forms(forms)
        sentence.xpos, sentence.tree, sentence.source, sentence.line = tags, tree, source, line
        yield sentence


def format_ptb(sentence: Sentence) -> str:
    if sentence.tree is None:
        raise sentence.error("it has no constituency tree to write in brackets; `arcspan parse --to ptb` gives it one")
    return f"{sentence.tree}\n"
