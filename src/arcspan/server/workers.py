"""Heavy work runs in other processes, so that it holds up no small request and can be stopped at a time limit."""

import asyncio
import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from arcspan.errors import ArcspanError, LimitError
from arcspan.server.settings import MAX_WAITING_HEAVY

BUSY = "the server is busy; try again in a moment"

Work = Callable[[Any], bytes]  # From a request to its reply. It must pickle.


class Workers:
    """Each process starts when first needed, and gives `work` a `trial` that loads and compiles what it needs."""

    def __init__(self, work: Work, trial: object, count: int, seconds: float) -> None:
        self._all = [_Worker(work, trial, seconds) for _ in range(count)]
        self._idle, self._turns = self._all[:], asyncio.Semaphore(count)
        self._waiting = 0

    async def run(self, request: object) -> bytes:
        if self._waiting >= MAX_WAITING_HEAVY + len(self._all):
            raise HTTPException(503, BUSY)
        self._waiting += 1
        try:
            async with self._turns:
                worker = self._idle.pop()
                try:
                    return await run_in_threadpool(worker.run, request)
                except asyncio.CancelledError:
                    worker.stop()  # Its reply must not go to the next request.
                    raise
                finally:
                    self._idle.append(worker)
        finally:
            self._waiting -= 1

    def stop(self) -> None:
        for worker in self._all:
            worker.stop()


class _Worker:
    def __init__(self, work: Work, trial: object, seconds: float) -> None:
        self._work, self._trial, self._seconds = work, trial, seconds
        self._process: BaseProcess | None = None

    def run(self, request: object) -> bytes:
        try:
            if self._process is None or not self._process.is_alive():
                self._start()
            connection = self._connection
            connection.send(request)
            if not connection.poll(self._seconds):
                self.stop()
                raise LimitError(f"the work was stopped at this server's limit of {self._seconds:g} seconds")
            reply: bytes | Exception = connection.recv()
        except (EOFError, OSError):
            self.stop()
            raise HTTPException(503, "the worker process was ended, perhaps for lack of memory") from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs,), daemon=True)
        with theirs:
            process.start()
        self._process = process
        self._connection.send((self._work, self._trial))
        self._connection.recv()

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            process.join()


def _serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle.
    if hasattr(os, "nice"):
        os.nice(5)  # Small requests come first when cores are short.
    with suppress(EOFError, ConnectionError):  # The server has gone.
        work, request = connection.recv()
        while True:
            try:
                reply = work(request)
            except ArcspanError as error:
                reply = error
            except MemoryError:
                reply = LimitError("the work needs more memory than this server has")
            except Exception:
                reply = RuntimeError(traceback.format_exc())
            connection.send(reply)
            del reply
            request = connection.recv()
