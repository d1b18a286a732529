"""Putting parsed sentences into a Doc, a column at a time."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from spacy.attrs import DEP, HEAD, LEMMA, MORPH, ORTH, POS, TAG
from spacy.parts_of_speech import IDS as PARTS_OF_SPEECH
from spacy.tokens import Doc, Span

from arcspan.integrations.spacy.tokens import set_sentences
from arcspan.syntax.sentence import BLANK, Sentence

_IN_A_CHUNK = frozenset({"det", "amod", "compound", "nummod", "flat", "nmod:poss", "det:predet", "nmod:desc"})
_NO_CHUNK = _IN_A_CHUNK | {"fixed", "goeswith"}


def fill(doc: Doc, sentences: Sequence[Sentence], tokens: list[int]) -> None:
    """`tokens` holds each word's token. A column that the model does not predict stays as it was."""
    strings, size = doc.vocab.strings, len(doc)
    sizes = np.array(list(map(len, sentences)), np.int64)
    firsts, token_of = sizes.cumsum() - sizes, np.array(tokens, np.int64)
    heads = np.array(_column(sentences, "heads"), np.float64)  # A missing head is NaN.
    parents = np.where(heads > 0, heads - 1 + firsts.repeat(sizes), np.arange(len(heads))).astype(np.int64)
    speakers = _highest_words(token_of, parents)
    filled = token_of[speakers]
    columns: dict[int, NDArray[Any]] = {}

    def add(attribute: int, name: str, number: Callable[[str], int], for_spaces: Any) -> None:
        values = _column(sentences, name)
        if values.count(BLANK) < len(values) or (name == "feats" and POS in columns):
            columns[attribute] = column = np.full(size, for_spaces, np.uint64)
            column[filled] = np.array(list(map(number, values)), np.uint64)[speakers]

    add(TAG, "xpos", strings.add, strings.add("_SP"))
    add(POS, "upos", lambda tag: PARTS_OF_SPEECH.get(tag, 0), PARTS_OF_SPEECH["SPACE"])
    add(MORPH, "feats", doc.vocab.morphology.add, doc.vocab.morphology.add(BLANK))
    add(LEMMA, "lemmas", strings.add, doc.to_array(ORTH))
    add(DEP, "deprels", strings.add, strings.add("dep"))
    if DEP in columns:
        columns[DEP][filled[heads[speakers] == 0]] = strings.add("ROOT")
        columns[DEP][filled[np.isnan(heads[speakers])]] = 0
        # White space hangs from the word before it, or from the first.
        head_tokens = filled[np.maximum(np.searchsorted(filled, np.arange(size)) - 1, 0)]
        head_tokens[filled] = token_of[parents[speakers]]
        columns[HEAD] = (head_tokens - np.arange(size)).view(np.uint64)
    elif size and not sentences:
        columns = {DEP: np.full(size, strings.add("dep"), np.uint64), HEAD: (-np.arange(size)).view(np.uint64)}
    if columns:
        doc.from_array(list(columns), np.stack(list(columns.values()), axis=1))  # type: ignore[arg-type]
    if np.isnan(heads).any():  # Elsewhere the heads say where sentences start.
        set_sentences(doc, token_of[firsts])


def _column(sentences: Sequence[Sentence], name: str) -> list[Any]:
    return list(chain.from_iterable(getattr(sentence, name) for sentence in sentences))


def _highest_words(token_of: NDArray[np.int64], parents: NDArray[np.int64]) -> Any:
    """An index of the word that speaks for each token: the one nearest the root, so that the tokens form a tree."""
    if (token_of[1:] != token_of[:-1]).all():
        return slice(None)
    depths, above = (parents != np.arange(len(parents))).astype(np.int64), parents
    while (above != above[above]).any():
        depths, above = depths + depths[above], above[above]
    order = np.lexsort((depths, token_of))
    return order[np.unique(token_of[order], return_index=True)[1]]


def noun_chunks(tokens: Doc | Span) -> Iterator[tuple[int, int, int]]:
    """Base noun phrases by Universal Dependencies' labels. spaCy's own rules expect other labels."""
    label, covered = tokens.doc.vocab.strings.add("NP"), 0
    for noun in tokens:
        if noun.pos_ in ("NOUN", "PROPN", "PRON") and noun.dep_ not in _NO_CHUNK:
            start = min([noun.i, *(word.left_edge.i for word in noun.lefts if word.dep_ in _IN_A_CHUNK)])
            end = max([noun.i, *(word.i for word in noun.rights if word.dep_ == "flat")]) + 1
            if start >= covered:
                covered = end
                yield start, end, label
