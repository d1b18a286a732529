"""Feed the readers damaged files under a memory cap. Anything but an ArcspanError, within the time, is a fault.

    python benchmarks/fuzz.py conllu brackets grammar model --minutes 10

Each distinct fault is printed once, and its file is kept. The exit status is 1 if there was any.
"""

import argparse
import faulthandler
import io
import json
import logging
import multiprocessing
import os
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np

import arcspan
from arcspan.formats import formatted
from arcspan.syntax.conversion import with_dependencies
from arcspan.syntax.head_rules import load_head_rules

ROOT = Path(__file__).parent.parent
MEMORY_BYTES = 2 << 30
HANG_SECONDS = 20  # Of CPU time, for one file.

NUMBERS = [0, 1, -1, 2, 3, 255, 256, 2001, 65536, 10**9, 2**31 - 1, 2**31, 2**63 - 1, 2**63, -(2**63), 10**30]
SCRAPS = [
    *"\t\n\r ()[]{}|#%'\"\\_-.=:;/*\0\x0b\x1c\x85\xa0\u2028\ufeff\u0301ε→“’²٣😀",
    *("\n\n", "->", "''", "//", "%start ", "[0.5]", "[0]", "[1e308]", "[1e-308]", "[1/0]", "nan", "9" * 5000),
    *("-NONE-", "-LRB-", "-U+0020-", "-U+D800-", "-U+110000-", "-U+000A-", "(())", "(X ", "*T*-1", "*x*", "ROOT"),
    *("1-2", "0.1", "1.1", "# constituency = ", "# text = ", "# sent_id = ", "TokenRange=", "SpaceAfter=No"),
    *map(str, NUMBERS),
]
JSON_VALUES = [*NUMBERS, None, True, False, 0.5, -0.5, 1e300, 1e-300, "", " ", "x", "a\tb\n", "(", "o3g", [], {}, [[]]]

CONLLU = (
    "# sent_id = 1\n0.1\tso\t_\t_\t_\t_\t_\t_\t1:dep\t_\n1-2\tcan't\t_\t_\t_\t_\t_\t_\t_\tTokenRange=0:5\n"
    "1\tca\tcan\tAUX\tMD\t_\t3\taux\t3:aux\tTokenRange=0:2\n1.1\tgo\t_\t_\t_\t_\t_\t_\t3:conj\t_\n"
    "2\tn't\tnot\tPART\tRB\t_\t3\tadvmod\t_\t_\n3\t12 500\t_\tNUM\tCD\tA=B\t0\troot\t0:root\tChecked=Yes\n\n"
)
BRACKETS = (
    "*x* a\n( (S (NP-SBJ-1 (-NONE- *))\n  (VP (VB go) (NP *PRO*-1) (X -LRB- a-U+0020-b))) )\n(())\n(A b (C d) e)\n"
)
GRAMMARS = [
    "%start S\nS -> X [1.0]\nX -> Y [0.5] | 'rain' [1/2]\nY -> X (0.4) | \\\n \"snow\" [0.3] | [0.3] # note\n",
    "S → a S b | ε | S S\n | N' PRP$\nN' ::= don't\n",
    "S -> 'if' C 'then' C | 'a'S'b'\nC -> 'hot' | 'it\\'s' | C C |\n",
]


def damaged(data, rng, scraps=SCRAPS):
    """Bytes with a few stretches dropped, repeated, moved or replaced."""
    for _ in range(rng.choice((1, 1, 1, 2, 3, 8))):
        start = rng.randint(0, len(data))
        end = start + rng.choice((0, 0, 1, 1, 2, 5, 40))
        other, scrap = rng.randint(0, len(data)), rng.choice(scraps).encode()
        if rng.random() < 0.15:  # Whole lines.
            start, end, other = (data.rfind(b"\n", 0, at) + 1 for at in (start, end + 40, other))
        choices = [b"", scrap, rng.randbytes(1), data[other : other + end - start], data[start:end] * 2]
        choices += [(data[start:end] or scrap)[:40] * rng.choice((30, 3000)), None]
        middle = rng.choices(choices, (3, 8, 1, 4, 2, 0.2, 0.3))[0]
        data = data[:start] if middle is None else data[:start] + middle + data[end:]
    return data


