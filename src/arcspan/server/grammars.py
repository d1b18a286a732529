"""Parsing one sentence with a grammar that comes in the request."""

import math
from contextlib import suppress
from itertools import islice
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from arcspan.errors import LimitError
from arcspan.grammar.chart import MAX_DRAWN_WORDS
from arcspan.grammar.grammar import Grammar
from arcspan.server.api import Strict
from arcspan.server.settings import MAX_GRAMMAR_CHARACTERS, MAX_GRAMMAR_TREES, MAX_SENTENCE_CHARACTERS
from arcspan.syntax.tree import Tree

_MAX_TREE_NODES = 5_000
_EXAMPLE: dict[str, Any] = {"grammar": "N -> N N [0.4] | 'stone' [0.6]", "text": "stone stone stone", "k_best": 2}


class GrammarRequest(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    grammar: Annotated[str, Field(max_length=MAX_GRAMMAR_CHARACTERS)]
    """Rules in NLTK's notation, with or without probabilities."""
    text: Annotated[str, Field(max_length=MAX_SENTENCE_CHARACTERS)]
    """One sentence, split at spaces."""
    k_best: Annotated[int, Field(ge=1, le=MAX_GRAMMAR_TREES)] = 1
    """How many trees to list."""
    normalise: bool = False
    """Scale each category's probabilities to sum to 1."""
    pictures: bool = False
    """Add the chart as HTML and each tree as SVG."""


class GrammarTree(Strict):
    brackets: str
    log_prob: float | None
    svg: str | None


class GrammarReply(Strict):
    words: list[str]
    trees: list[GrammarTree]
    """Best first."""
    count: str | None = None
    """The exact number of trees in decimal digits, or "inf"; null if there are too many to count."""
    log_prob: float | None = None
    """Of the sentence, if it has a tree and the grammar has probabilities."""
    explanation: str | None
    """Why there is no tree."""
    chart: str | None = None
    """Null if it is too large to draw."""
    findings: list[str]
    """What is wrong with the grammar, or worth knowing."""


TRIAL = GrammarRequest.model_validate(_EXAMPLE | {"pictures": True})


def grammar_reply(request: GrammarRequest) -> bytes:
    words = request.text.split()
    if len(words) > MAX_DRAWN_WORDS:
        raise LimitError(f"this server's grammars take at most {MAX_DRAWN_WORDS} words, not {len(words):,}")
    grammar = Grammar.from_text(request.grammar, normalise=request.normalise)
    chart = grammar.parse(words)
    trees = [_described(tree, request.pictures) for tree in islice(chart.trees(), request.k_best)]
    reply = GrammarReply(words=words, trees=trees, explanation=chart.explain(), findings=[*map(str, grammar.check())])
    with suppress(LimitError):
        reply.count = str(chart.count())
    with suppress(LimitError):
        reply.log_prob = chart.log_prob if grammar.probabilistic and math.isfinite(chart.log_prob) else None
    with suppress(LimitError):
        reply.chart = chart.draw("html") if request.pictures else None
    return reply.model_dump_json().encode()


def _described(tree: Tree, pictures: bool) -> GrammarTree:
    if next(islice(tree.walk(), _MAX_TREE_NODES, None), None) is not None:
        raise LimitError(f"this server gives trees of at most {_MAX_TREE_NODES:,} nodes")
    return GrammarTree(brackets=str(tree), log_prob=tree.log_prob, svg=tree.draw("svg") if pictures else None)
