"""Running tasks in order: here, in other processes, or on a Dask cluster."""

import gc
import logging
import multiprocessing
import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain, islice
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any, NamedTuple

from arcspan.corpus.pieces import Piece
from arcspan.corpus.work import Job, Result
from arcspan.errors import ArcspanError, OptionError, missing_extra

_CONNECT_SECONDS = 10


class _Workers(NamedTuple):
    submit: Callable[[list[Piece]], Any]  # It gives a future.
    size: Callable[[], int]


def results_of(job: Job, tasks: Iterable[list[Piece]], jobs: int, cluster: str | None) -> Generator[Result]:
    """Only a few tasks for each worker are under way, so memory is flat. Closing it stops the workers."""
    tasks = iter(tasks)
    enough = 3 if multiprocessing.get_all_start_methods()[0] == "fork" else 12  # To repay starting the workers.
    first = list(islice(tasks, max(jobs, enough) if jobs > 1 and not cluster else 0))
    if not cluster and len(first) < enough:
        yield from chain.from_iterable(map(job, chain(first, tasks)))
        return
    pool: AbstractContextManager[_Workers] = _dask(job, cluster) if cluster else _processes(job, min(jobs, len(first)))
    with pool as workers:
        running: deque[Any] = deque()
        for task in chain(first, tasks):
            running.append(workers.submit(task))
            while len(running) > 3 * workers.size():
                yield from running.popleft().result()
        while running:
            yield from running.popleft().result()


@contextmanager
def _processes(job: Job, count: int) -> Iterator[_Workers]:
    """Each has a pipe of its own. A `ProcessPoolExecutor` waits for ever if a worker dies halfway through a reply."""

    def run(task: list[Piece]) -> list[Result]:
        connection = idle.get()
        try:
            connection.send(task)
            reply: list[Result] | ArcspanError = connection.recv()
        except (EOFError, OSError):
            reply = ArcspanError("a worker died, perhaps for lack of memory; try again with fewer jobs")
        finally:
            idle.put(connection)
        if isinstance(reply, ArcspanError):
            raise reply
        return reply

    job.warm_up()
    idle: SimpleQueue[Connection] = SimpleQueue()
    context, threads = multiprocessing.get_context(), ThreadPoolExecutor(count)
    with ExitStack() as ending:
        ending.callback(threads.shutdown, cancel_futures=True)
        for _ in range(count):
            ours, theirs = context.Pipe()
            process = context.Process(target=_work, args=(job, theirs), daemon=True)
            with theirs:
                process.start()
            ending.callback(process.join)
            ending.callback(process.kill)
            idle.put(ours)
        yield _Workers(lambda task: threads.submit(run, task), lambda: count)


def _work(job: Job, connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and the coordinator answers it.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    gc.freeze()
    with suppress(EOFError, ConnectionError, MemoryError):  # The coordinator has gone, or will say why this has.
        while True:
            try:
                connection.send(job(connection.recv()))
            except ArcspanError as error:
                connection.send(error)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def _dask(job: Job, address: str) -> Iterator[_Workers]:
    try:
        import dask.config
        from distributed import CancelledError, Client, KilledWorker
    except ImportError:
        raise missing_extra("cluster", "--cluster") from None
    try:
        client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise OptionError(f"{address!r} is not a Dask scheduler's address, like tcp://host:8786: {error}") from None
    except OSError:
        raise ArcspanError(f"no Dask scheduler answers at {address}") from None
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        try:
            if not client.nthreads():
                logging.getLogger("arcspan").warning("waiting for a worker to join %s", address)
            # A task's result, unlike scattered data, is made again if the workers that hold it die.
            remote_job = client.submit(pickle.loads, pickle.dumps(job), key=f"arcspan-job-{job.mark}")
            submit = partial(client.submit, Job.__call__, remote_job, pure=False)
            yield _Workers(submit, lambda: max(1, sum(client.nthreads().values())))
        except ImportError as error:
            raise ArcspanError(f"arcspan must be installed on every worker: {error}") from None
        except KilledWorker:
            raise ArcspanError("workers died again and again on one piece, perhaps for lack of memory") from None
        except (CancelledError, OSError):
            raise ArcspanError(f"the connection to the scheduler at {address} was lost") from None
