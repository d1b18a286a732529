"""The paired bootstrap: would one system still lead on another sample of sentences?"""

import random
from collections.abc import Sequence

from arcspan.metrics.dependencies import Counts

_BITS = 48  # A sentence's six counts share one integer, so that one sum adds them all.


def paired_bootstrap(ours: Sequence[Counts], theirs: Sequence[Counts], samples: int, seed: int) -> dict[str, float]:
    """Both F1 scores, their difference, its 95% interval and its two-sided p, from each sentence's counts."""
    packed = [sum(count << _BITS * place for place, count in enumerate([*a, *b])) for a, b in zip(ours, theirs)]

    def scores(total: int) -> tuple[float, float]:
        counts = [(total >> _BITS * place) % (1 << _BITS) for place in range(6)]
        return Counts(*counts[:3]).f1, Counts(*counts[3:]).f1

    system, other = scores(sum(packed))
    draw, seen = random.Random(seed), system - other
    differences = sorted(a - b for a, b in (scores(sum(draw.choices(packed, k=len(packed)))) for _ in range(samples)))
    as_extreme = sum(abs(difference - seen) >= abs(seen) - 1e-9 for difference in differences)
    return {
        "system": system,
        "other": other,
        "difference": seen,
        "low": differences[samples // 40],
        "high": differences[-1 - samples // 40],
        "p": (as_extreme + 1) / (samples + 1),
    }
