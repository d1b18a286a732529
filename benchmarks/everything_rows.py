"""What a row of everything.py is. Its two sides each turn a sample into the call that is timed."""

import subprocess
import sys
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import everything_peers as peers
from everything_inputs import SHAPES

NOT_LONG = SHAPES[:-1]
SIZES = SHAPES[:3]


class Peer(NamedTuple):
    name: str
    prepare: Callable
    shapes: tuple = SHAPES


class Row(NamedTuple):
    name: str
    prepare: Callable
    peer: Peer | None = None
    shapes: tuple = SHAPES

    @property
    def is_command(self):
        return self.name.startswith("`arcspan ")


class Group(NamedTuple):
    """Rows that take turns on the same samples. A peer that they share runs once a turn."""

    sampler: Callable
    words: int
    rows: list
    unit: str = "words"


def process(*arguments):
    return partial(
        subprocess.run, list(map(str, arguments)), check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )


def command(*arguments, python=sys.executable):
    return process(python, "-m", "arcspan", *arguments)


def peer_command(*arguments):
    return process(sys.executable, peers.__file__, *arguments)


def each(call, items):
    """Results are dropped, or the collector's walks over them would pass for growth."""
    return lambda: deque(map(call, items), 0)
