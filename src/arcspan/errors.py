"""The errors that arcspan raises. Each message is complete enough to show to a user."""


class ArcspanError(Exception):
    """The base of all of arcspan's errors."""


class InputError(ArcspanError):
    """Input that cannot be used, with its file and line where those are known."""

    def __init__(self, cause: str, source: str | None = None, line: int | None = None) -> None:
        super().__init__(cause, source, line)
        self.cause = cause
        self.source = source
        self.line = line

    def __str__(self) -> str:
        place = ", ".join(filter(None, [self.source, f"line {self.line}" if self.line else None]))
        return f"{place}: {self.cause}" if place else self.cause


class LimitError(InputError):
    """Input past one of the documented limits."""


class ModelError(InputError):
    """A model file that is missing, damaged or too new."""


class OutputError(ArcspanError):
    """A file that cannot be written."""


class OptionError(ArcspanError, ValueError):
    """A bad call: an option with a value that means nothing."""


def missing_extra(extra: str, purpose: str) -> ArcspanError:
    return ArcspanError(f'{purpose} needs the {extra} extra: run pip install ".[{extra}]" in arcspan\'s folder')
