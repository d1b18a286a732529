"""Splitting a multiword token into its words."""

import msgspec

from arcspan.neural.characters import fold
from arcspan.syntax.sentence import BLANK, Sentence, Token

LONGEST_ENDING = 12


class Expansions(msgspec.Struct):
    """Keys and words are folded."""

    tokens: dict[str, list[str]]  # "du": ["de", "le"]
    endings: dict[str, list[str]]  # "n't": ["n't"], for the words that follow a new stem

    def words_of(self, token: str) -> list[str]:
        """The token's words, cut from it as typed wherever they are its substrings."""
        folded = fold(token)
        words = self.tokens.get(folded) or self._by_ending(folded)
        pieces, stem = [], token
        for word in reversed(words[1:]):
            stem, piece = stem[: -len(word)], stem[-len(word) :]
            pieces.append(piece)
        pieces = [stem, *reversed(pieces)]
        if list(map(fold, pieces)) != words:
            pieces = [words[0].capitalize() if token[0].isupper() else words[0], *words[1:]]
        return pieces if all(piece and piece == piece.strip() for piece in pieces) else [token]

    def _by_ending(self, folded: str) -> list[str]:
        for cut in range(max(1, len(folded) - LONGEST_ENDING), len(folded)):
            if words := self.endings.get(folded[cut:]):
                return [folded[:cut], *words]
        return [folded]


def replace_token(sentence: Sentence, index: int, words: list[str]) -> None:
    """Put `words` in the place of one token of a sentence that is not yet parsed. Go from left to right."""
    form, start, end = sentence.forms[index], sentence.starts[index], sentence.ends[index]
    assert start is not None and end is not None
    sentence.multiwords.append(Token(index + 1, index + len(words), form, sentence.misc[index]))
    starts, ends = [start] * len(words), [end] * len(words)
    if "".join(words) == form and end - start == len(form):
        for number in range(1, len(words)):
            starts[number] = ends[number - 1] = starts[number - 1] + len(words[number - 1])
    place = slice(index, index + 1)
    sentence.forms[place], sentence.starts[place], sentence.ends[place] = words, starts, ends
    sentence.heads[place] = [None] * len(words)
    for column in (
        sentence.lemmas,
        sentence.upos,
        sentence.xpos,
        sentence.feats,
        sentence.deprels,
        sentence.deps,
        sentence.misc,
    ):
        column[place] = [BLANK] * len(words)
