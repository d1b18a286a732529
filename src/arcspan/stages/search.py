"""What a call asks of an annotator, neural or grammar-based, and what it gets back.

An annotator is called as `annotator(sentences, search, brackets)` and returns an `Outcome`. It fills the blank cells
of its `columns` in place, and `tree` if it was asked for. `brackets[i]` must all be in the tree of `sentences[i]`;
they do not cross, and a label that the model lacks is used as it is.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from arcspan.syntax.sentence import Sentence


class Search(NamedTuple):
    """A call's choices. None leaves one to the model."""

    order: str | None = None
    prune: float | None = None
    lower_orders: bool = True  # Whether a high order adds the scores of the lower ones to its own.
    projective: bool | None = None
    dependencies: bool = True
    constituents: bool = False
    confidence: bool = False  # In a tree, each phrase below the root gets the log of its marginal as `log_prob`.
    k_best: int = 0


class Bracket(NamedTuple):
    """A phrase over `forms[start:end]`. Without a label, any will do."""

    start: int
    end: int
    label: str | None = None


Brackets = Mapping[int, Sequence[Bracket]]

# Best first, each with log p(analysis | words). The first is the sentence itself, and the others are copies.
Analyses = list[tuple[float, Sentence]]


@dataclass
class Outcome:
    joined: int = 0  # Sentences whose tree had to be joined from fragments.
    ranked: dict[int, Analyses] = field(default_factory=dict)  # By a sentence's index, with `k_best` or `confidence`.
