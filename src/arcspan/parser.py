"""The parser that users call: it turns any input into sentences, and streams them through the stages."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np

from arcspan.errors import InputError, ModelError, OptionError
from arcspan.files import BYTE_ORDER_MARK, STANDARD_STREAM, FilePath, read_chunks, source_name, split_lines
from arcspan.formats import RAW_FORMATS, READERS, TREE_FORMATS, check_format, format_of
from arcspan.formats.text import numbered_lines, paragraphs, sentence_from_words
from arcspan.model_file import BUNDLED, ModelFile
from arcspan.neural.graph import OnnxGraph
from arcspan.stages import reparsing
from arcspan.stages.annotator import Annotator, AnnotatorSpec
from arcspan.stages.search import Outcome, Search
from arcspan.stages.streaming import map_windows
from arcspan.stages.tokenizer import Tokenizer
from arcspan.stages.tokenizer.multiwords import Expansions
from arcspan.syntax.document import Document
from arcspan.syntax.heads import tree_fault
from arcspan.syntax.sentence import MAX_WORDS, Sentence
from arcspan.syntax.spacing import collapse_spaces

if TYPE_CHECKING:
    from arcspan.stages.treebank_grammar import GrammarAnnotator

INPUT_FORMATS = (*RAW_FORMATS, *READERS)

# Text, sentences that are already split into words, or an analysis to parse again.
Input = str | Iterable[Sequence[str] | Sentence] | Sentence

_log = logging.getLogger("arcspan")


class Options(TypedDict, total=False):
    constituents: bool  # Also fill `tree`. A model trained on brackets alone always does.
    dependencies: bool  # False leaves out lemmas, heads and labels.
    order: str | None  # o1, o2sib, o2g or o3g; the model has a default.
    prune: float | None  # The high orders drop heads less likely than this; the model has a default.
    projective: bool | None  # False lets arcs cross; the model has a default.
    lower_orders: bool  # False scores a high order's own parts alone.
    keep: str | Iterable[str] | None  # Columns whose given values stay and bind the rest.
    jobs: int | None  # Threads; 1 by default.


@dataclass
class Report:
    """Counts of what happened in a stream."""

    unparsed: int = 0
    enhanced_graphs_dropped: int = 0
    joined_from_fragments: int = 0


class Parser:
    """A loaded model. It can be called from several threads, and pickled."""

    def __init__(self, model: ModelFile) -> None:
        self._model = model
        try:
            self._tokenizer = Tokenizer(model.spec("tokenizer", Expansions), model.arrays)
            self._annotator = _annotator_of(model)
        except (KeyError, ValueError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            raise ModelError(f"the model is damaged: {cause}", model.source) from None

    def __reduce__(self) -> tuple[Any, ...]:
        return Parser, (self._model,)

    def __call__(self, given: Input, *, format: str = "text", **options: Unpack[Options]) -> Document:
        """Parse a string in `format`, lists of words, or a document, which is left as it was."""
        return Document(list(self.stream(self.split(given, format), **options)))

    def pipe(self, inputs: Iterable[Input], *, format: str = "text", **options: Unpack[Options]) -> Iterator[Document]:
        """A document for each input: lazy, batched across inputs, and in order."""
        if isinstance(inputs, str):
            raise OptionError("pipe takes many texts; for one text, call the parser itself")
        run = _Run(self._annotator, None, options)

        def parse_documents(documents: list[list[Sentence]]) -> list[Document]:
            parsed = run.counted(run.parse([sentence for document in documents for sentence in document]))
            return [Document(list(islice(parsed, len(document)))) for document in documents]

        documents = (list(self.split(given, format)) for given in inputs)
        return map_windows(parse_documents, documents, lambda document: sum(map(len, document)), run.jobs)

    def stream(
        self, sentences: Iterable[Sentence], report: Report | None = None, **options: Unpack[Options]
    ) -> Iterator[Sentence]:
        """Parse any number of sentences in flat memory. One past the length limit comes back as it was.

        With a `report` to count it, so does one whose kept heads fit no tree; without, that is an error.
        """
        run = _Run(self._annotator, report, options)
        return run.counted(map_windows(run.parse, sentences, len, run.jobs))

    def split(self, given: Input, format: str = "text") -> Iterator[Sentence]:
        """The sentences and words of an input, not yet parsed."""
        if isinstance(given, str):
            try:
                given.encode()
            except UnicodeEncodeError as error:
                raise InputError(
                    f"character {error.start} of the text is an undecodable byte or half a character"
                ) from None
            return self._split([given.removeprefix(BYTE_ORDER_MARK)], format, None, "text")
        if isinstance(given, Sentence):
            return iter([given])
        if isinstance(given, bytes) or not isinstance(given, Iterable):
            raise InputError(f"expected a string, lists of words or a document, not {type(given).__name__}")
        sentences = (
            one if isinstance(one, Sentence) else sentence_from_words(one, n) for n, one in enumerate(given, 1)
        )
        return filter(len, sentences)

    def split_file(self, path: FilePath, format: str | None = None, encoding: str = "utf-8") -> Iterator[Sentence]:
        """Likewise for a file, which is read as it is needed. The default format goes by the file's suffix."""
        name = "stdin" if path == STANDARD_STREAM else source_name(path)
        return self._split(read_chunks(path, encoding), format or format_of(path), source_name(path), name)

    def _split(self, chunks: Iterable[str], format: str, source: str | None, name: str) -> Iterator[Sentence]:
        check_format(format, INPUT_FORMATS)
        if format == "text":
            sentences = self._tokenizer.split_text(paragraphs(chunks))
        elif format == "lines":
            sentences = self._tokenizer.split_lines(numbered_lines(split_lines(chunks)))
        else:
            sentences = READERS[format](split_lines(chunks), source)
        for number, sentence in enumerate(sentences):
            if number == 0 and format not in TREE_FORMATS:
                opening = [] if sentence.starts_paragraph else ["# newpar"]
                sentence.comments[:0] = [f"# newdoc id = {collapse_spaces(name)}", *opening]
            sentence.source = source
            yield sentence


