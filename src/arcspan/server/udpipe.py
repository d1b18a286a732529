"""UDPipe's REST interface, so that its clients work unchanged."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import parse_qsl

import msgspec
from starlette.requests import Request

from arcspan.errors import InputError, OptionError
from arcspan.files import BYTE_ORDER_MARK, split_lines
from arcspan.formats.text import format_text
from arcspan.parser import Options, Parser
from arcspan.syntax.conllu import format_sentence
from arcspan.syntax.sentence import Sentence

STEPS = ("tokenizer", "tagger", "parser")
FIELDS = {
    "data": "The input.",
    "model": "A name from /models, or the start of one.",
    "tokenizer": "If present, data is raw text. It may hold ranges and presegmented, joined by a semicolon.",
    "tagger": "If present, predict lemmas, tags and features.",
    "parser": "If present, predict trees.",
    "input": "Without tokenizer: conllu (the default), horizontal, vertical or generic_tokenizer.",
    "output": "conllu (the default), horizontal, vertical or plaintext.",
}
_INPUTS = ("conllu", "horizontal", "vertical", "generic_tokenizer")
_OUTPUTS = ("conllu", "horizontal", "vertical", "plaintext")
_TAGGER_COLUMNS = ("lemmas", "upos", "xpos", "feats")


async def fields_of(request: Request) -> dict[str, str]:
    """From the query and from a URL-encoded or multipart body. `curl --data` leaves UTF-8 as it is."""
    try:
        fields = _decoded(request.scope["query_string"])
        body = await request.body()
        if not request.headers.get("content-type", "").lower().startswith("multipart/"):
            return fields | _decoded(body)
        body.decode()
        async with request.form(max_part_size=len(body)) as form:
            for name, value in form.items():
                fields[name] = value if isinstance(value, str) else (await value.read()).decode()
        return fields
    except UnicodeDecodeError:
        raise InputError("the request is not UTF-8") from None


def _decoded(form: bytes) -> dict[str, str]:
    return dict(parse_qsl(form.decode(), keep_blank_values=True, errors="strict"))


@dataclass
class ProcessJob:
    model: str
    data: str
    input: str  # One of UDPipe's formats, or for the tokenizer, text or lines.
    output: str
    has_ranges: bool
    tags: bool
    parses: bool

    @classmethod
    def from_fields(cls, fields: Mapping[str, str], model: str) -> "ProcessJob":
        """UDPipe also takes the start of a model's name, so `en` and `english-ewt` both find `english`."""
        if "data" not in fields:
            raise OptionError("required argument 'data' is missing")
        asked = fields.get("model", "").lower()
        if not (model.lower().startswith(asked) or asked.startswith(f"{model.lower()}-")):
            raise OptionError(f"the requested model {asked!r:.100} does not exist; this server has {model}")
        given, _, flags = (fields.get("input") or "conllu").partition("=")
        output = (fields.get("output") or "conllu").partition("=")[0]
        for role, name, choices in (("input", given, _INPUTS), ("output", output, _OUTPUTS)):
            if name not in choices:
                raise OptionError(f"the {role} format is one of {', '.join(choices)}, not {name!r:.100}")
        names = {flag.partition("=")[0].strip() for flag in fields.get("tokenizer", flags).split(";")}
        if "tokenizer" in fields or given == "generic_tokenizer":
            given = "lines" if "presegmented" in names else "text"
        return cls(model, fields["data"], given, output, "ranges" in names, "tagger" in fields, "parser" in fields)

    def sentences(self, parser: Parser) -> list[Sentence]:
        if self.input not in ("horizontal", "vertical"):
            return list(parser.split(self.data, self.input))
        lines = list(split_lines([self.data.removeprefix(BYTE_ORDER_MARK)]))
        if self.input == "horizontal":  # A no-break space stands for a space inside a word.
            rows = [[word.replace("\xa0", " ").strip() for word in re.split("[ \t]", line)] for line in lines]
        else:
            words = "\n".join(line.partition("\t")[0].strip() for line in lines)
            rows = [block.split("\n") for block in words.split("\n\n")]
        return list(parser.split(filter(None, ([word for word in row if word] for row in rows))))

    def options(self) -> Options | None:
        if not (self.tags or self.parses):
            return None
        return Options() if self.tags else Options(keep="lemma,upos,xpos,feats")

    def reply(self, given: list[Sentence], parsed: list[Sentence]) -> bytes:
        """A step that was not asked for leaves its columns as they came."""
        pieces = []
        for number, (before, after) in enumerate(zip(given, parsed)):
            sentence, tagged = (after if self.parses else before).copy(), after if self.tags else before
            for column in _TAGGER_COLUMNS:
                setattr(sentence, column, getattr(tagged, column))
            pieces.append(self._written(sentence, number == 0))
        return msgspec.json.encode({"model": self.model, "acknowledgements": [], "result": "".join(pieces)})

    def _written(self, sentence: Sentence, is_first: bool) -> str:
        if self.output == "horizontal":
            return " ".join(form.replace(" ", "\xa0") for form in sentence.forms) + "\n"
        if self.output == "vertical":
            return "\n".join(sentence.forms) + "\n\n"
        if self.output == "plaintext":
            return format_text(sentence, is_first)
        return format_sentence(sentence, self.has_ranges)
