"""arcspan beside spaCy's en_core_web_sm, on the same raw text and one core. Linux only.

python benchmarks/speed.py DATA --spacy PATH
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from harness import UNSEEN_GENRES, best_seconds, load_spacy, raw_paragraphs, restart_on_one_core, seconds, spacy_words

import arcspan

PARSE = [sys.executable, "-m", "arcspan", "parse", "--jobs", "1"]
SLICE = 1000  # Paragraphs in one turn.
SENTENCE = "Carol eats chips with a fork."

# A child's peak memory starts at its parent's, so a small process stands between.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def run(command, **environment):
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True, env=os.environ | environment))


def peak_megabytes(command):
    return int(subprocess.run([sys.executable, "-c", MEASURE, *command], check=True, capture_output=True).stdout) / 1024


def row(task, ours, theirs="", ratio=None):
    print(f"| {task} | {ours} | {theirs} | {'' if ratio is None else f'{ratio:.2f}×'} |", flush=True)


def throughput(parser, nlp, paragraphs, path):
    words, their_words = sum(map(len, parser.split_file(path))), sum(map(len, map(nlp.make_doc, paragraphs)))
    print(f"{words:,} words by arcspan's count and {their_words:,} by spaCy's, at batch size {nlp.batch_size}.\n")
    print("| Task | arcspan | spaCy | Times as fast |\n|---|---|---|---|")

    def piped(texts, order):
        return sum(len(document.to_conllu()) for document in parser.pipe(texts, order=order))

    def bracketed(texts):
        documents = parser.pipe(texts, constituents=True, dependencies=False)
        return sum(len(str(sentence.tree)) for document in documents for sentence in document)

    taken = Counter()
    for start in range(0, len(paragraphs), SLICE):
        texts = paragraphs[start : start + SLICE]
        works = {f"`pipe`, {order}": partial(piped, texts, order) for order in ("o1", "o2sib", "o2g", "o3g")}
        works["`pipe`, to brackets"] = partial(bracketed, texts)
        taken.update(best_seconds({"spaCy": partial(spacy_words, nlp, texts), **works}, 2))
    output = path.with_suffix(".conllu")
    commands = {order: [*PARSE, path, "--order", order, "-o", output] for order in ("o1", "o3g")}
    works = {f"`arcspan parse` with its start-up, {order}": partial(run, line) for order, line in commands.items()}
    taken.update(best_seconds(works, 2))
    theirs = taken.pop("spaCy")
    for task, ours in taken.items():
        row(f"Words a second: {task}", f"{words / ours:,.0f}", f"{their_words / theirs:,.0f}", theirs / ours)


def call_each(call, texts):
    return sum(len(call(text)) for text in texts)


def latency(parser, nlp, paragraphs):
    sentences = [sentence.text for sentence in parser.split("\n\n".join(paragraphs[:400]))][:1000]
    for task, texts in (("sentence", sentences), ("paragraph", paragraphs[:400])):
        calls = {"ours": lambda text: parser(text).to_conllu(), "theirs": nlp}
        taken = Counter()
        for start in range(0, len(texts), 100):
            some = texts[start : start + 100]
            taken.update(best_seconds({name: partial(call_each, call, some) for name, call in calls.items()}, 2))
        ours, theirs = (taken[name] / len(texts) for name in calls)
        row(f"One {task} a call", f"{1000 * ours:.2f} ms", f"{1000 * theirs:.2f} ms", theirs / ours)


def start_up(spacy_path, folder):
    script = f"import spacy; print(spacy.load({spacy_path!r}, exclude=['ner'])({SENTENCE!r})[0].head)"
    ours, theirs = (
        statistics.median(run(command) for _ in range(5))
        for command in ([*PARSE, "--text", SENTENCE], [sys.executable, "-c", script])
    )
    row("Start to first tree", f"{ours:.2f} s", f"{theirs:.2f} s", theirs / ours)
    row("The first run ever, which compiles", f"{run([*PARSE, '--text', SENTENCE], NUMBA_CACHE_DIR=str(folder)):.1f} s")


def memory(data, words, path):
    row("Peak memory", f"{peak_megabytes([*PARSE, path]):.0f} MB")
    tenfold = path.with_name("tenfold.txt")
    tenfold.write_text("\n\n".join(raw_paragraphs(data, 10 * words)), "utf-8")
    row("Peak memory, ten times the text", f"{peak_megabytes([*PARSE, tenfold]):.0f} MB")
    longest = [*PARSE, "--from", "tokens", "--text", " ".join(path.read_text("utf-8").split()[:2000])]
    row("A 2,000-word sentence", f"{run(longest):.1f} s, {peak_megabytes(longest):.0f} MB")


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path, help="the folder that holds en_raw")
    options.add_argument("--spacy", required=True, help="the folder of en_core_web_sm")
    options.add_argument("--words", type=int, default=200_000)
    arguments = options.parse_args()
    restart_on_one_core()
    paragraphs = raw_paragraphs(arguments.data, arguments.words, UNSEEN_GENRES)
    parser, nlp = arcspan.load(), load_spacy(arguments.spacy, paragraphs[:400])
    parser(paragraphs[0])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "text.txt")
        path.write_text("\n\n".join(paragraphs), "utf-8")
        throughput(parser, nlp, paragraphs, path)
        latency(parser, nlp, paragraphs)
        start_up(arguments.spacy, folder)
        memory(arguments.data, arguments.words, path)


if __name__ == "__main__":
    main()
