"""What the benchmarks share: one core, a fair environment, test text, and the spaCy baseline."""

import compileall
import gc
import lzma
import os
import re
import sys
import time
from importlib.util import find_spec
from itertools import zip_longest
from pathlib import Path

GENRES = ("blog_18f", "fiction", "onestop_news", "stackexchange_posts", "wikipedia_gap")
UNSEEN_GENRES = ("oanc_travel", "oanc_nonfiction", "fiction")  # The bundled model was not trained on them.
SPACY_BATCH_SIZES = (16, 32, 64, 128, 256, 1000)


def restart_on_one_core():
    """Run this script again, pinned to one core, without settings that slow NumPy's BLAS, from bytecode."""
    if (
        os.environ.get("OMP_NUM_THREADS") != "1"
        or len(os.sched_getaffinity(0)) > 1
        or "OPENBLAS_CORETYPE" in os.environ
    ):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
        os.execve(sys.executable, [sys.executable, *sys.argv], environment | {"OMP_NUM_THREADS": "1"})
    compileall.compile_dir(Path(find_spec("arcspan").origin).parent, quiet=2)  # As pip has done for the peers.


def raw_paragraphs(data: Path, words: int, genres=GENRES):
    """Paragraphs of the genres in turn, with no sentence repeated, until they hold `words` words between spaces."""
    texts = [
        lzma.decompress((data / "en_raw" / f"{genre}.txt.xz").read_bytes()).decode().split("\n") for genre in genres
    ]
    chosen, seen = [], set()
    for paragraph in filter(None, (paragraph for turn in zip_longest(*texts) for paragraph in turn)):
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


def best_seconds(works, rounds):
    """Each one's best time. They take turns, so that a slow spell of the machine falls on all alike."""
    times = [[seconds(work) for work in works.values()] for _ in range(rounds)]
    return dict(zip(works, map(min, zip(*times))))


def load_spacy(path, sample):
    """The pipeline without entities, set to its best batch size on some paragraphs."""
    import spacy

    nlp = spacy.load(path, exclude=["ner"])
    works = {size: lambda size=size: sum(map(len, nlp.pipe(sample, batch_size=size))) for size in SPACY_BATCH_SIZES}
    times = best_seconds(works, 2)
    nlp.batch_size = min(times, key=times.get)
    gc.freeze()  # Neither parser should pay for the collector's walks over the other's modules.
    return nlp


def spacy_words(nlp, paragraphs):
    """Parse, and write no output."""
    return sum(map(len, nlp.pipe(paragraphs)))