def damaged_json(value, rng):
    """With one value, at any depth, dropped, repeated or replaced."""
    if isinstance(value, dict | list) and value and rng.random() < 0.9:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if rng.random() < 0.07:
            del value[key]
        elif isinstance(value, list) and rng.random() < 0.1:
            value += [value[key]] * rng.choice((1, 100))
        else:
            value[key] = damaged_json(value[key], rng)
        return value
    return value + rng.choice((-1, 1)) if type(value) is int and rng.random() < 0.4 else rng.choice(JSON_VALUES)


def damaged_array(data, rng):
    array = np.load(io.BytesIO(data))
    if rng.random() < 0.15:
        return damaged(data[:128], rng) + data[128:]
    if rng.random() < 0.6 and array.size:
        values = [*NUMBERS[:11], *([np.nan, np.inf, -np.inf, 1e38] if array.dtype.kind == "f" else [])]
        array.flat[rng.choice((rng.randrange(array.size), slice(None)))] = np.array(rng.choice(values)).astype(
            array.dtype
        )
    else:
        shapes = [array[:0], array[:1], array[1:], array[..., :0], array[..., 1:], array[None], array.T, array.ravel()]
        kinds = ("i1", "u8", ">i4", "f8", "?", "c8", "U2", "M8[s]", "i4,i4")
        array = rng.choice([*shapes, array.sum(), array[:64].astype(rng.choice(kinds))])
    np.save(saved := io.BytesIO(), array)
    return saved.getvalue()


def damaged_graph(data, rng):
    """Bytes are replaced in place, near the ends, where the nodes and shapes are. Then it may still load."""
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 4))):
        at = rng.randrange(min(len(data), rng.choice((300, 3000, len(data))))) * rng.choice((1, -1))
        data[at] = rng.choice((0, 1, 255, (data[at] + 1) % 256, (data[at] - 1) % 256, rng.randrange(256)))
    return bytes(data)


