"""Needs raw text. Fills sentences, FORM, multiword tokens, spacing and offsets."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from arcspan.formats.text import Passage
from arcspan.neural.characters import Characters, Hashes, compose, encode
from arcspan.neural.features import hash_spans
from arcspan.neural.graph import Array
from arcspan.neural.linear import Classifier, Weights
from arcspan.stages.tokenizer import evidence
from arcspan.stages.tokenizer.multiwords import Expansions, replace_token
from arcspan.stages.tokenizer.protected import CUT, JOIN, WHOLE, settled_cuts
from arcspan.syntax.sentence import BLANK, MAX_WORDS, NO_SPACE_AFTER, Sentence
from arcspan.syntax.spacing import collapse_spaces, describe_gap, has_unusual_space

# The three classifiers: is there a cut here, does a sentence end after this token, is it several words?
QUESTIONS = {"cut": evidence.CUT_COLUMNS, "end": evidence.TOKEN_COLUMNS, "multiword": evidence.TOKEN_COLUMNS}

_FORCED_LENGTHS = (
    20,
    100,
)  # Text that runs past MAX_WORDS with no end is cut at its likeliest end in this range.
_OPENING_MARKS = frozenset("\"'“‘„«([{¿¡")
_SPACING = np.array([BLANK, NO_SPACE_AFTER], object)


class _Tokens(NamedTuple):
    """The tokens of a passage. Offsets are in the whole input."""

    forms: list[str]
    starts: list[int]
    ends: list[int]
    misc: list[str]
    multiwords: list[int]
    end_scores: Weights


def token_values(characters: Characters, starts: Hashes, ends: Hashes) -> Hashes:
    return evidence.token_evidence(characters, starts, ends, hash_spans(characters, starts, ends))


class Tokenizer:
    def __init__(self, expansions: Expansions, arrays: Mapping[str, Array]) -> None:
        self._expansions = expansions
        self._habits = np.ascontiguousarray(arrays["habits"], np.int8)
        self._cut, self._end, self._multiword = classifiers = [
            Classifier(arrays[f"{name}_templates"].astype(np.int32), arrays[f"{name}_weights"].astype(np.float32))
            for name in QUESTIONS
        ]
        fit = (classifier.fits(len(columns)) for classifier, columns in zip(classifiers, QUESTIONS.values()))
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
        offset = resume = waiting = carried = 0
        for passage in passages:
            if not pieces:
                offset = resume = passage.offset
            pieces.append(passage.text)
            waiting += len(passage.text)
            if not passage.is_complete and waiting < carried:  # Else a giant token would take quadratic time.
                continue
            text = "".join(pieces)
            tokens = self._tokenize(text, offset)
            first = bisect_left(tokens.starts, resume)
            for last in _sentence_ends(tokens.end_scores, first, passage.is_complete):
                number += 1
                sentence = self._sentence(tokens, first, last, text, offset, number)
                if opens_paragraph:
                    sentence.comments.insert(0, "# newpar")
                yield sentence
                first, opens_paragraph = last, False
            if passage.is_complete:
                pieces, opens_paragraph, waiting, carried = [], True, 0, 0
            elif tokens.forms:  # Carry the open sentence over, with enough before it to decide as before.
                kept, resume = tokens.starts[max(0, first - evidence.TOKEN_REACH)], tokens.starts[first]
                pieces, offset = [text[kept - offset :]], kept
                waiting, carried = 0, len(pieces[0])
            else:
                pieces = []

    def _tokenize(self, text: str, offset: int) -> _Tokens:
        composed, origins = compose(text)
        characters, settled = encode(composed), settled_cuts(composed)
        places = evidence.open_cuts(characters, settled, self._habits)
        if len(places):
            settled[places] = JOIN + (CUT - JOIN) * (self._cut.scores(evidence.cut_evidence(characters, places)) > 0)
        starts, ends = evidence.token_spans(characters, settled)
        values = token_values(characters, starts, ends)
        chosen = (self._multiword.scores(values) > 0).nonzero()[0].tolist()
        multiwords = [token for token in chosen if settled[starts[token]] != WHOLE]
        if origins is not None:
            starts, ends = origins[starts], origins[ends]
        start_list, end_list = starts.tolist(), ends.tolist()
        forms = [text[start:end] for start, end in zip(start_list, end_list)]
        if not (joined := "".join(forms)).isprintable() or " " in joined:
            forms = list(map(collapse_spaces, forms))
        misc = [*_SPACING.take(starts[1:] == ends[:-1]).tolist(), BLANK]
        if has_unusual_space(text):
            gaps = (text[end:start] for end, start in zip(end_list, [*start_list[1:], len(text)]))
            misc = [describe_gap(gap) or usual for gap, usual in zip(gaps, misc)]
        if offset:
            start_list, end_list = (starts + offset).tolist(), (ends + offset).tolist()
        end_scores = self._end.scores(values)
        for token in (end_scores > 0).nonzero()[0].tolist():  # An opening mark goes with what it opens.
            if forms[token] in _OPENING_MARKS and misc[token] == NO_SPACE_AFTER and misc[token - 1] != NO_SPACE_AFTER:
                end_scores[token - 1], end_scores[token] = end_scores[token], -np.inf
        return _Tokens(forms, start_list, end_list, misc, multiwords, end_scores)

    def _sentence(self, tokens: _Tokens, first: int, last: int, text: str, offset: int, number: int) -> Sentence:
        sentence = Sentence.from_forms(tokens.forms[first:last])
        sentence.starts[:], sentence.ends[:] = tokens.starts[first:last], tokens.ends[first:last]
        sentence.misc = tokens.misc[first:last]
        typed = text[tokens.starts[first] - offset : tokens.ends[last - 1] - offset]
        sentence.comments = [f"# sent_id = {number}", f"# text = {collapse_spaces(typed)}"]
        for token in tokens.multiwords[bisect_left(tokens.multiwords, first) : bisect_left(tokens.multiwords, last)]:
            words = self._expansions.words_of(tokens.forms[token])
            if 1 < len(words) <= MAX_WORDS + 1 - len(sentence):
                replace_token(sentence, len(sentence) - (last - token), words)
        return sentence


def _sentence_ends(scores: Weights, first: int, is_complete: bool) -> Iterator[int]:
    """The index after each sentence. In an incomplete passage, the last tokens' scores are not final."""
    known = len(scores) if is_complete else len(scores) - evidence.TOKEN_REACH
    for end in [*((scores[: max(0, known - 1)] > 0).nonzero()[0] + 1).tolist(), known]:
        while end - first > MAX_WORDS:
            shortest, longest = _FORCED_LENGTHS
            first += shortest + 1 + int(scores[first + shortest : first + longest].argmax())
            yield first
        if end > first and (is_complete or end < known):
            yield end
            first = end
