"""What counts as a space in raw text, and how the spaces after a token are noted in MISC."""

import re

# For use inside a character class: white space, control characters, and a stray byte-order mark.
SPACES = "\x00-\x20\x7f-\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
LINE_END = r"(?>\r\n|\n|\r)"

_SPACE_RUN = re.compile(f"[{SPACES}]+")
_UNUSUAL_SPACE = re.compile(f"[{SPACES}](?<![ \t\r\n\ufeff])")
_LINE_END = re.compile(LINE_END)
_ESCAPES = {" ": r"\s", "\t": r"\t", "\n": r"\n"}


def collapse_spaces(text: str) -> str:
    """The text with one plain space for each run of spaces, and none at the ends."""
    return (" ".join(text.split()) if text.isprintable() else _SPACE_RUN.sub(" ", text)).strip(" ")


def has_unusual_space(text: str) -> bool:
    """Plain spaces, tabs and line ends are layout. Any other space is part of what was written."""
    return not text.isprintable() and _UNUSUAL_SPACE.search(text) is not None


def describe_gap(gap: str) -> str | None:
    """The `SpacesAfter` of a gap that holds an unusual space."""
    if not has_unusual_space(gap):
        return None
    return "SpacesAfter=" + "".join(_ESCAPES.get(space, f"\\u{ord(space):04X}") for space in _LINE_END.sub("\n", gap))
