"""Needs raw text. Fills sentences, FORM, multiword tokens, spacing and offsets."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from arcspan.errors import LimitError
from arcspan.formats.text import Passage
from arcspan.neural.characters import Characters, Hashes, compose, encode
from arcspan.neural.features import hash_spans
from arcspan.neural.graph import Array
from arcspan.neural.linear import NO_GATE, Cascade, Classifier, Weights
from arcspan.stages.tokenizer import evidence
from arcspan.stages.tokenizer.multiwords import Expansions, word_spans
from arcspan.stages.tokenizer.protected import settled_cuts
from arcspan.syntax.sentence import BLANK, MAX_WORDS, NO_SPACE_AFTER, Sentence, Token
from arcspan.syntax.spacing import collapse_spaces, describe_gap, describe_token, has_unusual_space

# The three classifiers: is there a cut here, does a sentence end after this token, is it several words?
QUESTIONS = {"cut": evidence.CUT_COLUMNS, "end": evidence.TOKEN_COLUMNS, "multiword": evidence.TOKEN_COLUMNS}

MAX_SENTENCE_CHARACTERS = 10_000_000  # It bounds the memory that text with no spaces costs.

_FORCED_LENGTHS = (20, 100)  # Text that runs past MAX_WORDS with no end is cut at its likeliest end in this range.
_BLOCK = 1 << 15  # Evidence is held for this many places, or tokens, at a time.
_NO_SCORES = np.zeros(0, np.float32)
_OPENING_MARKS = frozenset("\"'“‘„«([{¿¡")
_SPACING = np.array([BLANK, NO_SPACE_AFTER], object)


class _Tokens(NamedTuple):
    """The tokens of a passage. Offsets are in the whole input."""

    forms: list[str]
    starts: list[int]
    ends: list[int]
    misc: list[str]
    multiwords: list[int]
    sentence_ends: list[int]  # The index after each token that the classifier takes for an end.
    end_scores: Weights
    is_tidy: bool  # Are all its spaces single and plain?


def token_values(characters: Characters, starts: Hashes, ends: Hashes, table: Hashes) -> Hashes:
    return evidence.token_evidence(characters, starts, ends, hash_spans(characters, starts, ends), table)


def _classifier(arrays: Mapping[str, Array], name: str) -> Classifier:
    templates, weights = arrays[f"{name}_templates"], arrays[f"{name}_weights"]
    return Classifier(np.ascontiguousarray(templates, np.int32), np.ascontiguousarray(weights, np.float32))


class Tokenizer:
    """The gates and the lexicon are optional among the arrays."""

    def __init__(self, expansions: Expansions, arrays: Mapping[str, Array]) -> None:
        self._words_of = lru_cache(1 << 12)(expansions.words_of)
        self._habits = np.ascontiguousarray(arrays["habits"], np.int8)
        self._table = evidence.lexicon_table(np.array(arrays.get("lexicon", ()), np.int64).ravel())
        self._cut, self._end, self._multiword = cascades = [
            Cascade(
                _classifier(arrays, f"{name}_gate") if f"{name}_gate_weights" in arrays else NO_GATE,
                _classifier(arrays, name),
            )
            for name in QUESTIONS
        ]
        fit = (cascade.fits(len(columns)) for cascade, columns in zip(cascades, QUESTIONS.values()))
        if self._habits.shape != evidence.HABITS_SHAPE or not all(fit):
            raise ValueError("the tokenizer's arrays have the wrong shapes")

    def split_lines(self, lines: Iterable[Passage]) -> Iterator[Sentence]:
        """A sentence for each line that is not blank, with the line's number as its id."""
        for line in lines:
            tokens = self._tokenize(line.text, line.offset)
            if tokens.forms:
                sentence = self._sentence(tokens, 0, len(tokens.forms), line.text, line.offset, line.line)
                sentence.line = line.line
                yield sentence

    def split_text(self, passages: Iterable[Passage]) -> Iterator[Sentence]:
        """The sentences of running text, numbered from 1. They do not depend on how a paragraph was cut up."""
        number, opens_paragraph = 0, True
        pieces: list[str] = []
        offset = resume = waiting = patience = 0
        for passage in passages:
            if not pieces:
                offset = resume = passage.offset
            pieces.append(passage.text)
            waiting += len(passage.text)
            if not passage.is_complete and waiting < patience:  # Else a giant token would take quadratic time.
                continue
            text = "".join(pieces)
            tokens = self._tokenize(text, offset)
            first = bisect_left(tokens.starts, resume)
            for last in _sentence_ends(tokens, first, passage.is_complete):
                number += 1
                _check_length(tokens, first, tokens.ends[last - 1])
                sentence = self._sentence(tokens, first, last, text, offset, number)
                if opens_paragraph:
                    sentence.comments.insert(0, "# newpar")
                yield sentence
                first, opens_paragraph = last, False
            if passage.is_complete:
                pieces, opens_paragraph, waiting, patience = [], True, 0, 0
            elif tokens.forms:  # Carry the open sentence over, with enough before it to decide as before.
                kept, resume = tokens.starts[max(0, first - evidence.TOKEN_REACH)], tokens.starts[first]
                pieces, offset = [text[kept - offset :]], kept
                _check_length(tokens, first, end := offset + len(pieces[0]))
                waiting, patience = 0, min(end - kept, MAX_SENTENCE_CHARACTERS - (end - resume))
            else:
                pieces = []

    def _cut_scores(self, characters: Characters, settled: evidence.Marks, places: Hashes) -> Weights:
        if len(places) <= _BLOCK:
            return self._cut.scores(evidence.cut_evidence(characters, settled, places, self._table))
        blocks = _blocks(len(places))
        return np.concatenate([self._cut_scores(characters, settled, places[seen])[kept] for seen, kept in blocks])

    def _token_scores(self, characters: Characters, starts: Hashes, ends: Hashes) -> tuple[Weights, Weights]:
        """For being several words, and for ending a sentence."""
        if len(starts) <= _BLOCK:
            values = token_values(characters, starts, ends, self._table)
            return self._multiword.scores(values), self._end.scores(values)
        blocks = _blocks(len(starts))
        scores = [np.array(self._token_scores(characters, starts[seen], ends[seen]))[:, kept] for seen, kept in blocks]
        multiword_scores, end_scores = np.hstack(scores)
        return multiword_scores, end_scores

    def _tokenize(self, text: str, offset: int) -> _Tokens:
        composed, origins = compose(text)
        characters, settled = encode(composed), settled_cuts(composed)
        places = evidence.open_cuts(characters, settled, self._habits)
        cut_scores = self._cut_scores(characters, settled, places) if len(places) else _NO_SCORES
        spans = evidence.token_spans(characters, settled, places, cut_scores)
        starts, ends = spans[0], spans[1]
        multiword_scores, end_scores = self._token_scores(characters, starts, ends)
        chosen = evidence.decisions(settled, starts, multiword_scores, end_scores).tolist()
        if origins is not None:
            starts, ends = origins[starts], origins[ends]
        start_list, end_list = starts.tolist(), ends.tolist()
        forms = [text[start:end] for start, end in zip(start_list, end_list)]
        misc = _SPACING.take(spans[2]).tolist()
        is_tidy = text.isprintable() and "  " not in text
        if not is_tidy and has_unusual_space(text):
            gaps = (text[end:start] for end, start in zip(end_list, [*start_list[1:], len(text)]))
            misc = [describe_gap(gap) or usual for gap, usual in zip(gaps, misc)]
        if offset:
            start_list, end_list = (starts + offset).tolist(), (ends + offset).tolist()
        middle = chosen.index(-1)
        sentence_ends = []
        for token in chosen[:middle]:  # An opening mark goes with what it opens.
            if forms[token] in _OPENING_MARKS and misc[token] == NO_SPACE_AFTER and misc[token - 1] != NO_SPACE_AFTER:
                end_scores[token - 1], end_scores[token] = end_scores[token], -np.inf
                token -= 1
            sentence_ends.append(token + 1)
        if not is_tidy and (not (joined := "".join(forms)).isprintable() or " " in joined):
            for token, note in enumerate(map(describe_token, forms)):
                if note:
                    misc[token] = note if misc[token] == BLANK else f"{misc[token]}|{note}"
            forms = list(map(collapse_spaces, forms))
        return _Tokens(forms, start_list, end_list, misc, chosen[middle + 1 :], sentence_ends, end_scores, is_tidy)

    def _sentence(self, tokens: _Tokens, first: int, last: int, text: str, offset: int, number: int) -> Sentence:
        forms, misc = tokens.forms[first:last], tokens.misc[first:last]
        starts, ends = tokens.starts[first:last], tokens.ends[first:last]
        typed = text[starts[0] - offset : ends[-1] - offset]
        multiwords = []
        if chosen := tokens.multiwords:
            for token in chosen[bisect_left(chosen, first) : bisect_left(chosen, last)]:
                words = self._words_of(form := tokens.forms[token])
                if 1 < len(words) <= MAX_WORDS + 1 - len(forms):
                    at = len(forms) - (last - token)
                    multiwords.append(Token(at + 1, at + len(words), form, misc[at]))
                    place = slice(at, at + 1)
                    forms[place], misc[place] = words, [BLANK] * len(words)
                    starts[place], ends[place] = word_spans(form, words, starts[at], ends[at])
        sentence = Sentence.from_forms(forms)
        sentence.starts, sentence.ends = starts, ends  # type: ignore[assignment]
        sentence.misc, sentence.multiwords = misc, multiwords
        sentence.comments = [f"# sent_id = {number}", f"# text = {typed if tokens.is_tidy else collapse_spaces(typed)}"]
        return sentence


