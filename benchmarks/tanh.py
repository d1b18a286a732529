"""The paper's tanh table (§4.6) against vectorised tanh, on a first layer's worth of values.

python benchmarks/tanh.py
"""

import numba
import numpy as np
from harness import restart_on_one_core, seconds

from arcspan.neural.graph import OnnxGraph

LIMIT, SIZE = 5.0, 4096  # The table covers ±LIMIT, and fits the first-level cache.


@numba.njit(fastmath=True)
def by_table(values, table):
    results = np.empty_like(values)
    for at in range(len(values)):
        place = (values[at] + np.float32(LIMIT)) * np.float32((SIZE - 1) / (2 * LIMIT)) + np.float32(0.5)
        results[at] = table[np.uint32(min(max(place, np.float32(0)), np.float32(SIZE - 1)))]
    return results


def onnx_tanh():
    import onnx.parser

    text = '<ir_version: 10, opset_import: ["": 20]> tanh (float[n] x) => (float[n] y) { y = Tanh(x) }'
    graph = OnnxGraph(onnx.parser.parse_model(text).SerializeToString(), "tanh", None)
    return lambda values: graph(values)[0]


def main():
    values = np.random.default_rng(0).normal(0, 1.5, 1 << 16).astype(np.float32)
    table = np.tanh(np.linspace(-LIMIT, LIMIT, SIZE, dtype=np.float32))
    print("| tanh | Nanoseconds a value | Largest error |\n|---|---|---|")
    ways = {"A table, in numba": lambda values: by_table(values, table), "NumPy": np.tanh, "ONNX Runtime": onnx_tanh()}
    for name, tanh in ways.items():
        error = np.abs(tanh(values) - np.tanh(values.astype(np.float64))).max()
        taken = min(seconds(lambda tanh=tanh: tanh(values)) for _ in range(2000))
        print(f"| {name} | {1e9 * taken / len(values):.2f} | {error:.0e} |")


if __name__ == "__main__":
    restart_on_one_core()
    main()
