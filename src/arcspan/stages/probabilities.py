"""The probability of a word's tag, head or label, and how MISC shows it."""

import math
from collections.abc import Mapping
from functools import cache
from typing import Annotated

import msgspec
import numpy as np

from arcspan.chart.forest import Scores
from arcspan.jit import kernel
from arcspan.neural.graph import Array
from arcspan.syntax.sentence import BLANK

# Scores are divided by it before a softmax.
Temperature = Annotated[float, msgspec.Meta(gt=0)]
# For a model that was never calibrated: about what dev sets choose for tags and labels, and by how much more than for
# pruning they choose for projective trees.
USUAL_TEMPERATURE = 1.5

_DECIMALS = 3


@kernel
def softmax_shares(scores: Array, chosen: Array, kinds: Array, temperature: float) -> Scores:
    """In the softmax of each row, the share of the columns that are of the `chosen` column's kind."""
    shares = np.empty(len(scores))
    for row in range(len(scores)):
        own, kind = scores[row, chosen[row]], kinds[chosen[row]]
        floor, same, total = own - 12 * temperature, 0.0, 0.0  # Smaller terms do not show.
        for column in range(scores.shape[1]):
            if scores[row, column] >= floor:
                weight = math.exp(min((scores[row, column] - own) / temperature, 600.0))
                total += weight
                same += weight if kinds[column] == kind else 0.0
        shares[row] = same / total
    return shares


def attribute_texts(probabilities: Mapping[str, Array]) -> list[str]:
    """For each word, `Name=0.123|Other=0.456`."""
    texts = [
        _texts(f"{'|' if number else ''}{name}=").take(np.rint(values * 10**_DECIMALS).astype(np.intp), mode="clip")
        for number, (name, values) in enumerate(probabilities.items())
    ]
    joined: list[str] = sum(texts[1:], texts[0]).tolist()
    return joined


def with_attributes(misc: list[str], texts: list[str]) -> list[str]:
    return [text if old == BLANK else f"{old}|{text}" for old, text in zip(misc, texts)]


@cache
def _texts(opening: str) -> Array:
    return np.array([f"{opening}{step / 10**_DECIMALS:.{_DECIMALS}f}" for step in range(10**_DECIMALS + 1)], object)