def _check_length(tokens: _Tokens, first: int, end: int) -> None:
    if end - tokens.starts[first] > MAX_SENTENCE_CHARACTERS:
        opening = " ".join(form[:40] for form in tokens.forms[first : first + 5])[:40]
        raise LimitError(f"the sentence that begins {opening!r} has no end in {MAX_SENTENCE_CHARACTERS:,} characters")


def _blocks(count: int) -> Iterator[tuple[slice, slice]]:
    """Overlapping blocks, each with the part of it that has all its context."""
    size = _BLOCK - 2 * evidence.TOKEN_REACH
    for start in range(0, count, size):
        margin = min(start, evidence.TOKEN_REACH)
        yield slice(start - margin, start + size + evidence.TOKEN_REACH), slice(margin, margin + size)


def _sentence_ends(tokens: _Tokens, first: int, is_complete: bool) -> Iterator[int]:
    """The index after each sentence. In an incomplete passage, the last tokens' scores are not final."""
    known = len(tokens.forms) if is_complete else len(tokens.forms) - evidence.TOKEN_REACH
    for end in [*tokens.sentence_ends[: bisect_left(tokens.sentence_ends, known)], known]:
        while end - first > MAX_WORDS:
            shortest, longest = _FORCED_LENGTHS
            first += shortest + 1 + int(tokens.end_scores[first + shortest : first + longest].argmax())
            yield first
        if end > first and (is_complete or end < known):
            yield end
            first = end
