"""What the benchmarks share: one core, a fair environment, test text, and the spaCy baseline."""

import lzma
import os
import re
import sys
import time
from itertools import zip_longest
from pathlib import Path

GENRES = ("blog_18f", "fiction", "onestop_news", "stackexchange_posts", "wikipedia_gap")
SPACY_BATCH_SIZES = (16, 32, 64, 128, 256, 1000)


def restart_on_one_core():
    """Run this script again, pinned to one core, without settings that slow NumPy's BLAS."""
    if (
        os.environ.get("OMP_NUM_THREADS") != "1"
        or len(os.sched_getaffinity(0)) > 1
        or "OPENBLAS_CORETYPE" in os.environ
    ):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
        os.execve(sys.executable, [sys.executable, *sys.argv], environment | {"OMP_NUM_THREADS": "1"})


def raw_paragraphs(data: Path, words: int):
    """Paragraphs of five genres in turn, with no sentence repeated, until they hold `words` words between spaces."""
    genres = [
        lzma.decompress((data / "en_raw" / f"{genre}.txt.xz").read_bytes()).decode().split("\n") for genre in GENRES
    ]
    chosen, seen = [], set()
    for paragraph in filter(None, (paragraph for turn in zip_longest(*genres) for paragraph in turn)):
        sentences = re.split(r"(?<=[.!?])\s+", paragraph)
        if seen.isdisjoint(sentences) and len(set(sentences)) == len(sentences):
            seen.update(sentences)
            chosen.append(paragraph)
            if (words := words - len(paragraph.split())) <= 0:
                break
    return chosen


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def load_spacy(path):
    import spacy

    return spacy.load(path, exclude=["ner"])


def spacy_words_a_second(nlp, paragraphs):
    """The better of two runs at its best batch size, which is found on the first fifth of the text. It writes no output."""

    def count(texts, size):
        return sum(map(len, nlp.pipe(texts, batch_size=size)))

    sample = paragraphs[: len(paragraphs) // 5]
    count(sample[:50], 50)
    best = min(SPACY_BATCH_SIZES, key=lambda size: seconds(lambda: count(sample, size)))
    counts = []
    taken = min(seconds(lambda: counts.append(count(paragraphs, best))) for _ in range(2))
    return counts[0] / taken, counts[0], best
