"""What the tokenizer remembers of a treebank's tokens: their lexicon entries, and how some split into words."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from arcspan.neural.characters import CLASS_SHIFT, UPPER, Hashes, encode, fold
from arcspan.neural.features import hash_spans
from arcspan.stages.tokenizer.evidence import COUNT_SHIFT, FIELDS_MASK, HABIT_SHIFT, TAG_MASK
from arcspan.stages.tokenizer.multiwords import LONGEST_AFFIX, Expansions
from arcspan.training.raw_text import Paragraph

_FINE_TAGS = 60  # Rarer pairs of UPOS and XPOS count as their UPOS alone.
_MOST_ENTRIES = 60_000
_SPLIT_SHARE = 1 / 3  # A token or affix that is split less often, like "its" typed for "it's", never is.


class TokenCounts:
    def __init__(self, paragraphs: Sequence[Paragraph]) -> None:
        spellings, capitals = [], []
        for paragraph in paragraphs:
            characters, starts = encode(paragraph.text), np.array(paragraph.starts)
            spellings.append(hash_spans(characters, starts, np.array(paragraph.ends))[:, 0] & ~FIELDS_MASK)
            capitals.append(characters[starts] >> CLASS_SHIFT == UPPER)
        self._edges = np.cumsum([0, *map(len, spellings)])
        self._spellings, self._types = np.unique(np.concatenate(spellings), return_inverse=True)
        self._has_capital = np.concatenate(capitals)
        self._opens = np.roll(np.concatenate([paragraph.ends_sentence for paragraph in paragraphs]), 1)
        pairs = [pair for paragraph in paragraphs for pair in paragraph.tags]
        fine = dict(Counter(pairs).most_common(_FINE_TAGS))
        numbers: dict[object, int] = {}
        tags = [numbers.setdefault(pair if pair in fine else pair[0], len(numbers)) for pair in pairs]
        self._tagged, self._taggings = np.unique(self._types << 8 | np.minimum(tags, TAG_MASK), return_inverse=True)

    def lexicon(self, without: range = range(0)) -> Hashes:
        """The entries that `stages.tokenizer.evidence` describes, from all but some paragraphs."""
        is_used = np.ones(len(self._types), bool)
        is_used[self._edges[without.start] : self._edges[without.stop]] = False
        count, opening, capital = (
            np.bincount(self._types[is_used & which], minlength=len(self._spellings))
            for which in (is_used, self._opens, self._has_capital & ~self._opens)
        )
        votes = np.zeros_like(count)
        tagged_count = np.bincount(self._taggings[is_used], minlength=len(self._tagged))
        np.maximum.at(votes, self._tagged >> 8, tagged_count << 8 | self._tagged & TAG_MASK)
        capital_habit = np.digitize((capital + 0.25) / (count - opening + 0.5), [0.05, 0.3, 0.7])
        opening_habit = np.digitize((opening + 0.1) / (count + 2), [0.015, 0.1, 0.3])
        fields = votes & TAG_MASK | (4 * capital_habit + opening_habit) << HABIT_SHIFT
        entries = self._spellings | fields | np.digitize(count, [1, 2, 4, 16]) << COUNT_SHIFT
        commonest = np.argsort(-count, kind="stable")[: min(_MOST_ENTRIES, np.count_nonzero(count))]
        return np.sort(entries[commonest])


def expansions_of(paragraphs: Sequence[Paragraph]) -> Expansions:
    seen: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    uses = Counter[str]()
    for paragraph in paragraphs:
        for start, end, words in zip(paragraph.starts, paragraph.ends, paragraph.words):
            uses[token := fold(paragraph.text[start:end])] += 1
            if words:
                seen[token][tuple(map(fold, words))] += 1
    usually_split = {token: splits for token, splits in seen.items() if splits.total() >= _SPLIT_SHARE * uses[token]}
    tokens = {token: list(splits.most_common(1)[0][0]) for token, splits in usually_split.items()}
    after, before = Counter[tuple[str, tuple[str, ...]]](), Counter[tuple[str, tuple[str, ...]]]()
    hosts = Counter(word for words in tokens.values() for word in set(words))
    for token, words in tokens.items():
        stem = min(words, key=lambda word: (hosts[word], -len(word)))  # Its companions recur with other stems.
        beginning, found, ending = token.partition(stem)
        place = words.index(stem)
        if found and beginning and place:
            before[beginning, tuple(words[:place])] += 1
        if found and ending and words[place + 1 :]:
            after[ending, tuple(words[place + 1 :])] += 1
    lengths = range(1, LONGEST_AFFIX + 1)
    endings = Counter(token[-length:] for token in uses for length in lengths[: len(token) - 1])
    beginnings = Counter(token[:length] for token in uses for length in lengths[: len(token) - 1])
    return Expansions(tokens, _reliable(after, endings), _reliable(before, beginnings))


def _reliable(splits: Counter[tuple[str, tuple[str, ...]]], uses: Counter[str]) -> dict[str, list[str]]:
    """The usual words of each affix that is often split off."""
    return {
        affix: list(words)
        for (affix, words), count in reversed(splits.most_common())
        if count > 1 and count >= _SPLIT_SHARE * uses[affix]
    }
