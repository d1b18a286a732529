"""A final `;` and a `//` comment, as other notations have them. Both can be symbols here, so neither is guessed at."""

import re
from collections.abc import Collection, Sequence

_SEMICOLON = "a rule ends with its line, so leave out the ; (or quote it, if it is a word)"
_SLASHES = "a comment begins with #, not // (quote it, if it is a word)"

_MARK = re.compile(r"(?:^|[\s;])(?P<slashes>//)|;\s*(?:#.*)?$")


def advice_on_line(line: str) -> str | None:
    """For a line that could not be read."""
    mark = _MARK.search(line)
    return mark and (_SLASHES if mark["slashes"] else _SEMICOLON)


def misread_line(
    sides: Sequence[list[str]], lines: Sequence[int], known: Collection[str], unquoted: bool
) -> tuple[str, int] | None:
    """Advice on the first right side, as typed, whose mark is hardly a symbol. `known` are heads and quoted words."""
    last_on_line = dict(zip(lines, sides)).values()
    always_ends = len(last_on_line) > 1 and all(side and side[-1].endswith(";") for side in last_on_line)
    for side, line in zip(sides, lines):
        for place, typed in enumerate(side):
            if typed.startswith("//") and typed not in known:
                is_operator = typed == "//" and all(symbol in known for symbol in side[place + 1 : place + 2])
                if not (unquoted and is_operator):
                    return _SLASHES, line
        last = side[-1] if side else ""
        is_suspect = last.endswith(";") and last not in known and not last.endswith("\\;")
        if is_suspect and (not unquoted or always_ends or last[:-1] in known):
            return _SEMICOLON, line
    return None
