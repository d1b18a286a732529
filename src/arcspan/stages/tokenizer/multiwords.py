"""Splitting a multiword token into its words."""

from itertools import accumulate, pairwise

import msgspec

from arcspan.neural.characters import compose, fold

LONGEST_AFFIX = 12


class Expansions(msgspec.Struct):
    """Keys and words are folded."""

    tokens: dict[str, list[str]]  # "du": ["de", "le"]
    endings: dict[str, list[str]]  # "n't": ["n't"], for the words that follow a new stem
    beginnings: dict[str, list[str]] = {}  # Likewise for the words before one, as in Hebrew and Arabic.

    def words_of(self, token: str) -> list[str]:
        """The token's words, cut from it as typed wherever they are its substrings."""
        folded = fold(token)
        words = self.tokens.get(folded) or self._by_affixes(folded)
        composed, origins = compose(token)
        cuts = [max(0, len(composed) - length) for length in accumulate(map(len, words[:0:-1]), initial=0)]
        if origins is not None:
            cuts = origins[cuts].tolist()
        pieces = [token[start:end] for start, end in pairwise([0, *reversed(cuts)])]
        if list(map(fold, pieces)) != words:
            pieces = [words[0].capitalize() if token[0].isupper() else words[0], *words[1:]]
        return pieces if all(piece and piece == piece.strip() for piece in pieces) else [token]

    def _by_affixes(self, folded: str) -> list[str]:
        before: list[str] = []
        for cut in range(min(LONGEST_AFFIX, len(folded) - 2), 0, -1):
            if before := self.beginnings.get(folded[:cut], []):
                folded = folded[cut:]
                break
        for cut in range(max(1, len(folded) - LONGEST_AFFIX), len(folded)):
            if words := self.endings.get(folded[cut:]):
                return [*before, folded[:cut], *words]
        return [*before, folded]


def word_spans(token: str, words: list[str], start: int, end: int) -> tuple[list[int], list[int]]:
    """The words' starts and ends. Words that are not the token's substrings all have its span."""
    if "".join(words) != token or end - start != len(token):
        return [start] * len(words), [end] * len(words)
    edges = list(accumulate(map(len, words), initial=start))
    return edges[:-1], edges[1:]
