"""Running requests through the parser: small ones together in batches, and large ones in worker processes."""

import asyncio
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Protocol

from starlette.exceptions import HTTPException

from arcspan.errors import LimitError, OptionError
from arcspan.parser import Options, Parser
from arcspan.server.settings import MAX_ANALYSED_WORDS, MAX_WAITING_LIGHT, Settings
from arcspan.server.workers import BUSY, Workers
from arcspan.syntax.sentence import MAX_WORDS, Sentence

# A request is light if it is within all of these.
LIGHT_BYTES = 8_000
_LIGHT_ANALYSED_WORDS = 1_000
_LIGHT_SENTENCE_WORDS = 100
_LIGHT_GRAMMAR_WORDS = 15  # Models that give only constituents include treebank grammars, which are far slower.

_MOST_IN_BATCH = 64
_TRIAL = "Carol eats chips with a fork."


class Job(Protocol):
    """A request to the parser, in any of the APIs."""

    def sentences(self, parser: Parser) -> list[Sentence]: ...

    def options(self) -> Options | None:
        """None if the sentences need no parsing."""

    def reply(self, given: list[Sentence], parsed: list[Sentence]) -> bytes: ...


def warm_up(parser: Parser) -> list[str]:
    """Load or compile the kernels. Returns the kinds of tree that the model gives."""
    kinds = ["dependencies"] * (parser(_TRIAL).sentences[0].root is not None)
    try:
        parser(_TRIAL, constituents=True)
        kinds.append("constituents")
    except OptionError:
        pass
    for k_best in (None, 3):
        parser(_TRIAL, constituents="constituents" in kinds, confidence=True, k_best=k_best)
    return kinds


class Parsing:
    def __init__(self, parser: Parser, settings: Settings) -> None:
        self.kinds = warm_up(parser)
        self._parser = parser
        self._longest = _LIGHT_SENTENCE_WORDS if "dependencies" in self.kinds else _LIGHT_GRAMMAR_WORDS
        self._workers = Workers(partial(_run_alone, parser), None, settings.jobs, settings.parse_seconds)
        self._thread = ThreadPoolExecutor(1)
        self._waiting: list[tuple[Job, asyncio.Future[bytes | Exception | None]]] = []
        self._batches: asyncio.Task[None] | None = None

    async def run(self, job: Job, size: int) -> bytes:
        """`size` is the request's, in bytes."""
        reply = None
        if size <= LIGHT_BYTES:
            if len(self._waiting) >= MAX_WAITING_LIGHT:
                raise HTTPException(503, BUSY)
            self._waiting.append((job, future := asyncio.get_running_loop().create_future()))
            if self._batches is None or self._batches.done():
                self._batches = asyncio.create_task(self._run_batches())
            if isinstance(reply := await future, Exception):
                raise reply
        return await self._workers.run(job) if reply is None else reply

    def stop(self) -> None:
        self._workers.stop()
        self._thread.shutdown(cancel_futures=True)

    async def _run_batches(self) -> None:
        """Nobody waits for a batch to fill: it is whatever came while the last one ran."""
        while batch := self._waiting[:_MOST_IN_BATCH]:
            del self._waiting[:_MOST_IN_BATCH]
            jobs = [job for job, _ in batch]
            replies = await asyncio.get_running_loop().run_in_executor(self._thread, self._replies, jobs)
            for (_, future), reply in zip(batch, replies):
                if not future.done():
                    future.set_result(reply)

    def _replies(self, jobs: list[Job]) -> list[bytes | Exception | None]:
        """If one job fails, each is done again alone, so that the error reaches only its own client."""
        try:
            return [*self._run_light(jobs)]
        except Exception as error:
            return [error] if len(jobs) == 1 else [self._replies([job])[0] for job in jobs]

    def _run_light(self, jobs: list[Job]) -> list[bytes | None]:
        """None for a job that turns out to be heavy."""
        given = [_checked_sentences(self._parser, job) for job in jobs]
        alike = defaultdict(list)
        for number, (job, sentences) in enumerate(zip(jobs, given)):
            is_short = all(len(sentence) <= self._longest for sentence in sentences)
            if is_short and _analysed_words(job, sentences) <= _LIGHT_ANALYSED_WORDS:
                alike[repr(job.options())].append(number)
        replies: list[bytes | None] = [None] * len(jobs)
        for numbers in alike.values():
            parsed = _parsed(self._parser, [given[number] for number in numbers], jobs[numbers[0]].options())
            for number, sentences in zip(numbers, parsed):
                replies[number] = jobs[number].reply(given[number], sentences)
        return replies


def _run_alone(parser: Parser, job: Job | None) -> bytes:
    """With no job, only get ready."""
    if job is None:
        warm_up(parser)
        return b""
    given = _checked_sentences(parser, job)
    return job.reply(given, _parsed(parser, [given], job.options())[0])


def _parsed(parser: Parser, inputs: list[list[Sentence]], options: Options | None) -> list[list[Sentence]]:
    return inputs if options is None else [document.sentences for document in parser.pipe(inputs, **options)]


def _analysed_words(job: Job, sentences: list[Sentence]) -> int:
    return sum(map(len, sentences)) * ((job.options() or Options()).get("k_best") or 1)


def _checked_sentences(parser: Parser, job: Job) -> list[Sentence]:
    sentences = job.sentences(parser)
    for sentence in sentences:
        if len(sentence) > MAX_WORDS and job.options() is not None:
            raise LimitError(sentence.error(f"{len(sentence):,} words is past the limit of {MAX_WORDS:,}").cause)
    if (words := _analysed_words(job, sentences)) > MAX_ANALYSED_WORDS:
        raise LimitError(f"words × k_best may be at most {MAX_ANALYSED_WORDS:,}, not {words:,}")
    return sentences
