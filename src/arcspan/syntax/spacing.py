"""What counts as a space in raw text, and how the spaces after a token are noted in MISC."""

import re

# For use inside a character class: white space, control characters, and a stray byte-order mark.
SPACES = "\x00-\x20\x7f-\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
LINE_END = r"(?>\r\n|\n|\r)"

_SPACE_RUN = re.compile(f"[{SPACES}]+")
_UNUSUAL_SPACE = re.compile(f"[{SPACES}](?<![ \t\r\n\ufeff])")
_LINE_END = re.compile(LINE_END)
_ESCAPES = {" ": r"\s", "\t": r"\t", "\n": r"\n", "|": r"\p", "\\": r"\\"}
_TO_ESCAPE = re.compile(rf"[{SPACES}|\\]")


def collapse_spaces(text: str) -> str:
    """The text with one plain space for each run of spaces, and none at the ends."""
    return (" ".join(text.split()) if text.isprintable() else _SPACE_RUN.sub(" ", text)).strip(" ")


def has_unusual_space(text: str) -> bool:
    """Plain spaces, tabs and line ends are layout. Any other space is part of what was written."""
    return not text.isprintable() and _UNUSUAL_SPACE.search(text) is not None


def describe_gap(gap: str) -> str | None:
    """The `SpacesAfter` of a gap that holds an unusual space."""
    return f"SpacesAfter={_escaped(gap)}" if has_unusual_space(gap) else None


def describe_token(typed: str) -> str | None:
    """The `SpacesInToken` of a token that holds one, as `12 500` often does. Its form has a plain space."""
    return f"SpacesInToken={_escaped(typed)}" if has_unusual_space(typed) else None


def _escaped(text: str) -> str:
    return _TO_ESCAPE.sub(lambda found: _ESCAPES.get(found[0], f"\\u{ord(found[0]):04X}"), _LINE_END.sub("\n", text))
