"""Matching the words of two analyses of one text, as the CoNLL 2018 shared task does."""

import re
from collections.abc import Iterable
from itertools import accumulate, chain, compress, pairwise
from operator import attrgetter

from arcspan.errors import InputError
from arcspan.syntax.sentence import Sentence

Span = tuple[int, int]

ROOT, NO_HEAD = -1, -2
_SPACE_SEPARATOR = re.compile("[ \u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]")  # Unicode's category Zs.


class Corpus:
    """Sentences laid end to end. Spans count the characters of the text without its spaces."""

    def __init__(self, sentences: Iterable[Sentence], has_multiwords: bool = True) -> None:
        self.sentences = list(sentences)
        self.heads: list[int] = []  # Places in these lists, or ROOT or NO_HEAD.
        forms = self.column("forms")
        pieces, fused, firsts = forms[:], [], [0]
        for sentence in self.sentences:
            if any(sentence.heads):
                sentence.check_tree()
            base = firsts[-1] - 1
            self.heads += [NO_HEAD if head is None else base + head if head else ROOT for head in sentence.heads]
            firsts.append(len(self.heads))
            for token in sentence.multiwords if has_multiwords else ():
                fused.append(words := range(base + token.first, base + token.last + 1))
                pieces[words.start : words.stop] = [token.form] + [""] * (len(words) - 1)
        self.text = "".join(pieces)
        if _SPACE_SEPARATOR.search(self.text):
            pieces = [piece if piece.isalpha() else _SPACE_SEPARATOR.sub("", piece) for piece in pieces]
            self.text = "".join(pieces)
        starts = list(accumulate(map(len, pieces), initial=0))
        self.sentence_words = [range(*span) for span in pairwise(firsts)]
        self.sentence_spans: list[Span] = list(pairwise(map(starts.__getitem__, firsts)))
        self.word_spans: list[Span] = list(pairwise(starts))
        self.in_multiword, starts_token = [False] * len(pieces), [True] * len(pieces)
        for words in fused:
            for word in words:
                self.word_spans[word], pieces[word] = self.word_spans[words.start], forms[word]
                self.in_multiword[word], starts_token[word] = True, word == words.start
        self.token_spans = list(compress(self.word_spans, starts_token))
        self.spellings = pieces

    def column(self, name: str) -> list[str]:
        return list(chain.from_iterable(map(attrgetter(name), self.sentences)))

    def sentence_at(self, character: int) -> Sentence:
        spans = zip(self.sentences, self.sentence_spans)
        return next((sentence for sentence, (_, end) in spans if character < end), self.sentences[-1])


def align(gold: Corpus, system: Corpus) -> list[tuple[int, int]]:
    """Pairs of a gold and a system word: those with one span or, in multiword tokens, one spelling."""
    check_same_text(gold, system)
    if gold.spellings == system.spellings and gold.word_spans == system.word_spans:
        return list(enumerate(range(len(gold.heads))))
    pairs = []
    g = s = 0
    while g < len(gold.heads) and s < len(system.heads):
        if gold.in_multiword[g] or system.in_multiword[s]:
            gold_words, system_words = _multiword_region(gold, system, g, s)
            pairs += _common_subsequence(gold, system, gold_words, system_words)
            g, s = gold_words.stop, system_words.stop
        elif gold.word_spans[g] == system.word_spans[s]:
            pairs.append((g, s))
            g, s = g + 1, s + 1
        elif gold.word_spans[g][0] <= system.word_spans[s][0]:
            g += 1
        else:
            s += 1
    return pairs


def check_same_text(gold: Corpus, system: Corpus) -> None:
    if not gold.sentences or not system.sentences:
        raise InputError(f"the {'system' if gold.sentences else 'gold'} file has no sentences")
    if gold.text != system.text:
        at = next(
            (at for at, (a, b) in enumerate(zip(gold.text, system.text)) if a != b),
            min(len(gold.text), len(system.text)),
        )
        ours, theirs = (repr(corpus.text[at : at + 20]) if corpus.text[at:] else "its end" for corpus in (system, gold))
        place = gold.sentence_at(at)
        where = f" ({place.source}, line {place.line})" if place.source else ""
        raise system.sentence_at(at).error(f"the texts differ: this has {ours} where the gold has {theirs}{where}")


def _multiword_region(gold: Corpus, system: Corpus, g: int, s: int) -> tuple[range, range]:
    """The words on each side of the smallest stretch that cuts through no multiword token."""
    if gold.in_multiword[g]:
        end = gold.word_spans[g][1]
        s += not system.in_multiword[s] and system.word_spans[s][0] < gold.word_spans[g][0]
    else:
        end = system.word_spans[s][1]
        g += gold.word_spans[g][0] < system.word_spans[s][0]
    first_g, first_s = g, s

    def is_inside(corpus: Corpus, word: int) -> bool:
        if word >= len(corpus.heads):
            return False
        return corpus.word_spans[word][0] < end if corpus.in_multiword[word] else corpus.word_spans[word][1] <= end

    while is_inside(gold, g) or is_inside(system, s):
        if g < len(gold.heads) and (s >= len(system.heads) or gold.word_spans[g][0] <= system.word_spans[s][0]):
            corpus, word, g = gold, g, g + 1
        else:
            corpus, word, s = system, s, s + 1
        if corpus.in_multiword[word]:
            end = max(end, corpus.word_spans[word][1])
    return range(first_g, g), range(first_s, s)


def _common_subsequence(gold: Corpus, system: Corpus, gold_words: range, system_words: range) -> list[tuple[int, int]]:
    ours = [gold.spellings[word].lower() for word in gold_words]
    theirs = [system.spellings[word].lower() for word in system_words]
    longest = [[0] * (len(theirs) + 1) for _ in range(len(ours) + 1)]
    for i in reversed(range(len(ours))):
        for j in reversed(range(len(theirs))):
            longest[i][j] = (
                1 + longest[i + 1][j + 1] if ours[i] == theirs[j] else max(longest[i + 1][j], longest[i][j + 1])
            )
    pairs = []
    i = j = 0
    while i < len(ours) and j < len(theirs):
        if ours[i] == theirs[j]:
            pairs.append((gold_words[i], system_words[j]))
            i, j = i + 1, j + 1
        elif longest[i][j] == longest[i + 1][j]:
            i += 1
        else:
            j += 1
    return pairs