def _annotator_of(model: ModelFile) -> "Annotator | GrammarAnnotator":
    if "grammar" in model.stages:
        from arcspan.stages.treebank_grammar import GrammarAnnotator, GrammarSpec

        return GrammarAnnotator(model.spec("grammar", GrammarSpec), model.arrays)
    graphs = {name: OnnxGraph(graph, name, model.source) for name, graph in model.graphs.items()}
    vocabulary = model.arrays["vocabulary"].astype(np.int64).ravel()
    return Annotator(model.spec("annotator", AnnotatorSpec), vocabulary, graphs)


class _Run:
    """One call's options, checked."""

    def __init__(self, annotator: "Annotator | GrammarAnnotator", report: Report | None, options: Options) -> None:
        if unknown := options.keys() - Options.__optional_keys__:
            raise OptionError(f"there is no option {min(unknown)!r}; try {', '.join(Options.__annotations__)}")
        order, prune, jobs = options.get("order"), options.get("prune"), options.get("jobs")
        orders = annotator.orders if isinstance(annotator, Annotator) else []
        if order is not None and order not in orders:
            cause = f"'s orders are {', '.join(orders)}, not {order!r}" if orders else " gives no dependencies"
            raise OptionError(f"this model{cause}")
        constituents, dependencies = options.get("constituents") or not orders, options.get("dependencies", True)
        if constituents and isinstance(annotator, Annotator) and not annotator.has_constituents:
            raise OptionError("this model gives no constituents: it was not trained on brackets")
        if prune is not None and not 0 <= prune <= 1:
            raise OptionError(f"prune is a probability from 0 to 1, not {prune}")
        if jobs is not None and jobs < 1:
            raise OptionError(f"jobs must be at least 1, not {jobs}")
        self.jobs = jobs or 1
        self._annotator = annotator
        lower_orders, projective = options.get("lower_orders", True), options.get("projective")
        self._search = Search(order, prune, lower_orders, projective, dependencies, constituents)
        self._report, self._raises = report or Report(), report is None
        self._predicted = set(annotator.columns) - reparsing.kept_columns(options.get("keep") or ())
        self._predicted -= set() if dependencies else {"lemmas", "heads", "deprels"}
        self._needs_heads = bool(orders) and dependencies
        self._outcomes: list[Outcome] = []

    def parse(self, sentences: list[Sentence]) -> list[tuple[Sentence, Sentence]]:
        """Each sentence with its parsed copy."""
        copies = [reparsing.cleared(sentence, self._predicted) for sentence in sentences]
        self._outcomes.append(self._annotator([copy for copy in copies if 0 < len(copy) <= MAX_WORDS], self._search))
        return list(zip(sentences, copies))

    def counted(self, pairs: Iterable[tuple[Sentence, Sentence]]) -> Iterator[Sentence]:
        for original, parsed in pairs:
            while self._outcomes:
                self._report.joined_from_fragments += self._outcomes.pop().joined
            if len(parsed) > MAX_WORDS:
                yield self._unparsed(original, f"{len(parsed):,} words is past the limit of {MAX_WORDS:,}")
            elif self._needs_heads and None in parsed.heads:
                kept = reparsing.cleared(original, self._predicted).heads
                cause = tree_fault(kept) or "no tree with one root has the heads and labels that are to be kept"
                if self._raises:
                    raise original.error(cause)
                yield self._unparsed(original, cause)
            else:
                self._report.enhanced_graphs_dropped += reparsing.reconcile(original, parsed)
                yield parsed

    def _unparsed(self, sentence: Sentence, cause: str) -> Sentence:
        self._report.unparsed += 1
        _log.warning(sentence.error(f"left unparsed: {cause}"))
        return sentence.copy()


def load(path: FilePath | None = None) -> Parser:
    """The model in a file, or the bundled English one."""
    return Parser(ModelFile.read(BUNDLED if path is None else path))
