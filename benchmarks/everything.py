"""One table of every command and public function, beside the fastest peer, on one core. Linux only.

python benchmarks/everything.py DATA --spacy FOLDER_OF_en_core_web_sm [--only PATTERN]

Run it in an environment without PyTorch, which spaCy would import at start-up. A row whose model is not given is
left out. The table goes to standard output, and the rows that miss a target to standard error.
"""

import argparse
import gc
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import lru_cache
from itertools import product
from pathlib import Path

from everything_inputs import SHAPES, Inputs
from everything_models import decoding, parsing, start_up, training
from everything_trees import drawing, evaluation, formats, grammars
from harness import restart_on_one_core

SECTIONS = (parsing, formats, evaluation, drawing, decoding, grammars, training, start_up)
LEAST_RATIO, MOST_START_SECONDS = 2, 0.3
MOST_TURNS, ENOUGH_SECONDS = 7, 0.25
NEEDS_A_MODEL = ("`arcspan parse`", "`arcspan train`")
HEADER = (
    "| Task | One sentence, ms | Usual file | Its speed, a second | Growth: tenfold, short, long "
    "| Peer | Times as fast: one | usual | tenfold | short | long |\n" + "|---" * 11 + "|"
)


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def word_caches():
    """arcspan's bounded caches, which a second turn on the same text would find full."""
    kind = type(lru_cache(len))
    found = (one for one in gc.get_objects() if type(one) is kind)
    return [one for one in found if one.__module__.startswith("arcspan") and one.cache_parameters()["maxsize"]]


def best_cpu_seconds(works, caches, calls_a_turn=1):
    """Each one's best time. They take turns, and each stops when it has had enough time."""
    times = {name: [] for name in works}
    for _, (name, work), _ in product(range(MOST_TURNS), works.items(), range(calls_a_turn)):
        if sum(times[name]) < ENOUGH_SECONDS:
            for cache in caches:
                cache.cache_clear()
            gc.collect()
            started = cpu_seconds()
            work()
            times[name].append(cpu_seconds() - started)
    return {name: min(taken) for name, taken in times.items()}


def measure(group, scale, caches):
    """The size of each shape's sample, and the seconds of each row and peer by shape."""
    sizes, seconds = {}, defaultdict(dict)
    for shape in SHAPES:
        rows = [row for row in group.rows if shape in row.shapes]
        sides = {side: row.is_command for row in rows for side in (row, row.peer) if side and shape in side.shapes}
        if not sides:
            continue
        sample = group.sampler(shape, round(group.words * scale))
        sizes[shape], works = sample.size, {side: side.prepare(sample) for side in sides}
        if shape == "one":  # Imports and compiling are for the commands' rows to show.
            for side, is_command in sides.items():
                if not is_command:
                    works[side]()
            caches += word_caches()
        gc.collect()
        gc.freeze()  # Nothing that is timed should pay for the collector's walks over the samples.
        best = best_cpu_seconds(works, [], 5) if shape == "one" else best_cpu_seconds(works, caches)
        for side, taken in best.items():
            seconds[side][shape] = taken
    return sizes, seconds


def growth(row, sizes, ours):
    """Time a word against the usual file's. A command's start is taken off, if enough is left to measure."""
    start = ours["one"] if row.is_command else 0
    if "usual" not in ours or ours["usual"] < 1.2 * start:
        return ""
    usual = (ours["usual"] - start) / sizes["usual"]
    ratios = [(ours.get(shape, 0) - start) / sizes.get(shape, 1) / usual for shape in SHAPES[2:]]
    return ", ".join(f"{ratio:.1f}" if ratio > 0 else "–" for ratio in ratios)


def line_of(row, unit, sizes, ours, ratios):
    usual = [f"{sizes['usual']:,} {unit}", f"{sizes['usual'] / ours['usual']:,.0f}"] if "usual" in ours else ["", ""]
    milliseconds = 1000 * ours["one"]
    cells = [row.name, f"{milliseconds:,.{2 if milliseconds < 10 else 0}f}", *usual, growth(row, sizes, ours)]
    cells.append(row.peer.name if row.peer else "")
    cells += [f"{ratios[shape]:,.{ratios[shape] < 100:d}f}×" if shape in ratios else "" for shape in SHAPES]
    return f"| {' | '.join(cells)} |"


def misses_of(row, ours, ratios):
    if slow := [shape for shape, ratio in ratios.items() if ratio < LEAST_RATIO]:
        yield f"{row.name}: under {LEAST_RATIO}× {row.peer.name} on {', '.join(slow)}"
    if row.is_command and not row.name.startswith(NEEDS_A_MODEL) and ours["one"] > MOST_START_SECONDS:
        yield f"{row.name}: starts in {ours['one']:.2f} s"


def parsed_arguments():
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("data", type=Path, help="the folder that holds en_raw, en_gum_nc, en_masc and commandtalk")
    options.add_argument("--spacy", required=True, help="the folder of en_core_web_sm")
    for recipe in ("accurate", "paper", "pcfg", "lexicalised"):
        options.add_argument(f"--{recipe}", metavar="MODEL", help="an English model of this recipe")
    options.add_argument("--udpipe", metavar="MODEL", help="the paper model's peer, as paper_tables.py trains it")
    options.add_argument("--train-python", metavar="PYTHON", help="one that has PyTorch, to train the fast recipe")
    options.add_argument("--only", default="", metavar="PATTERN", help="a regular expression for the rows' names")
    options.add_argument("--scale", type=float, default=1, help="multiplies the sizes of the files")
    return options.parse_args()


def main():
    arguments = parsed_arguments()
    restart_on_one_core()
    os.environ.pop("PYTHONUNBUFFERED", None)
    print(HEADER)
    misses, caches = [], []
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(arguments, Path(scratch))
        for group in (group for section in SECTIONS for group in section(inputs)):
            rows = [row for row in group.rows if re.search(arguments.only, row.name)]
            try:
                sizes, seconds = measure(group._replace(rows=rows), arguments.scale, caches)
            except subprocess.CalledProcessError as error:
                sys.exit(f"{error}\n{error.stderr.decode()}")
            for row in rows:
                ours = seconds[row]
                ratios = {shape: theirs / ours[shape] for shape, theirs in seconds[row.peer].items() if shape in ours}
                print(line_of(row, group.unit, sizes, ours, ratios), flush=True)
                misses += misses_of(row, ours, ratios)
    print(*misses, f"In all, {cpu_seconds():.0f} s of processor time.", sep="\n", file=sys.stderr)


if __name__ == "__main__":
    main()
