"""Distillation: a teacher model parses raw text, and its answers and runners-up become a corpus."""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from threading import get_ident

import numpy as np
import torch

from arcspan.files import FilePath, read_chunks, split_lines
from arcspan.formats import format_of
from arcspan.neural.characters import Hashes
from arcspan.neural.graph import Array, Graph
from arcspan.parser import Parser
from arcspan.stages.annotator import Annotator, AnnotatorSpec
from arcspan.stages.batch import Batch, group_by_size
from arcspan.stages.constituents import possible_spans
from arcspan.stages.search import Search
from arcspan.stages.streaming import map_windows
from arcspan.syntax.sentence import Sentence
from arcspan.training import corpus
from arcspan.training.checkpoint import Checkpoint
from arcspan.training.corpus import CHAIN, CHOICES, FIRST, LAST, STEPS, SURE, UNKNOWN, Corpus, Numbering

_LONGEST_LESSON = 150  # Longer sentences of raw text are mostly lists and tables.
_MOST_PARAGRAPH_LINES = 100  # On average. Blank lines that are rarer are stray.
_WIDEST_GAP = 8  # In nats: a choice further behind is not kept.
_SENTENCES_AT_ONCE = 20_000
_SECONDS_BETWEEN_SAVES = 120

_log = logging.getLogger("arcspan")


class Teacher:
    """`student` numbers the answers."""

    def __init__(
        self, spec: AnnotatorSpec, vocabulary: Hashes, graphs: Mapping[str, Graph], student: AnnotatorSpec, on_gpu: bool
    ) -> None:
        self._spec, self._numbering = spec, Numbering(student)
        self._scores: dict[tuple[int, str], Array] = {}
        recorded = {name: partial(self._recorded, name, graph) for name, graph in graphs.items()}
        self._annotator = Annotator(spec, vocabulary, recorded, on_gpu)
        self._tags = np.array(list(map(student.tags.index, spec.tags)))
        names = student.labeller.labels if student.labeller else []
        self._labels = np.array(list(map(names.index, spec.labeller.labels if spec.labeller else [])))

    def _recorded(self, name: str, graph: Graph, *inputs: Array) -> list[Array]:
        outputs = graph(*inputs)
        self._scores[get_ident(), name] = outputs[-1]
        return outputs

    def lessons(self, sentences: Sequence[Sentence], jobs: int) -> Corpus:
        """The sentences must be unparsed. They are filled in, and come back in another order."""
        groups = group_by_size(map(len, sentences), self._annotator.batch_positions)
        batches = (Batch([sentences[index] for index in group]) for group in groups)
        taught = map_windows(lambda some: [*map(self._teach, some)], batches, lambda one: len(one.positions), jobs)
        return corpus.joined(list(taught))

    def _teach(self, batch: Batch) -> Corpus:
        self._annotator.annotate(batch, Search(constituents=True))
        scores = {name: values for (thread, name), values in list(self._scores.items()) if thread == get_ident()}
        lesson = self._numbering(batch.sentences)
        _add_rivals(lesson, corpus.TAG, scores["encode"][batch.positions], self._tags)
        if self._spec.dependencies and not self._spec.windows:
            places = np.arange(batch.size)
            impossible = (places[:, None] > batch.lengths[:, None, None]) | (places[:, None] == places)
            by_word = np.where(impossible, -np.inf, scores["refine"]).transpose(0, 2, 1).reshape(-1, batch.size)
            _add_rivals(lesson, corpus.HEAD, by_word[batch.positions], places)
            _add_rivals(lesson, corpus.LABEL, scores["labels"], self._labels)
        return _with_rival_spans(lesson, scores["spans"]) if self._spec.constituents else lesson


