"""Ending quietly on Ctrl-C and `kill`. The stack unwinds, so that no part-file or worker stays."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_AGAIN_SECONDS = 0.02


@contextmanager
def stopping_quietly() -> Iterator[None]:
    """Compiled code may turn the interruption into any error, or drop it in a callback or a finaliser."""
    received: list[int] = []
    usual_hook = sys.unraisablehook

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    def on_dropped(dropped: "sys.UnraisableHookArgs") -> None:
        if not received:
            usual_hook(dropped)
        elif dropped.exc_type is KeyboardInterrupt:  # Raised from here, it would be dropped too.
            again = threading.Timer(_AGAIN_SECONDS, signal.raise_signal, received[:1])
            again.daemon = True
            again.start()

    heeded = [number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) != signal.SIG_IGN]
    usual_handlers = {number: signal.signal(number, interrupt) for number in heeded}
    sys.unraisablehook = on_dropped
    try:
        yield
    finally:
        sys.unraisablehook = usual_hook
        for number, handler in usual_handlers.items():
            signal.signal(number, signal.SIG_DFL if received else handler)
        if received:
            raise SystemExit(128 + received[0])