@cache
def members_of(packed):
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def damaged_model(packed, rng):
    if rng.random() < 0.1:
        return damaged_graph(packed, rng) if rng.random() < 0.7 else damaged(packed, rng)
    members = dict(members_of(packed))
    name = "manifest.json" if rng.random() < 0.35 else rng.choice(list(members))
    if (chance := rng.random()) < 0.03:
        del members[name]
    elif chance < 0.15:  # Another member of its kind.
        members[name] = rng.choice([data for other, data in members.items() if other[-4:] == name[-4:]])
    elif chance < 0.2:
        members[name] = damaged(members[name], rng)
    elif name == "manifest.json":
        manifest = json.loads(members[name])
        key = rng.choices(("stages", "about", "format_version"), (20, 2, 1))[0]
        members[name] = json.dumps(manifest | {key: damaged_json(manifest[key], rng)}).encode()
    else:
        members[name] = (damaged_array if name.endswith(".npy") else damaged_graph)(members[name], rng)
    with zipfile.ZipFile(repacked := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return repacked.getvalue()


def write_all(sentences):
    for sentence in sentences:
        for format in ("conllu", "jsonl", "ptb", "text", "tokens", "drawing"):
            with suppress(arcspan.ArcspanError):
                formatted(sentence, format, offsets=True).encode()


def use_conllu(path):
    document = arcspan.read(path, "conllu")
    write_all(islice(document, 20))
    arcspan.evaluate(document, document)


def use_brackets(path, rules=load_head_rules()):  # noqa: B008
    document = arcspan.read(path, "ptb")
    write_all(islice(document, 20))
    write_all(with_dependencies(sentence, rules) for sentence in islice(document, 20))
    arcspan.evaluate(document, document)


def use_grammar(path):
    grammar = arcspan.Grammar.load(path, normalise=path.stat().st_size % 2 == 1)
    assert arcspan.Grammar.from_text(grammar.to_text()) == grammar, "it does not read back"
    grammar.check()
    words = ["rain"]
    with suppress(arcspan.ArcspanError):
        words = grammar.generate(0, max_words=8)
    chart = grammar.parse(words)
    chart.count()
    str(list(islice(chart.trees(), 3)))
    grammar.to_cnf()


def use_model(path):
    parser = arcspan.load(path)
    text = "The cats don't see a dog of the goats, Zoë. Go!"
    choices = ({"constituents": True, "confidence": True, "k_best": 2}, {"order": "o3g", "projective": False})
    for options in ({}, *choices):
        with suppress(arcspan.OptionError):
            write_all(parser(text, **options))


def samples(pattern, *texts):
    return [path.read_bytes() for path in sorted(ROOT.glob(pattern))] + [text.encode() for text in texts]


# For each reader: the sound files, how to damage one, and what is done with it.
TARGETS = {
    "conllu": (samples("tests/saved/format2-*.conllu", *[CONLLU, CONLLU * 2] * 4), damaged, use_conllu),
    "brackets": (samples("examples/*.ptb", *[BRACKETS] * 4), damaged, use_brackets),
    "grammar": (samples("examples/*cfg", *GRAMMARS), damaged, use_grammar),
    "model": (samples("tests/saved/*.arcspan"), damaged_model, use_model),
}


def keep(path, fault, details=""):
    """Print a fault the first time that it is met."""
    kept = path.with_name(f"{path.name}-{fault}")
    if not kept.exists():
        kept.write_bytes(path.read_bytes())
        print(f"{kept}\n{details[-1500:]}", flush=True)


def work(target, path, seconds, seed, counts):
    """Try files until the time is up. The process dies of a hang or a crash, and `path` then holds the cause."""
    sound, damage, use = TARGETS[target]
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.enable()
    faulthandler.register(signal.SIGPROF, chain=True)
    while time.process_time() < seconds:
        counts[0] += 1
        rng = random.Random(f"{seed} {counts[0]}")
        path.write_bytes(damage(rng.choice(sound), rng))
        signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
        try:
            use(path)
            counts[1] += 1
        except arcspan.ArcspanError as error:
            str(error)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            frame = ([frame for frame in frames if "arcspan" in Path(frame.filename).parts] or frames)[-1]
            keep(path, f"{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}", traceback.format_exc())


def fuzz(target, folder, seconds, seed):
    sound, _, use = TARGETS[target]
    path, processes = folder / target, multiprocessing.get_context("fork")
    for data in sound:  # Kernels are compiled off the clock.
        path.write_bytes(data)
        with suppress(arcspan.ArcspanError):
            use(path)
    counts, deadline = processes.RawArray("q", 2), sum(os.times()[2:4]) + seconds
    while (left := deadline - sum(os.times()[2:4])) > 0.1:
        worker = processes.Process(target=work, args=(target, path, left, seed, counts))
        worker.start()
        worker.join()
        if worker.exitcode:
            keep(path, f"{'hang' if worker.exitcode == -signal.SIGPROF else 'crash'}-{counts[0]}")
    path.unlink()
    faults = len(list(folder.glob(f"{target}-*")))
    print(f"{target}: {counts[0]:,} files, {counts[1]:,} of them accepted, {faults} faults", flush=True)
    return faults


def main():
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("readers", nargs="+", choices=TARGETS)
    options.add_argument("--minutes", type=float, default=10, help="of CPU time, for each reader")
    options.add_argument("--seed", default="0")
    given = options.parse_args()
    logging.disable()
    warnings.simplefilter("ignore")
    folder = Path(tempfile.mkdtemp(prefix="arcspan-fuzz-"))
    if not sum(fuzz(reader, folder, 60 * given.minutes, given.seed) for reader in given.readers):
        return folder.rmdir()
    return 1


if __name__ == "__main__":
    sys.exit(main())
