"""Working through a stream a window at a time, in order, on one thread or several."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from arcspan.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_WINDOW_WORDS = 8192  # Enough to fill the batches of each common sentence length.


def map_windows(
    work: Callable[[list[Item]], list[Result]], items: Iterable[Item], words_in: Callable[[Item], int], jobs: int
) -> Iterator[Result]:
    """If `items` meets bad input, all that came before it is still done and yielded, and then the error is raised."""
    failure: list[InputError] = []

    def windows() -> Iterator[list[Item]]:
        window: list[Item] = []
        words = 0
        try:
            for item in items:
                window.append(item)
                words += words_in(item) + 1
                if words >= _WINDOW_WORDS:
                    yield window
                    window, words = [], 0
        except InputError as error:
            failure.append(error)
        if window:
            yield window

    remaining = windows()
    first = list(islice(remaining, 2 if jobs > 1 else 0))
    if len(first) < 2:  # A small input starts no threads.
        for window in chain(first, remaining):
            yield from work(window)
    else:
        with ThreadPoolExecutor(jobs) as pool:
            running: deque[Future[list[Result]]] = deque()
            for window in chain(first, remaining):
                running.append(pool.submit(work, window))
                if len(running) > jobs:
                    yield from running.popleft().result()
            while running:
                yield from running.popleft().result()
    if failure:
        raise failure[0]
