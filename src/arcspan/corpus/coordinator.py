"""The coordinator's part: it hands out pieces, and numbers, counts and writes what comes back."""

import heapq
import logging
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import astuple, dataclass, field, fields
from decimal import Decimal
from functools import partial
from itertools import groupby
from operator import attrgetter, itemgetter
from pathlib import Path

from arcspan.corpus import folders, pieces
from arcspan.corpus.pieces import Input
from arcspan.corpus.work import Job, Result, numbered
from arcspan.corpus.workers import results_of
from arcspan.errors import InputError
from arcspan.files import STANDARD_STREAM, FilePath, open_output
from arcspan.parser import Report

_log = logging.getLogger("arcspan")


@dataclass
class CorpusReport(Report):
    sentences: int = 0
    words: int = 0
    skipped: int = 0  # Files that an earlier run finished.
    faults: list[InputError] = field(default_factory=list)  # One for each file that could not be done to its end.


@dataclass
class Coordinator:
    job: Job
    inputs: list[Input]
    jobs: int
    cluster: str | None
    on_fault: Callable[[InputError], object]
    report: CorpusReport = field(default_factory=CorpusReport)

    def to_file(self, output: FilePath) -> None:
        def all_blocks(results: Iterable[Result]) -> Iterator[tuple[Decimal, bytes]]:
            for _, own in groupby(results, attrgetter("number")):
                try:
                    yield from self._blocks(own)
                except InputError as fault:
                    self._note(fault)

        with self._results(enumerate(self.inputs)) as results, open_output(output) as stream:
            blocks: Iterable[tuple[Decimal, bytes]] = all_blocks(results)
            if least_sure := self.job.options.get("least_sure"):
                blocks = heapq.nsmallest(least_sure, blocks, key=itemgetter(0))
            for _, data in blocks:
                stream.write(data)
                if output == STANDARD_STREAM:  # Someone may be waiting for it.
                    stream.flush()

    def to_folder(self, found: Sequence[folders.Found], targets: Sequence[Path], record: folders.Record) -> None:
        record.refuse_others_files(targets)
        digests: dict[int, str | None] = {}

        def unfinished() -> Iterator[tuple[int, Input]]:
            for number, given in enumerate(self.inputs):
                digests[number] = record.digest(found[number].path, given.format)
                if record.is_finished(targets[number], digests[number]):
                    self.report.skipped += 1
                else:
                    yield number, given

        with self._results(unfinished()) as results:
            for number, own in groupby(results, attrgetter("number")):
                record.start(targets[number])
                try:
                    with open_output(targets[number]) as stream:
                        stream.writelines(data for _, data in self._blocks(own))
                except InputError as fault:
                    self._note(fault)
                else:  # A file with an unparsed sentence is done again, and so is reported again.
                    record.finish(targets[number], None if self.inputs[number].has_warned else digests[number])

    def _results(self, inputs: Iterable[tuple[int, Input]]) -> "closing[Generator[Result]]":
        size = pieces.TASK_CHARACTERS // (1 + (self.job.options.get("k_best") or 0) // 4)
        return closing(results_of(self.job, pieces.tasks_of(self.job.parser, inputs, size), self.jobs, self.cluster))

    def _blocks(self, results: Iterable[Result]) -> Iterator[tuple[Decimal, bytes]]:
        """One input's output, up to any fault, which is then raised."""
        before = 0
        for result in results:
            number = partial(numbered, mark=self.job.mark, before=before)
            for count, value in zip(fields(Report), astuple(result.report)):
                setattr(self.report, count.name, getattr(self.report, count.name) + value)
            self.report.sentences += result.sentences
            self.report.words += result.words
            before += result.sentences
            for error in filter(None, [*result.warnings, result.fault]):
                error.cause = number(error.cause.encode(errors="replace")).decode()
            for warning in result.warnings:
                _log.warning(warning)
                self.inputs[result.number].has_warned = True
            for confidence, data in result.blocks:
                yield confidence, number(data)
            if result.fault:
                self.inputs[result.number].has_failed = True
                raise result.fault

    def _note(self, fault: InputError) -> None:
        self.report.faults.append(fault)
        if len(self.report.faults) == len(self.inputs):
            raise fault
        self.on_fault(fault)
