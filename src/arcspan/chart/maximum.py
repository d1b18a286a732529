"""`max` for the inner loops of kernels. numba's cache does not notice a change here, so touch the callers too."""

from typing import Any

from numba.extending import intrinsic


def _larger(_: Any, a: Any, b: Any) -> Any:
    """The one form that LLVM vectorises. It must never meet a NaN."""

    def generate(_context: Any, builder: Any, _signature: Any, pair: Any) -> Any:
        is_larger = builder.fcmp_ordered(">", *pair, flags=("nnan", "nsz"))
        return builder.select(is_larger, *pair, flags=("nnan", "nsz"))

    return a(a, b), generate


larger: Any = intrinsic(_larger)
