"""A transformer's view of a batch: words cut into pieces, and long sentences into overlapping windows."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from itertools import accumulate, chain
from typing import Annotated, NamedTuple
from unicodedata import normalize

import msgspec
import numpy as np

from arcspan.errors import missing_extra
from arcspan.neural.graph import Array, Graph
from arcspan.stages.batch import Batch, padded_size

_MOST_CHARACTERS = 100  # Of a word. Of more pieces than `_MOST_PIECES`, those in the middle are dropped.
_MOST_PIECES = 8
_PIECES_AT_ONCE, _PIECES_IN_FEW_CALLS = 1024, 32_768
_Piece = Annotated[int, msgspec.Meta(ge=0, lt=1 << 31)]


class PieceSpec(msgspec.Struct):
    tokenizer: str  # The JSON of the `tokenizers` library.
    opening: list[_Piece]  # The special pieces around a window.
    closing: list[_Piece]
    padding: _Piece
    window: Annotated[int, msgspec.Meta(ge=4, lt=1 << 31)]  # The most pieces of text that are read at once.


class Windows(NamedTuple):
    """Each call's `pieces[window, place]` and mask, and where each word's first and last piece are in their output."""

    calls: list[tuple[Array, Array]]
    ends: Array  # [2, sentence, size]: rows in the joined outputs. The root and padding take the window's first.


class PieceReader:
    def __init__(self, spec: PieceSpec, few_calls: bool = False) -> None:
        if not find_spec("tokenizers"):
            raise missing_extra("accurate", "a transformer model")
        from tokenizers import Tokenizer

        self._spec, self._few_calls = spec, few_calls
        try:
            self._tokenizer = Tokenizer.from_str(spec.tokenizer)
        except Exception as error:  # The library raises nothing narrower.
            raise ValueError(f"its word pieces cannot be read: {error}") from None
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # A user's "<s>" is text.
        self.pieces_of = lru_cache(1 << 16)(self._cut)

    def _cut(self, form: str) -> list[int]:
        spelling = normalize("NFC", form)[:_MOST_CHARACTERS]
        pieces: list[int] = self._tokenizer.encode(f" {spelling}", add_special_tokens=False).ids
        return pieces[:-1][: _MOST_PIECES - 1] + pieces[-1:] or [self._spec.padding]

    def _padded(self, lengths: list[int]) -> list[int]:
        """A window's padding depends on it alone, as its result must, unless training or a GPU wants few calls."""
        if self._few_calls:
            usual = max((n for n in lengths if n * len(lengths) <= _PIECES_IN_FEW_CALLS), default=0)
            longest = max(lengths)
            return [usual if length <= usual else longest for length in lengths]
        longest = self._spec.window + len(self._spec.opening + self._spec.closing)
        return [min(padded_size(length - 1), longest) for length in lengths]

    def windows(self, sentences: Sequence[Sequence[str]], size: int) -> Windows:
        spec = self._spec
        step, windows = spec.window // 2, list[list[int]]()
        in_window, place = np.zeros((2, 2, len(sentences), size), np.int64)
        for row, forms in enumerate(sentences):
            words = list(map(self.pieces_of, forms))
            pieces, bounds = list(chain.from_iterable(words)), list(accumulate(map(len, words), initial=0))
            starts = range(0, max(1, len(pieces) - spec.window + step), step)
            ends = np.array([bounds[:-1], bounds[1:]]) - [[0], [1]]
            central = ((ends - step // 2) // step).clip(0, len(starts) - 1)  # The window that shows most around it.
            in_window[:, row] = len(windows)
            in_window[:, row, 1 : len(forms) + 1] += central
            place[:, row, 1 : len(forms) + 1] = ends - central * step + len(spec.opening)
            windows += ([*spec.opening, *pieces[start : start + spec.window], *spec.closing] for start in starts)

        by_length = defaultdict(list)
        for number, length in enumerate(self._padded(list(map(len, windows)))):
            by_length[length].append(number)
        at_once = _PIECES_IN_FEW_CALLS if self._few_calls else _PIECES_AT_ONCE
        calls, offsets, total = [], np.zeros(len(windows), np.int64), 0
        for length, numbers in by_length.items():
            for first in range(0, len(numbers), most := max(1, at_once // length)):
                chosen = numbers[first : first + most]
                mask = np.arange(length) < np.array([len(windows[number]) for number in chosen])[:, None]
                grid = np.full(mask.shape, spec.padding, np.int64)
                grid[mask] = list(chain.from_iterable(windows[number] for number in chosen))
                calls.append((grid, mask))
                offsets[chosen] = total + length * np.arange(len(chosen))
                total += grid.size
        return Windows(calls, offsets[in_window] + place)

    def __call__(self, batch: Batch, transformer: Graph) -> Array:
        """`[2, sentence, size, width]`: the vectors of each word's first and last piece."""
        calls, ends = self.windows([sentence.forms for sentence in batch.sentences], batch.size)
        vectors: Array = np.concatenate([transformer(*call)[0] for call in calls])[ends]
        return vectors
