"""All that a worker does: from pieces of raw input to the bytes of their output."""

import logging
import re
import secrets
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain

import arcspan
from arcspan.corpus.cuts import split
from arcspan.corpus.pieces import Piece
from arcspan.errors import ArcspanError, InputError
from arcspan.files import split_lines
from arcspan.formats import RAW_FORMATS, READERS, TREE_FORMATS, formatted
from arcspan.parser import Options, Parser, Report
from arcspan.syntax.sentence import Sentence
from arcspan.syntax.spacing import collapse_spaces

_NEW_PARAGRAPH = "# newpar"
_LINE_IN_CAUSE = re.compile(r"(?<= line )[0-9]+\Z")
_warnings: ContextVar[list[InputError] | None] = ContextVar("warnings", default=None)


def _hold_back(record: logging.LogRecord) -> bool:
    """A task's warnings travel with its output, so that they come in order and with their sentences' final ids."""
    held = _warnings.get()
    if held is None or not isinstance(record.msg, InputError):
        return True
    held.append(record.msg)
    return False


logging.getLogger("arcspan").addFilter(_hold_back)


@dataclass(slots=True)
class Result:
    """A piece's output. A worker cannot know how many sentences came before, so it marks the numbers in their ids."""

    number: int  # Of its input.
    blocks: list[tuple[Decimal, bytes]] = field(default_factory=list)  # One; or one a sentence, with its confidence.
    sentences: int = 0
    words: int = 0
    warnings: list[InputError] = field(default_factory=list)
    fault: InputError | None = None
    report: Report = field(default_factory=Report)  # A task's first result has the counts of them all.


@dataclass
class Job:
    """What is the same for every task. Each worker gets it once."""

    parser: Parser
    options: Options
    format: str
    offsets: bool
    mark: str = field(default_factory=lambda: f"x{secrets.token_hex(7)}x")
    version: str = arcspan.__version__

    def __call__(self, task: list[Piece]) -> list[Result]:
        if self.version != arcspan.__version__:
            raise ArcspanError(f"a worker has arcspan {arcspan.__version__}, not {self.version}")
        results = {piece.source: Result(piece.number, fault=piece.failure) for piece in task}
        sentences = chain.from_iterable(self._sentences(piece, results[piece.source]) for piece in task)
        report, warnings = results[task[0].source].report, list[InputError]()
        token = _warnings.set(warnings)
        try:
            self._format(self.parser.stream(sentences, report, **self.options), results, report)
        finally:
            _warnings.reset(token)
        for warning in warnings:
            results[warning.source].warnings.append(warning)
        return list(results.values())

    def warm_up(self) -> None:
        """Load the kernels and sessions, so that forked workers share them."""
        self.parser("Geese fly south, and we don't.", **self.options)

    def _format(self, parsed: Iterable[Sentence], results: dict[str | None, Result], report: Report) -> None:
        ranks = self.options.get("least_sure")
        blocks: dict[str | None, list[tuple[Decimal, list[str]]]] = {source: [] for source in results}
        stopped = set()
        for place, sentence in enumerate(parsed):
            own = blocks[sentence.source]
            if ranks and place < report.unparsed:  # They come first, and any confidence in them is stale.
                own.append((Decimal(-1), []))
            elif ranks and (not own or sentence.comment("rank") in (None, "1")):
                own.append((Decimal(sentence.comment("confidence") or 1), []))
            elif not own:
                own.append((Decimal(0), []))
            try:
                if sentence.source not in stopped:
                    own[-1][1].append(formatted(sentence, self.format, self.offsets))
            except InputError as error:
                results[sentence.source].fault = error
                stopped.add(sentence.source)
        for source, own in blocks.items():
            results[source].blocks = [(confidence, "".join(texts).encode()) for confidence, texts in own]

    def _sentences(self, piece: Piece, result: Result) -> Iterator[Sentence]:
        """The piece's own sentences, as they would be if the whole input had been read."""
        if piece.format in RAW_FORMATS:
            sentences = split(self.parser, piece.text, piece.format)
        else:
            sentences = READERS[piece.format](split_lines([piece.text]), piece.source)
        try:
            for sentence in sentences:
                if piece.format not in TREE_FORMATS:
                    if not piece.start <= (sentence.starts[0] or 0) < piece.end:
                        continue
                    _place_in_text(sentence, piece, not result.sentences)
                result.sentences += 1
                result.words += len(sentence.forms)
                sentence.source, sentence.line = piece.source, sentence.line and sentence.line + piece.lines
                self._name(sentence, piece, result.sentences)
                yield sentence
        except InputError as error:
            cause = _LINE_IN_CAUSE.sub(lambda line: str(int(line[0]) + piece.lines), error.cause)
            result.fault = type(error)(cause, piece.source, error.line and error.line + piece.lines)

    def _name(self, sentence: Sentence, piece: Piece, count: int) -> None:
        number = sentence.line if piece.format in ("lines", "tokens") else f"{self.mark}{count}"
        comment, comments = f"# sent_id = {piece.id_prefix}{number}", sentence.comments
        if piece.format not in ("conllu", "jsonl"):
            comments[-2] = comment  # The text's comment follows it.
        elif (self.options.get("k_best") or 0) > 1 and not sentence.id:  # Its analyses need names.
            comments.insert(sum(line[1:].lstrip().startswith(("newdoc", "newpar")) for line in comments), comment)


def _place_in_text(sentence: Sentence, piece: Piece, is_first: bool) -> None:
    if shift := piece.offset:
        sentence.starts = [start + shift for start in sentence.starts]  # type: ignore[operator]
        sentence.ends = [end + shift for end in sentence.ends]  # type: ignore[operator]
    if is_first:
        opening = [_NEW_PARAGRAPH] * (piece.format == "text" and piece.opens_paragraph)
        if piece.document is not None:
            opening = [f"# newdoc id = {collapse_spaces(piece.document)}", _NEW_PARAGRAPH]
        sentence.comments[:-2] = opening


def numbered(data: bytes, mark: str, before: int) -> bytes:
    """Output in which each marked number counts the sentences `before` its piece too."""
    return re.sub(f"{mark}([0-9]+)".encode(), lambda found: b"%d" % (int(found[1]) + before), data)
