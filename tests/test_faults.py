"""What no command may do to a user's files, and one parser on several threads."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner

import arcspan
from arcspan import cli
from arcspan.syntax.head_rules import load_head_rules
from arcspan.training.vectors import read_vectors

ROOT = Path(__file__).parent.parent
INPUTS = {
    "in.txt": "examples/demo.txt",
    "in.ptb": "examples/meals.ptb",
    "in.pcfg": "examples/alice.pcfg",
    "in.conllu": "tests/saved/format2-fast.conllu",
    "gold.conllu": "tests/saved/format2-fast.conllu",
    "in.arcspan": "tests/saved/format2-fast.arcspan",
    "heads.txt": "src/arcspan/syntax/rule_sets/collins.txt",
    "in.toml": "src/arcspan/training/recipes/pcfg.toml",
}
WRITERS = [
    "parse in.txt -m in.arcspan --jobs 1",
    "convert in.ptb --to conllu --head-rules heads.txt",
    "draw in.conllu",
    "grammar parse in.pcfg in.txt",
    "grammar cnf in.pcfg",
    "grammar check in.pcfg",
    "grammar generate in.pcfg",
    "grammar estimate in.ptb",
    "grammar rules in.ptb --head-rules heads.txt",
    "train in.ptb --recipe in.toml",
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Gives the names and contents of the files in the current folder, which holds the inputs and `out`."""
    monkeypatch.chdir(tmp_path)
    for name, source in INPUTS.items():
        shutil.copy(ROOT / source, name)
    Path("in.toml").write_text('base = "pcfg"')
    Path("out").write_text("old")
    return lambda: {path.name: path.read_bytes() for path in tmp_path.iterdir()}


def run(line):
    return CliRunner().invoke(cli.main, line.split(), catch_exceptions=False)


@contextmanager
def full_disk():
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


@pytest.mark.parametrize("line", [*WRITERS, "draw in.conllu --against gold.conllu"])
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_never_the_output(folder, line, link):
    for name in filter(INPUTS.__contains__, line.split()):
        link(name, f"link-{name}")
        before = folder()
        for output in (name, f"link-{name}"):
            done = run(f"{line} -o {output}")
            assert (done.exit_code, "is an input too" in done.stderr) == (2, True), done.stderr
        assert folder() == before


@pytest.mark.parametrize("line", WRITERS)
def test_a_full_disk_or_a_signal_leaves_the_old_file(folder, line, monkeypatch):
    before = folder()
    run(f"{line} -o out")  # Kernels are compiled and cached now.
    assert Path("out").read_bytes() != b"old"
    Path("out").write_text("old")
    with full_disk():
        done = run(f"{line} -o out")
    assert (done.exit_code, "out: cannot be written" in done.stderr) == (1, True), done.stderr
    assert folder() == before
    for number in (signal.SIGINT, signal.SIGTERM):
        monkeypatch.setattr(os, "fsync", lambda _, number=number: signal.raise_signal(number))
        usual = {one: signal.signal(one, signal.default_int_handler) for one in (signal.SIGINT, signal.SIGTERM)}
        done = run(f"{line} -o out")
        for one, handler in usual.items():
            signal.signal(one, handler)
        assert (done.exit_code, folder()) == (128 + number, before)


@pytest.mark.parametrize("read", [load_head_rules, lambda path: read_vectors(path, ["a"], 1)])
def test_a_damaged_compressed_file_is_named(tmp_path, read):
    (tmp_path / "bad.bin.zst").write_bytes(b"\x28\xb5\x2f\xfd" + b"\xff" * 50)
    with pytest.raises(arcspan.InputError, match=r"bad\.bin\.zst"):
        read(tmp_path / "bad.bin.zst")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs a device that is always full")
def test_a_full_standard_output_is_named():
    with Path("/dev/full").open("w") as full:
        arguments = [sys.executable, "-m", "arcspan", "info", ROOT / INPUTS["in.conllu"]]
        done = subprocess.run(arguments, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "Error: the output cannot be written: No space left on device\n")


@pytest.mark.parametrize("name", ["format2-fast", "format2-accurate", "format2-lexicalised", "format1-paper"])
def test_a_new_parser_on_several_threads_gives_what_it_does_on_one(name):
    path = ROOT / "tests" / "saved" / f"{name}.arcspan"
    texts = [f"The {chr(0x4E00 + n)} cats don't see a dog{' of the goats' * (n % 4)}. Go!" for n in range(12)]
    options = [{}, {"confidence": True, "k_best": 2}, {"constituents": name != "format1-paper"}]
    shared, together = arcspan.load(path), threading.Barrier(4)

    def parse_all(parser):
        return [parser(text, **options[n % 3]).to_conllu(offsets=True) for n, text in enumerate(texts)]

    def at_once(_):
        together.wait()
        return parse_all(shared)

    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(at_once, range(4)))
    finally:
        sys.setswitchinterval(usual)
    assert results == [parse_all(arcspan.load(path))] * 4