def _add_rivals(lesson: Corpus, question: int, scores: Array, numbers: Array) -> None:
    """Add each word's next best choices. `numbers` are the student's for the columns of `scores`."""
    answers = lesson.choices[:, question, :1]
    top = torch.as_tensor(scores).topk(min(CHOICES, scores.shape[1]))
    rivals, gaps = numbers[top.indices.numpy()], (top.values[:, :1] - top.values).numpy()
    is_answer = rivals == answers
    lesson.gaps[:, question, 0] = (STEPS * np.where(is_answer, gaps, _WIDEST_GAP).min(axis=1)).round()
    order = is_answer.argsort(axis=1, kind="stable")[:, :-1]
    rivals, gaps = np.take_along_axis(rivals, order, 1), np.take_along_axis(gaps, order, 1)
    is_kept = (gaps < _WIDEST_GAP) & (answers != UNKNOWN)
    lesson.choices[:, question, 1 : order.shape[1] + 1] = np.where(is_kept, rivals, UNKNOWN)
    lesson.gaps[:, question, 1 : order.shape[1] + 1] = np.where(is_kept, (STEPS * gaps).round(), SURE)


def _with_rival_spans(lesson: Corpus, scores: Array) -> Corpus:
    is_span = possible_spans(lesson.lengths, scores.shape[1])
    chains = np.full(scores.shape, UNKNOWN, np.int32)
    rows = np.repeat(np.arange(len(scores)), lesson.span_counts)
    chains[rows, lesson.spans[:, FIRST], lesson.spans[:, LAST]] = lesson.spans[:, CHAIN]
    kept = (is_span & (scores > -_WIDEST_GAP)).nonzero()
    odds = np.where(scores[kept] < _WIDEST_GAP, (STEPS * scores[kept]).round(), SURE)
    spans = np.stack([*kept[1:], chains[kept], odds], axis=1).astype(np.int32)
    return lesson._replace(span_counts=np.bincount(kept[0], minlength=len(scores)).astype(np.int32), spans=spans)


def read_raw(parser: Parser, path: FilePath, encoding: str) -> Iterator[Sentence]:
    """In text where no blank line parts paragraphs, each line is one."""
    if format_of(path) != "text":
        return parser.split_file(path, None, encoding)
    lines = [line.strip() for line in split_lines(read_chunks(path, encoding))]
    text = "\n".join(lines).strip()
    return parser.split(text if text.count("\n\n") * _MOST_PARAGRAPH_LINES > len(lines) else "\n\n".join(lines))


def distinct_sentences(raw: Iterable[Sentence], held_out: Iterable[Sentence]) -> Iterator[Sentence]:
    """Unparsed copies, without repeats, very long sentences, or those of dev."""
    seen = {"".join(sentence.forms) for sentence in held_out}
    for sentence in raw:
        if 0 < len(sentence) <= _LONGEST_LESSON and (key := "".join(sentence.forms)) not in seen:
            seen.add(key)
            yield Sentence.from_forms(sentence.forms)


def teach(teacher: Teacher, sentences: Iterable[Sentence], jobs: int, checkpoint: Checkpoint) -> list[Corpus]:
    """The teacher's work is saved as it goes, so a killed run does not repeat it."""
    saved = (checkpoint.load("lessons") or {}).get("parts", [])
    lessons = [Corpus(forms, *(array.numpy() for array in arrays)) for forms, *arrays in saved]
    remaining = islice(sentences, len(lessons) * _SENTENCES_AT_ONCE, None)
    last_save = time.monotonic()
    while some := list(islice(remaining, _SENTENCES_AT_ONCE)):
        lessons.append(teacher.lessons(some, jobs))
        _log.info(f"the teacher has parsed {sum(len(lesson.words) for lesson in lessons):,} words")
        if len(some) < _SENTENCES_AT_ONCE or time.monotonic() > last_save + _SECONDS_BETWEEN_SAVES:
            checkpoint.save("lessons", parts=[[forms, *map(torch.as_tensor, arrays)] for forms, *arrays in lessons])
            last_save = time.monotonic()
    return lessons
