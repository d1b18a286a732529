"""The parser that users call: it turns any input into sentences, and streams them through the stages."""

import hashlib
import pickle
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from arcspan.errors import InputError, ModelError, OptionError
from arcspan.files import BYTE_ORDER_MARK, STANDARD_STREAM, FilePath, read_chunks, source_name, split_lines
from arcspan.formats import RAW_FORMATS, READERS, TREE_FORMATS, check_format, format_of
from arcspan.formats.text import numbered_lines, paragraphs, sentence_from_words
from arcspan.model_file import BUNDLED, ModelFile
from arcspan.neural.graph import OnnxGraph
from arcspan.stages.annotator import Annotator, AnnotatorSpec
from arcspan.stages.contracts import checked_graphs
from arcspan.stages.run import Options, Report, Run
from arcspan.stages.streaming import map_windows
from arcspan.stages.tokenizer import Tokenizer
from arcspan.stages.tokenizer.multiwords import Expansions
from arcspan.syntax.document import Document
from arcspan.syntax.sentence import Sentence
from arcspan.syntax.spacing import collapse_spaces

if TYPE_CHECKING:
    from arcspan.stages.treebank_grammar import GrammarAnnotator

__all__ = ["INPUT_FORMATS", "Input", "Options", "Parser", "Report", "load"]

INPUT_FORMATS = (*RAW_FORMATS, *READERS)

# Text, sentences that are already split into words, or an analysis to parse again.
Input = str | Iterable[Sequence[str] | Sentence] | Sentence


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

    @cached_property
    def _pickled(self) -> tuple[bytes, bytes]:
        model = pickle.dumps(self._model)
        return hashlib.sha256(model).digest(), model

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, self._pickled

    def __call__(self, given: Input, *, format: str = "text", **options: Unpack[Options]) -> Document:
        """Parse a string in `format`, lists of words, or a document, which is left as it was."""
        return Document(list(self.stream(self.split(given, format), **options)))

    def pipe(self, inputs: Iterable[Input], *, format: str = "text", **options: Unpack[Options]) -> Iterator[Document]:
        """A document for each input: lazy, batched across inputs, and in order."""
        if isinstance(inputs, str):
            raise OptionError("pipe takes many texts; for one text, call the parser itself")
        if options.get("brackets"):
            raise OptionError("brackets belong to one input; call the parser itself")
        run = Run(self._annotator, None, options)

        def parse_documents(documents: list[list[Sentence]]) -> list[Document]:
            parsed = iter(run.parse([numbered for document in documents for numbered in enumerate(document)]))
            return [Document(list(run.finished(islice(parsed, len(document))))) for document in documents]

        documents = (list(self.split(given, format)) for given in inputs)
        return map_windows(parse_documents, documents, lambda document: run.cost * sum(map(len, document)), run.jobs)

    def stream(
        self, sentences: Iterable[Sentence], report: Report | None = None, **options: Unpack[Options]
    ) -> Iterator[Sentence]:
        """Parse any number of sentences in flat memory. One past the length limit comes back as it was.

        With a `report` to count it, so does one whose kept heads fit no tree; without, that is an error.
        """
        run = Run(self._annotator, report, options)
        return run.finished(
            map_windows(run.parse, enumerate(sentences), lambda one: run.cost * len(one[1].forms), run.jobs)
        )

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
            sentences = self._tokenizer.split_lines(numbered_lines(split_lines(chunks), source))
        else:
            sentences = READERS[format](split_lines(chunks), source)
        for number, sentence in enumerate(sentences):
            if number == 0 and format not in TREE_FORMATS:
                opening = [] if sentence.starts_paragraph else ["# newpar"]
                sentence.comments[:0] = [f"# newdoc id = {collapse_spaces(name)}", *opening]
            sentence.source = source
            yield sentence


_last_received: dict[bytes, Parser] = {}


def _received(digest: bytes, model: bytes) -> Parser:
    """A worker that is sent the same parser with every task loads it once."""
    if (parser := _last_received.get(digest)) is None:
        parser = Parser(pickle.loads(model))
        _last_received.clear()
        _last_received[digest] = parser
    return parser


def _annotator_of(model: ModelFile) -> "Annotator | GrammarAnnotator":
    if "grammar" in model.stages:
        from arcspan.stages.treebank_grammar import GrammarAnnotator, GrammarSpec

        return GrammarAnnotator(model.spec("grammar", GrammarSpec), model.arrays)
    graphs = {name: OnnxGraph(graph, name, model.source) for name, graph in model.graphs.items()}
    vocabulary = model.arrays["vocabulary"].astype(np.int64).ravel()
    spec = model.spec("annotator", AnnotatorSpec)
    if model.source == source_name(BUNDLED):  # The checks cost about 2% of the time.
        return Annotator(spec, vocabulary, graphs)
    return Annotator(spec, vocabulary, checked_graphs(graphs, spec, model.source))


def load(path: FilePath | None = None) -> Parser:
    """The model in a file, or the bundled English one."""
    return Parser(ModelFile.read(BUNDLED if path is None else path))
