import logging
import os
import subprocess
import sys

import pytest
from hypothesis import settings
from samples import toy_brackets, toy_treebank

import arcspan

os.environ["OMP_NUM_THREADS"] = "1"  # The tests run side by side.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def plain_logger():
    """A command that runs in the tests' own process sets the logger up for itself."""
    yield
    logger = logging.getLogger("arcspan")
    logger.handlers, logger.propagate = [], True
    logger.setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def parser():
    return arcspan.load()


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """The paths of a small treebank's train and dev files."""
    folder = tmp_path_factory.mktemp("toy")
    (folder / "train.conllu").write_text(toy_treebank(200, seed=1))
    (folder / "dev.conllu").write_text(toy_treebank(40, seed=2))
    return folder / "train.conllu", folder / "dev.conllu"


@pytest.fixture(scope="session")
def toy_ptb(toy):
    """The same treebank in brackets."""
    paths = [path.with_suffix(".ptb") for path in toy]
    paths[0].write_text(toy_brackets(200, seed=1))
    paths[1].write_text(toy_brackets(40, seed=2))
    return paths


@pytest.fixture
def command(tmp_path):
    """Runs the command line in a new process, in the test's folder."""

    def run(*arguments, stdin=b""):
        done = subprocess.run(
            [sys.executable, "-m", "arcspan", *map(str, arguments)], input=stdin, capture_output=True, cwd=tmp_path
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
