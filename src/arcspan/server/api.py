"""The JSON API's requests for sentences, and their replies."""

from typing import Annotated, Literal, Self

import msgspec
from pydantic import BaseModel, ConfigDict, Field, model_validator

from arcspan.draw.figure import Trees
from arcspan.draw.pictures import PictureStyle, picture
from arcspan.errors import LimitError
from arcspan.formats.jsonl import format_jsonl
from arcspan.formats.ptb import format_ptb
from arcspan.parser import Options, Parser
from arcspan.server.settings import MAX_DRAWN_WORDS, MAX_K_BEST
from arcspan.syntax.conllu import format_sentence
from arcspan.syntax.sentence import Sentence

Output = Literal["json", "conllu", "ptb", "drawing", "svg", "html", "latex"]

MEDIA_TYPES: dict[Output, str] = {"json": "application/json", "svg": "image/svg+xml", "html": "text/html"}
_STYLES: dict[Output, PictureStyle] = {"drawing": "text", "svg": "svg", "html": "html", "latex": "latex"}


class Strict(BaseModel):
    """A misspelt field is an error."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class _Writing(Strict):
    output: Output = "json"
    """The form of the reply. drawing is for a terminal."""
    offsets: bool = False
    """Add TokenRange to CoNLL-U. JSON always has offsets."""
    trees: Trees = "both"
    """What a picture shows."""

    def reply(self, given: list[Sentence], parsed: list[Sentence]) -> bytes:
        if self.output == "json":
            return b'{"sentences":[%b]}' % b",".join([_as_json(sentence) for sentence in parsed if sentence.forms])
        if self.output == "ptb":
            return "".join(map(format_ptb, parsed)).encode()
        if self.output == "conllu":
            return "".join([format_sentence(sentence, self.offsets) for sentence in parsed if sentence.forms]).encode()
        if (words := sum(map(len, parsed))) > MAX_DRAWN_WORDS:
            raise LimitError(f"this server draws at most {MAX_DRAWN_WORDS:,} words at once, not {words:,}")
        return picture(parsed, _STYLES[self.output], trees=self.trees, standalone=True).encode()


class ParseRequest(_Writing):
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "Carol eats chips with a fork."}]})

    text: str | None = None
    """What to parse."""
    words: list[list[str]] | None = None
    """In place of text: sentences that are already split into words."""
    format: Literal["text", "lines", "tokens", "conllu", "jsonl", "ptb"] = "text"
    """What text holds. lines is a sentence a line; tokens is the same, split at spaces."""
    constituents: bool = False
    """Give both kinds of tree."""
    confidence: bool = False
    """Add probabilities."""
    k_best: Annotated[int, Field(ge=1, le=MAX_K_BEST)] | None = None
    """Give each sentence this many times, best tree first."""
    order: Literal["o1", "o2sib", "o2g", "o3g"] | None = None
    """The model has a default."""
    keep: list[Literal["lemma", "upos", "xpos", "feats", "head", "deprel"]] = []
    """Columns whose given values stay and bind the rest."""

    @model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if (self.text is None) == (self.words is None):
            raise ValueError("give either text or words")
        return self

    def sentences(self, parser: Parser) -> list[Sentence]:
        return list(parser.split(self.words or [] if self.text is None else self.text, self.format))

    def options(self) -> Options:
        return Options(
            constituents=self.constituents or self.output == "ptb" or self.trees == "constituents",
            dependencies=self.output != "ptb",
            confidence=self.confidence,
            k_best=self.k_best,
            order=self.order,
            keep=self.keep,
        )


class ConvertRequest(_Writing):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"text": "(S (NP Alice) (VP left))", "format": "ptb", "output": "svg"}]}
    )

    text: str
    """Sentences that already have their trees."""
    format: Literal["conllu", "jsonl", "ptb"] = "conllu"
    """What text holds. jsonl is one of the API's sentences a line."""

    def sentences(self, parser: Parser) -> list[Sentence]:
        return list(parser.split(self.text, self.format))

    def options(self) -> None:
        return None


def _as_json(sentence: Sentence) -> bytes:
    """A line of JSON Lines, with the numbers that it has only as comments."""
    numbers: dict[str, float] = {}
    for name in ("rank", "log_prob", "confidence"):
        try:
            if value := sentence.comment(name):
                numbers[name] = int(value) if name == "rank" else float(value)
        except ValueError:  # Someone's own comment of that name.
            pass
    record = format_jsonl(sentence).encode().rstrip()
    return record[:-1] + b"," + msgspec.json.encode(numbers)[1:] if numbers else record


# These describe replies for OpenAPI. The replies themselves come from the JSON Lines writer, which is faster.


class Word(Strict):
    id: int
    form: str
    lemma: str
    upos: str
    xpos: str
    feats: str
    head: int | None
    """0 is the root."""
    deprel: str
    deps: str
    misc: str
    start: int | None
    """In code points from the start of the text."""
    end: int | None


class Analysis(Strict):
    sent_id: str | None
    text: str
    tree: str | None = None
    """The constituents, in brackets."""
    words: list[Word]
    multiwords: list[dict[str, int | str]]
    empty_nodes: list[dict[str, int | str]]
    comments: list[str]
    rank: int | None = None
    """With k_best; 1 is the best."""
    log_prob: float | None = None
    """With k_best."""
    confidence: float | None = None
    """With confidence: the probability of the whole analysis."""


class Analyses(Strict):
    sentences: list[Analysis]


class Info(Strict):
    version: str
    model: str
    trees: list[str]
    max_bytes: int


class Error(Strict):
    error: str
