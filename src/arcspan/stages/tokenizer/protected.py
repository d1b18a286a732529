"""Stretches of text that are never cut, whatever the treebank taught."""

import re
from collections.abc import Iterator

import numpy as np
import regex
from numpy.typing import NDArray

from arcspan.syntax.spacing import SPACES

FREE, JOIN, CUT, WHOLE = range(4)  # What is settled before a character. WHOLE also starts a token of one word.

_URL_CHARACTER = rf"[^{SPACES}<>\"`“”«»—{{}}()\[\]\p{{Han}}\p{{ExtPict}}\u3001-\u303f\uff01-\uff65]"
_DOMAIN_AND_SLASH = r"\.(?:com|org|net|edu|gov|int|info|io|dev|ly|eu|uk|de|fr|cn|jp|ru|ca|au)/"
_MAY_HOLD_URL = re.compile(rf"\.(?<=www\.)|{_DOMAIN_AND_SLASH}", re.IGNORECASE)
_URL = regex.compile(
    r"(?:(?<![a-z0-9+])[a-z][a-z0-9+]{1,15}://"
    rf"|(?<![a-z0-9@./-])(?:www\.|[a-z0-9][a-z0-9.-]{{0,99}}?{_DOMAIN_AND_SLASH}))"
    rf"(?:{_URL_CHARACTER}|\({_URL_CHARACTER}*+\)|\[{_URL_CHARACTER}*+\]|(?<=[/=])\p{{Han}}++)+"
    r"(?<![.,;:!?'’…*])",
    regex.IGNORECASE,
)
_LETTER = r"\p{Cased}\p{M}0-9"
_EMAIL = regex.compile(
    rf"(?<![{_LETTER}_])(?:mailto:)?[{_LETTER}_](?:[{_LETTER}_%+-]|[.'](?=[{_LETTER}_])){{0,63}}+"
    rf"@[{_LETTER}-]{{1,63}}+(?:\.[{_LETTER}-]{{1,63}}+)+"
)
_EMOJI = regex.compile(r"\p{RI}{1,2}|(?=\p{ExtPict}|[#*0-9]\ufe0f?\u20e3)\X")
_COMBINING = regex.compile(r"[\p{Grapheme_Extend}\p{Mc}\u200d]+")
_MAY_COMBINE = regex.compile(r"[^\x00-\xa8\xaa-\xad\xaf-\u02ff\u2010-\u2027]")


def settled_cuts(text: str) -> NDArray[np.int8]:
    """For each character, and the end, one of FREE, JOIN, CUT and WHOLE."""
    settled = np.zeros(len(text) + 1, np.int8)
    is_plain = text.isascii() or not _MAY_COMBINE.search(text)
    for match in _whole_tokens(text, is_plain):
        start, end = match.span()
        if settled[start] != JOIN:
            settled[start] = WHOLE
        settled[start + 1 : end] = JOIN
        settled[end] = settled[end] or CUT
    if not is_plain:
        for match in _COMBINING.finditer(text):
            settled[match.start() : match.end()] = JOIN
    return settled


def _whole_tokens(text: str, is_plain: bool) -> Iterator[regex.Match[str]]:
    # Most passages hold none of these, and these tests are far quicker than the patterns.
    if not is_plain:
        yield from _EMOJI.finditer(text)
    if "@" in text:
        yield from _EMAIL.finditer(text)
    if "://" in text or _MAY_HOLD_URL.search(text):
        yield from _URL.finditer(text)
