"""The pipeline component."""

import hashlib
import io
import json
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, cast
from weakref import WeakSet

from spacy.language import Language
from spacy.tokens import Doc, Span

from arcspan.errors import ArcspanError, OptionError
from arcspan.files import FilePath
from arcspan.integrations.spacy.filling import fill, noun_chunks
from arcspan.integrations.spacy.tokens import ModelTokenizer, Words, has_stock_tokenizer, token_key, words_of
from arcspan.integrations.spacy.trees import forget_trees, store_trees, stored_tree
from arcspan.model_file import BUNDLED, ModelFile
from arcspan.parser import Options, Parser
from arcspan.syntax.tree import Tree

_OPTIONS = ("order", "prune", "projective", "lower_orders")
_MODEL, _SETTINGS = "model.arcspan", "settings.json"
_MODEL_KEY = token_key("arcspan_model", 0)

_components: "WeakSet[Component]" = WeakSet()


class Component:
    """It never changes a Doc's tokens. For arcspan's own tokens, it takes the place of the pipeline's tokenizer."""

    def __init__(
        self, nlp: Language, model: str | None, tokenize: bool | None, constituents: bool, options: dict[str, Any]
    ) -> None:
        if unknown := options.keys() - set(_OPTIONS):
            raise OptionError(f"the component has no option {min(unknown)!r}; try {', '.join(_OPTIONS)}")
        self.nlp = nlp
        self._path, self._constituents, self._options = model or BUNDLED, constituents, cast(Options, options)
        self._set_tokenizer(not nlp.component_names and has_stock_tokenizer(nlp) if tokenize is None else tokenize)
        nlp.vocab.get_noun_chunks = noun_chunks  # type: ignore[assignment]
        _components.add(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        _components.add(self)

    @cached_property
    def _model(self) -> ModelFile:
        """Read on first use, as a saved pipeline brings its own copy and the first path may be gone."""
        return ModelFile.read(self._path)

    @cached_property
    def parser(self) -> Parser:
        return Parser(self._model)

    @cached_property
    def model_id(self) -> str:
        digest = hashlib.sha256()
        for part in (*self._model.graphs.values(), *(array.tobytes() for array in self._model.arrays.values())):
            digest.update(part)
        return digest.hexdigest()[:16]

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int | None = None) -> Iterator[Doc]:
        """The parser makes its own batches."""
        waiting: deque[tuple[Doc, Words]] = deque()

        def inputs() -> Iterator[Any]:
            for doc in docs:
                waiting.append((doc, words_of(doc, self.parser)))
                yield waiting[-1][1].sentences

        options: Options = {**self._options, "constituents": self._constituents}
        for parsed in self.parser.pipe(inputs(), **options):
            doc, words = waiting.popleft()
            fill(doc, parsed.sentences, words.tokens)
            # Added with `source=`, the component fills the Docs of another vocabulary.
            doc.noun_chunks_iterator = noun_chunks  # type: ignore[attr-defined]
            forget_trees(doc)
            if any(sentence.tree for sentence in parsed):
                store_trees(doc, words, parsed.sentences)
            doc.user_data[_MODEL_KEY] = self.model_id
            yield doc

    def add_trees(self, doc: Doc) -> None:
        words = words_of(doc, self.parser)
        store_trees(doc, words, self.parser(words.sentences, constituents=True, dependencies=False).sentences)

    def to_disk(self, path: FilePath, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(exist_ok=True)
        self._model.save(Path(path, _MODEL))
        Path(path, _SETTINGS).write_bytes(self._settings())

    def from_disk(self, path: FilePath, *, exclude: Iterable[str] = ()) -> Self:
        return self._restore(Path(path, _SETTINGS).read_bytes(), Path(path, _MODEL))

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        with TemporaryDirectory() as folder:
            self.to_disk(folder)
            return self._settings() + b"\n" + Path(folder, _MODEL).read_bytes()

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        stream = io.BytesIO(data)
        with TemporaryDirectory() as folder:
            settings = stream.readline()
            Path(folder, _MODEL).write_bytes(stream.read())
            return self._restore(settings, Path(folder, _MODEL))

    def _settings(self) -> bytes:
        return json.dumps({"tokenize": isinstance(self.nlp.tokenizer, ModelTokenizer)}).encode()

    def _restore(self, settings: bytes, model: Path) -> Self:
        self._model = ModelFile.read(model)
        for stale in ("parser", "model_id"):
            vars(self).pop(stale, None)
        self._set_tokenizer(json.loads(settings)["tokenize"])
        return self

    def _set_tokenizer(self, is_ours: bool) -> None:
        if isinstance(self.nlp.tokenizer, ModelTokenizer):
            self.nlp.tokenizer = self.nlp.tokenizer.replaced
        if is_ours:
            self.nlp.tokenizer = ModelTokenizer(self.nlp, self._current_parser)

    def _current_parser(self) -> Parser:
        return self.parser


def tree_of(span: Span) -> Tree | None:
    """`span._.tree`. Trees that the Doc does not hold yet are parsed now, all at once."""
    doc = span.doc
    try:
        return stored_tree(span)
    except KeyError:
        model_id = doc.user_data.get(_MODEL_KEY)
    for component in list(_components):
        if component.nlp.vocab is doc.vocab if model_id is None else component.model_id == model_id:
            component.add_trees(doc)
            return stored_tree(span)
    raise ArcspanError(
        "this Doc holds no trees, and its pipeline is not loaded; to store them, add arcspan with "
        "config={'constituents': True}"
    )
