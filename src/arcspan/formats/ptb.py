"""Penn Treebank brackets."""

import re
from collections.abc import Iterable, Iterator

from arcspan.formats.text import numbered
from arcspan.syntax.brackets import read_trees
from arcspan.syntax.sentence import Sentence
from arcspan.syntax.transforms import tagged

_BREAK = re.compile(r"[\t\r\n]")


def read_ptb(lines: Iterable[str], source: str | None = None) -> Iterator[Sentence]:
    """Each tree as it stands, with its words and tags. A failed parse, `(())`, is a sentence with no words."""
    for number, (tree, line, leaves, parents) in enumerate(read_trees(lines, source), 1):
        forms, tags = tagged(leaves, parents)
        sentence = numbered(forms, number)
        sentence.xpos, sentence.tree, sentence.source, sentence.line = tags, tree, source, line
        if not (text := "".join(forms)).isprintable() and _BREAK.search(text):
            raise sentence.error("a word holds a tab or a line break")
        yield sentence


def format_ptb(sentence: Sentence) -> str:
    if sentence.tree is None:
        raise sentence.error("it has no constituency tree to write in brackets; `arcspan parse --to ptb` gives it one")
    return f"{sentence.tree}\n"
