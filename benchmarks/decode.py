"""`arcspan.decode` against torch-struct: the first-order best tree and marginals of one sentence, on one core.

python benchmarks/decode.py
"""

import time
import warnings

import numpy as np
from harness import restart_on_one_core

LENGTHS = (10, 40, 150)
ROUNDS = 7


def best_cpu_seconds(work, repeats):
    work()
    times = []
    for _ in range(ROUNDS):
        started = time.process_time()
        for _ in range(repeats):
            work()
        times.append((time.process_time() - started) / repeats)
    return min(times)


def as_peer(table):
    """torch-struct has no row for the root: its arcs are on the diagonal."""
    square = table[1:, 1:].copy()
    np.fill_diagonal(square, table[0, 1:])
    return square


def compare(length):
    import torch
    from torch_struct import DependencyCRF

    import arcspan

    arc = np.random.default_rng(length).normal(size=(length + 1, length + 1))

    def peer():
        return DependencyCRF(torch.tensor(as_peer(arc))[None].requires_grad_() * 1, multiroot=False)

    chosen = np.zeros_like(arc)
    chosen[arcspan.decode(arc).best(), range(1, length + 1)] = 1
    np.testing.assert_array_equal(as_peer(chosen), peer().argmax[0].detach())
    np.testing.assert_allclose(as_peer(arcspan.decode(arc).marginals()), peer().marginals[0].detach(), atol=1e-9)
    for question, ours, theirs in (
        ("best tree", lambda: arcspan.decode(arc).best(), lambda: peer().argmax),
        ("marginals", lambda: arcspan.decode(arc).marginals(), lambda: peer().marginals),
    ):
        our_time, their_time = best_cpu_seconds(ours, 20), best_cpu_seconds(theirs, 1)
        print(
            f"| {length} | {question} | {our_time * 1e3:.3f} | {their_time * 1e3:.1f} | {their_time / our_time:.0f}× |"
        )


if __name__ == "__main__":
    restart_on_one_core()
    warnings.simplefilter("ignore")  # torch-struct predates PyTorch's checks of distributions.
    print("| Words | | arcspan, ms | torch-struct, ms | Ratio |\n|---|---|---|---|---|")
    for length in LENGTHS:
        compare(length)
