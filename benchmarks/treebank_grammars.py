"""Train the grammar recipes on a treebank, and measure them on its dev file: gold words, predicted tags, one core.

Example: python benchmarks/treebank_grammars.py DATA/en_craft
The folder holds train.ptb.xz and dev.ptb.xz.
"""

import gc
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
from harness import restart_on_one_core, seconds

import arcspan
from arcspan.training.recipe import load_recipe

MODELS = {
    "plain": ["--recipe", "pcfg", "--set", "parent_annotation=false", "--set", "markovisation=false"],
    "pcfg": ["--recipe", "pcfg"],
    "lexicalised": ["--recipe", "lexicalised"],
}


def command(*arguments):
    subprocess.run([sys.executable, "-m", "arcspan", *map(str, arguments)], check=True, capture_output=True)


def scored(path, gold, **options):
    """Bracket scores and words a second of processor time, with a model that has met none of the words."""
    parser = arcspan.load(path)
    parser([["It", "works", "."]], constituents=True)
    gc.freeze()
    started = time.process_time()
    parsed = parser([sentence.forms for sentence in gold], constituents=True, **options)
    speed = sum(map(len, gold)) / (time.process_time() - started)
    return arcspan.evaluate(gold, parsed), speed


def peak_megabytes(path, tokens):
    """Of a process that parses a file of tokens."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    call = [sys.executable, "-m", "arcspan", "parse", "-m", path, "--from", "tokens", "--to", "ptb", tokens]
    return int(subprocess.run([sys.executable, "-c", script, *call], check=True, capture_output=True).stdout) / 1024


def report_pruning(path, gold, f1, default):
    gentle, _ = scored(path, gold, prune=default / 100)
    print(f"  a threshold 100 times lower: F1 {gentle['F1']:.2f}, so pruning costs {gentle['F1'] - f1:.2f}")


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", type=click.Choice(list(MODELS)), multiple=True)
@click.option("--pruning", is_flag=True, help="Also measure what pruning costs, which is slow.")
def main(folder, only, pruning):
    train, dev = folder / "train.ptb.xz", folder / "dev.ptb.xz"
    gold = arcspan.read(dev).sentences
    longest = max((sentence.forms for sentence in arcspan.read(train).sentences), key=len)
    with tempfile.TemporaryDirectory() as scratch:
        path, tokens = Path(scratch, "model.arcspan"), Path(scratch, "longest.txt")
        tokens.write_text(" ".join("".join(word.split()) for word in longest))
        for name in only or MODELS:
            training = seconds(lambda name=name: command("train", train, "--dev", dev, "-o", path, *MODELS[name]))
            scores, speed = max((scored(path, gold) for _ in range(2)), key=lambda result: result[1])
            print(f"{name}: F1 {scores['F1']:.2f}, tags {scores['TagAccuracy']:.2f}, {speed:,.0f} words a second")
            print(f"  trains in {training:.0f} s, loads in {seconds(lambda: arcspan.load(path)):.2f} s,", end=" ")
            print(f"{path.stat().st_size / 1e6:.1f} MB; {len(longest)} words in {peak_megabytes(path, tokens):.0f} MB")
            if pruning:
                report_pruning(path, gold, scores["F1"], load_recipe(MODELS[name][1]).prune)
            sys.stdout.flush()


if __name__ == "__main__":
    restart_on_one_core()
    main()
