"""Reading brackets, beside NLTK. Usage: brackets.py DATA, where DATA holds en_craft and en_gum."""

import lzma
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

import nltk
from harness import restart_on_one_core
from nltk.corpus.reader import BracketParseCorpusReader

from arcspan.formats import read_sentences
from arcspan.syntax import brackets


def cpu_seconds(trees):
    brackets._analyse.cache_clear()  # Each round starts as a new process would.
    started = time.process_time()
    deque(trees(), 0)
    return time.process_time() - started


def compare(packed, separator, folder):
    text = lzma.decompress(packed.read_bytes()).decode()
    path = folder / "trees.ptb"
    path.write_text(text, encoding="utf-8")
    texts = list(filter(str.strip, text.split(separator)))
    readers = {
        "arcspan": lambda: read_sentences(path),
        "Tree.fromstring": lambda: map(nltk.Tree.fromstring, texts),
        "BracketParseCorpusReader": lambda: BracketParseCorpusReader(str(folder), [path.name]).parsed_sents(),
    }
    words = sum(map(len, read_sentences(path)))
    best = list(map(min, zip(*([cpu_seconds(trees) for trees in readers.values()] for _ in range(3)))))
    for name, seconds in zip(readers, best):
        print(
            f"{packed.parent.name:10}{name:26}{words / seconds:10,.0f} words a second{seconds / best[0]:6.1f}x the time"
        )


if __name__ == "__main__":
    restart_on_one_core()
    with tempfile.TemporaryDirectory() as scratch:
        nltk.data.path.append(scratch)
        for treebank, separator in (("en_craft", "\n"), ("en_gum", "\n\n")):
            compare(Path(sys.argv[1]) / treebank / "train.ptb.xz", separator, Path(scratch))
