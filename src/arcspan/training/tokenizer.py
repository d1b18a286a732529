"""Learning a tokenizer from a treebank. This needs no PyTorch."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from arcspan.chart.forest import Flags
from arcspan.neural.characters import CLASS_SHIFT, CODE_MASK, LOWER, PUNCTUATION, SPACE, UPPER, Characters, encode
from arcspan.neural.graph import Array
from arcspan.neural.linear import SURE, Classifier
from arcspan.stages.tokenizer import QUESTIONS, evidence, token_values
from arcspan.stages.tokenizer.multiwords import Expansions
from arcspan.stages.tokenizer.protected import CUT, FREE, JOIN, settled_cuts
from arcspan.syntax.sentence import Sentence
from arcspan.training.classifiers import Cases, fit_hidden, fit_linear
from arcspan.training.raw_text import Paragraph, training_paragraphs
from arcspan.training.token_lexicon import TokenCounts, expansions_of

# Each feature joins some columns of `stages.tokenizer.evidence`. A model file carries its own copy.
_TEMPLATES = {
    "cut": """
        char-2, char-1, char+1, char+2, char-3 char-2, char-2 char-1, char-1 char+1, char+1 char+2, char+2 char+3,
        char-3 char-2 char-1, char-2 char-1 char+1, char-1 char+1 char+2, char+1 char+2 char+3,
        char-2 char-1 char+1 char+2, char-1 char+2, char-2 char+1,
        class-1 class+1, class-2 class-1 class+1 class+2, char-1 class+1 class+2, class-2 class-1 char+1,
        run-1 form+1, form-1 run+1, run-1 run+1, run-2 run-1 form+1, form-1 run+1 run+2, run-1 run+1 run+2,
        run-2 run-1 run+1, run-3 run-2 run-1 form+1, run-2 run-1 run+1 run+2, run-1 form+1 form+2 form+3,
        form-1 form+1, form-1 form+1 form+2, form-2 form-1 form+1, form-2 form-1 form+1 form+2,
        form-3 form-2 form-1 form+1, form-1 form+1 form+2 form+3, form-1 form+1 form+2 run+3,
        form-4 form-3 form-2 form-1 form+1, form-1 form+1 form+2 form+3 form+4,
        script-2 script-1 script+1 script+2, char-1 script+1, script-1 char+1,
        ending starting, across before_across, ending starting across, across across_entry, ending ending_entry,
        starting starting_entry, ending starting across across_entry, ending char-1, starting char+1, across char-1,
        across char+1, ending starting char-1, ending starting char+1, ending_entry starting_entry across,
        ending_entry char+1, char-1 starting_entry, across form-1 form+1,
        run-1 form-1 form+1, run-1 form-1 form+1 form+2 form+3, ending_entry form-1 form+1,
        ending_entry form-1 form+1 across across_entry
    """,
    "end": """
        tag-3, tag-2, tag-1, tag+0, tag+1, tag+2, tag+3, tag+4,
        habit-3, habit-2, habit-1, habit+0, habit+1, habit+2, habit+3, habit+4,
        word-2, word-1, word, word+1, word+2, shape-2, shape-1, shape, shape+1, shape+2,
        space-1, space+0, space+1, case+0, case+1, suffix3, suffix2+1,
        since_mark, last_mark, until_mark, next_mark, opener, opener_tag, casing,
        word word+1, word-1 word, word+1 case+1, tag+0 tag+1, tag+1 tag+2, word habit+1,
        word case+1 casing, habit+1 casing
    """,
    "multiword": """
        word, suffix1, suffix2, suffix3, suffix4, word word+1, word-1 word, word suffix2+1,
        word suffix2-1, word case+1, suffix2 suffix2+1, word tag+1, word tag-1, word tag+1 tag+2,
        count, count suffix2, count suffix3, count prefix1, count prefix2, prefix4, suffix2 tag+1, prefix1 tag-1,
        tag+0, tag+0 suffix2, shape suffix1, shape suffix2, count suffix1 habit+0 tag+1
    """,
}
_GATES = {
    "cut": "run-1 run+1, form-2 form-1 form+1 form+2, run-2 run-1 form+1, form-1 run+1 run+2, ending starting across",
    "end": "case+0 space+0 habit+1 casing, tag+0 tag+1, word case+1 casing, word+1 case+1, tag+1 tag+2",
    "multiword": "word, suffix2, count prefix1",
}
_TABLE_BITS = {"cut": 20, "end": 14, "multiword": 18}
_GATE_BITS = 16
_RATES = {"cut": 0.08, "end": 0.3, "multiword": 0.3}
_HABIT = 0.002  # Two classes of character that are cut, or joined, more rarely than this never are.
_FOLDS = 10
_RECASED_SHARE = 0.25  # Of the paragraphs are also shown in lower case, and as many in capitals.
_FEW_CAPITALS = 0.005  # Text with a smaller share of one case looks the same without it.
_EASY_SHARE = {"cut": 0.3, "end": 0.3, "multiword": 0.03}  # Of the cases that a gate answers are learnt again.
_MARGIN = 0.5  # A gate is surer of the text that it learnt from than of new text.


class TokenizerModel(NamedTuple):
    expansions: Expansions
    arrays: dict[str, Array]


def train_tokenizer(treebanks: Sequence[Sequence[Sentence]], epochs: int, seed: int) -> TokenizerModel:
    paragraphs = list(training_paragraphs(treebanks))
    random = np.random.default_rng(seed)
    counts, habits = TokenCounts(paragraphs), _habits(paragraphs)
    arrays: dict[str, Array] = {"habits": habits, "lexicon": counts.lexicon()}
    for name in QUESTIONS:
        cases = partial(_cases, name, paragraphs, counts, habits, seed)
        gate = fit_linear(_blank(name, _GATES[name], _GATE_BITS), cases(), epochs, _RATES[name], random)
        full = _blank(name, _TEMPLATES[name], _TABLE_BITS[name])
        hard = _hard_cases(gate, cases(), _EASY_SHARE[name], random)
        if name == "end":  # A hidden layer pays only here.
            full = fit_hidden(full, hard, 2 * epochs, random)
        else:
            full = fit_linear(full, hard, epochs, _RATES[name], random)
        for prefix, classifier in ((f"{name}_gate", gate), (name, full)):
            arrays[f"{prefix}_templates"] = classifier.templates
            arrays[f"{prefix}_weights"] = classifier.weights.astype(np.float16)
    return TokenizerModel(expansions_of(paragraphs), arrays)


def _cases(
    name: str, paragraphs: Sequence[Paragraph], counts: TokenCounts, habits: evidence.Marks, seed: int
) -> Iterator[Cases]:
    """Each part of the text is seen with the lexicon of the rest, so that it has new words as fresh text will."""
    random = np.random.default_rng(seed)
    for fold in np.array_split(np.arange(len(paragraphs)), min(_FOLDS, len(paragraphs))):
        table = evidence.lexicon_table(counts.lexicon(without=range(fold[0], fold[-1] + 1)))
        for paragraph in paragraphs[fold[0] : fold[-1] + 1]:
            for characters in _casings(encode(paragraph.text), random):
                if name == "cut":
                    settled = settled_cuts(paragraph.text)
                    places = evidence.open_cuts(characters, settled, habits)
                    yield evidence.cut_evidence(characters, settled, places, table), _is_start(paragraph)[places]
                    continue
                values = token_values(characters, np.array(paragraph.starts), np.array(paragraph.ends), table)
                if name == "end":
                    yield values[:-1], np.array(paragraph.ends_sentence[:-1], bool)
                else:
                    yield values, np.array(list(map(bool, paragraph.words)))


def _casings(characters: Characters, random: np.random.Generator) -> Iterator[Characters]:
    yield characters
    classes = characters >> CLASS_SHIFT
    for old, new in ((UPPER, LOWER), (LOWER, UPPER)):
        if random.random() < _RECASED_SHARE and (classes == old).mean() > _FEW_CAPITALS:
            yield np.where(classes == old, characters & CODE_MASK | new << CLASS_SHIFT, characters)


def _hard_cases(
    gate: Classifier, cases: Iterator[Cases], easy_share: float, random: np.random.Generator
) -> Iterator[Cases]:
    for values, answers in cases:
        chosen = (np.abs(gate.scores(values)) < SURE + _MARGIN) | (random.random(len(answers)) < easy_share)
        yield values[chosen], answers[chosen]


def _blank(name: str, templates: str, bits: int) -> Classifier:
    features = [[], *([QUESTIONS[name].index(column) for column in row.split()] for row in templates.split(","))]
    width = max(map(len, features))
    rows = [[len(columns), *columns, *[0] * (width - len(columns))] for columns in features]
    return Classifier(np.array(rows, np.int32), np.zeros(1 << bits, np.float32))


def _is_start(paragraph: Paragraph) -> Flags:
    is_start = np.zeros(len(paragraph.text), bool)
    is_start[paragraph.starts] = True
    return is_start


def _habits(paragraphs: Sequence[Paragraph]) -> evidence.Marks:
    counts = np.zeros((*evidence.HABITS_SHAPE, 2))
    for paragraph in paragraphs:
        classes = encode(paragraph.text) >> CLASS_SHIFT
        at = np.flatnonzero(classes != SPACE)
        is_spaced, is_cut = (np.diff(at) > 1).astype(int), _is_start(paragraph)[at[1:]].astype(int)
        np.add.at(counts, (classes[at[:-1]], classes[at[1:]], is_spaced, is_cut), 1)
    # One imagined example settles the pairs never seen: cut at a space, and where punctuation meets a word.
    before, after, is_spaced = np.indices(evidence.HABITS_SHAPE)
    expected = is_spaced | ((before >= PUNCTUATION) | (after >= PUNCTUATION)) & (before != after)
    counts[before, after, is_spaced, expected] += 1
    cut_share = counts[..., 1] / counts.sum(axis=3)
    return np.select([cut_share < _HABIT, cut_share > 1 - _HABIT], [JOIN, CUT], FREE).astype(np.int8)
