"""The probability of a word's tag, head or label, and how MISC shows it."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated

import msgspec
import numpy as np

from arcspan.chart.forest import Scores
from arcspan.jit import vector_kernel
from arcspan.neural.graph import Array
from arcspan.syntax.sentence import BLANK

# Scores are divided by it before a softmax.
Temperature = Annotated[float, msgspec.Meta(gt=0)]
# For a model that was never calibrated: about what dev sets choose for tags and labels, and by how much more than for
# pruning they choose for projective trees.
USUAL_TEMPERATURE = 1.5

_DECIMALS = 3


@vector_kernel
def softmax_shares(scores: Array, chosen: Array, kinds: Array, temperature: float) -> Scores:
    """In the softmax of each row, the share of the columns that are of the `chosen` column's kind.

    `exp` does not vectorise, so e^x is the 64th power of a series for e^(x/64), which is right to four decimals.
    """
    shares = np.empty(len(scores))
    scale, limit = np.float32(1 / (64 * temperature)), np.float32(20 / 64)
    zero, one, half, sixth = np.float32(0), np.float32(1), np.float32(1 / 2), np.float32(1 / 6)
    for row in range(len(scores)):
        own, kind, same, total = scores[row, chosen[row]], kinds[chosen[row]], zero, zero
        for column in range(scores.shape[1]):
            x = min(max((scores[row, column] - own) * scale, -limit), limit)
            weight = one + x * (one + x * (half + x * sixth))
            for _ in range(6):
                weight *= weight
            total += weight
            same += weight if kinds[column] == kind else zero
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
