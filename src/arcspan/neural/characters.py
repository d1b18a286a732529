"""Text as integers that kernels can read: each character's class, above its folded code point."""

import re
import sys
import unicodedata

import numpy as np
import regex
from numpy.typing import NDArray

from arcspan.syntax.spacing import SPACES

Characters = NDArray[np.int32]
Hashes = NDArray[np.int64]

SPACE, LOWER, UPPER, UNCASED, DIGIT, PUNCTUATION, SYMBOL = range(1, 8)
CLASS_SHIFT = 21
CODE_MASK = (1 << CLASS_SHIFT) - 1
HASH_MULTIPLIER = np.uint64(0x2545F4914F6CDD1D)  # Hashing is unsigned: in numba, signed overflow is undefined.

_CLASSES = {"Ll": LOWER, "Lu": UPPER, "Lt": UPPER, "L": UNCASED, "M": UNCASED, "N": DIGIT, "P": PUNCTUATION}
_PLAIN_QUOTES = str.maketrans("‘’‚ʼ´“”„", "'''''\"\"\"")
_IS_SPACE = re.compile(f"[{SPACES}]").match
_CLUSTER = regex.compile(r"[\x00-\x7f]+(?=[\x00-\x7f])|\p{RI}+|\X")  # ASCII and flags go by in runs.
_TABLE = np.zeros(sys.maxunicode + 1, np.int32)  # Filled as characters are met.


def fold(text: str) -> str:
    """The spelling under which words are looked up: lower case, composed, with plain quotes."""
    return plain(text.lower())


def plain(text: str) -> str:
    """Composed, with plain quotes."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).translate(_PLAIN_QUOTES)


def compose(text: str) -> tuple[str, NDArray[np.int64] | None]:
    """The text with its accents composed and, if that shortens it, where each character and the end were."""
    if unicodedata.is_normalized("NFC", text):
        return text, None
    pieces: list[str] = []
    origins: list[int] = []
    for cluster in _CLUSTER.finditer(text):
        composed = unicodedata.normalize("NFC", cluster[0]) if len(cluster[0]) < 32 else cluster[0]
        pieces.append(composed if len(composed) < len(cluster[0]) else cluster[0])
        origins += range(cluster.start(), cluster.start() + len(pieces[-1]))
    return "".join(pieces), np.array([*origins, len(text)])


def _describe(character: str) -> int:
    if _IS_SPACE(character):
        return SPACE << CLASS_SHIFT | ord(" ")
    category = unicodedata.category(character)
    kind = _CLASSES.get(category) or _CLASSES.get(category[0], SYMBOL)
    folded = unicodedata.normalize("NFKC", fold(character))
    if category == "Nd":
        folded = "0"
    return kind << CLASS_SHIFT | ord(folded if len(folded) == 1 else character)


def encode(text: str) -> Characters:
    """One integer for each code point. Case, digits, spaces and quotes are folded; the class keeps the case."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)
    characters = _TABLE.take(codes)
    if np.count_nonzero(characters) < len(characters):
        for code in np.unique(codes[characters == 0]).tolist():
            _TABLE[code] = _describe(chr(code))
        characters = _TABLE.take(codes)
    return characters
