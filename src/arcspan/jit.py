"""The one way that hot loops are compiled.

numba's cache does not notice changes in other files, so a kernel calls only kernels of its own file.
"""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums and maxima vectorise, without the flags that assume there are no infinities.
_REORDERING = {"reassoc", "nsz", "nnan"}


def _compile(function: Function, **options: Any) -> Function:
    numba = _numba()
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function))
    except RuntimeError:  # No folder is writable, so compile on every run.
        return cast(Function, numba.njit(nogil=True, error_model="numpy", **options)(function))


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and run without the GIL."""
    return _compile(function)


def inner_kernel(function: Function) -> Function:
    """A small kernel for inner loops. It cannot make arrays, so it need not count references to them."""
    return _compile(function, _nrt=False, forceinline=True)


def vector_kernel(function: Function) -> Function:
    """A kernel whose reductions may be reordered. It must never meet a NaN."""
    return _compile(function, fastmath=_REORDERING)


@cache
def late_kernel(function: Function, *callees: Callable[..., Any]) -> Function:
    """The kernel of a plain function that calls the plain `callees`. Until it is asked for, numba is not imported."""
    for callee in callees:
        _numba().extending.register_jitable(error_model="numpy")(callee)
    return kernel(function)


@cache
def _announce(is_cached: bool) -> None:
    later = "later runs start at once" if is_cached else "set NUMBA_CACHE_DIR to a writable folder to do this only once"
    logging.getLogger("arcspan").warning("compiling for this machine; %s", later)


@cache
def _numba() -> Any:
    import numba.extending
    from numba.core import event

    class CompileNotice(event.Listener):  # type: ignore[misc, unused-ignore]
        def on_start(self, started: Any) -> None:
            dispatcher = started.data["dispatcher"]
            is_callee = dispatcher.targetoptions.get("no_cpython_wrapper")  # Its caller's cache holds it.
            if (dispatcher.py_func.__module__ or "").startswith("arcspan.") and not is_callee:
                _announce(dispatcher.stats.cache_path is not None)

        def on_end(self, ended: Any) -> None:
            pass

    event.register("numba:compile", CompileNotice())
    return numba
