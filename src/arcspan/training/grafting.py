"""More sentences for a small treebank, made by swapping subtrees that do the same job (Shi and others, 2021)."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from arcspan.syntax.sentence import MAX_WORDS, Sentence

_COLUMNS = ("forms", "lemmas", "upos", "xpos", "feats", "heads", "deprels")
_GRAFTED_SHARE = 0.25  # The chance that a subtree is replaced, unless one above it was.


class _Subtree(NamedTuple):
    """An unbroken run of words, `sentence.forms[start:end]`, under the word with id `top`."""

    sentence: Sentence
    top: int
    start: int
    end: int

    @property
    def job(self) -> tuple[object, ...]:
        s, word = self.sentence, self.top - 1
        head = s.heads[word] or 0
        return s.deprels[word], s.upos[word], s.feats[word], s.upos[head - 1], head < self.top


def grafted(sentences: Sequence[Sentence], copies: int, seed: int) -> list[Sentence]:
    """`copies` variants of each sentence that has all its heads. They have no brackets."""
    draw = random.Random(seed)
    hosts = [(sentence, list(_subtrees(sentence))) for sentence in sentences if None not in sentence.heads]
    by_job = defaultdict(list)
    for _, subtrees in hosts:
        for subtree in subtrees:
            by_job[subtree.job].append(subtree)
    variants = []
    for sentence, subtrees in hosts * copies:
        swaps, free = [], 0
        for subtree in subtrees:
            if subtree.start >= free and draw.random() < _GRAFTED_SHARE:
                swaps.append((subtree, draw.choice(by_job[subtree.job])))
                free = subtree.end
        variants.append(_swapped(sentence, swaps))
    return [variant for variant in variants if len(variant) <= MAX_WORDS]


def _subtrees(sentence: Sentence) -> Iterator[_Subtree]:
    """From left to right, the wider first. The root's is left out."""
    below: list[list[int]] = [[] for _ in range(len(sentence) + 1)]
    for word in range(1, len(sentence) + 1):
        above = word
        while head := sentence.heads[above - 1]:
            below[above].append(word)
            above = head
    runs = [(words[0] - 1, -words[-1], top) for top, words in enumerate(below) if words]
    return (_Subtree(sentence, top, start, -end) for start, end, top in sorted(runs) if -end - start == len(below[top]))


def _swapped(host: Sentence, swaps: list[tuple[_Subtree, _Subtree]]) -> Sentence:
    rows: list[tuple[Sentence, int]] = []  # Where each new word comes from.
    heads: dict[int, int] = {}  # Of the words inside grafts.
    ids, attached_as = {0: 0}, {}  # The new id of each of the host's words; the word that a graft's top stands for.
    done = 0
    for old, new in [*swaps, (_Subtree(host, 0, len(host), len(host)),) * 2]:
        for word in range(done, old.start):
            rows.append((host, word))
            ids[word + 1], attached_as[len(rows)] = len(rows), word
        shift, done = len(rows) - new.start, old.end
        for word in range(new.start, new.end):
            rows.append((new.sentence, word))
            if word + 1 == new.top:
                attached_as[len(rows)] = old.top - 1
            else:
                heads[len(rows)] = (new.sentence.heads[word] or 0) + shift
    heads |= {number: ids[host.heads[word] or 0] for number, word in attached_as.items()}
    variant = Sentence.from_forms([""] * len(rows))
    for name in _COLUMNS:
        setattr(variant, name, [getattr(source, name)[word] for source, word in rows])
    variant.heads = [heads[number] for number in range(1, len(rows) + 1)]
    return variant
