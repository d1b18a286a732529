"""Learning a tokenizer from a treebank. This needs no PyTorch."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arcspan.chart.forest import Flags, Indices
from arcspan.neural.characters import CLASS_SHIFT, PUNCTUATION, SPACE, encode, fold
from arcspan.neural.graph import Array
from arcspan.neural.linear import Classifier, Weights, learn
from arcspan.stages.tokenizer import QUESTIONS, evidence, token_values
from arcspan.stages.tokenizer.multiwords import LONGEST_ENDING, Expansions
from arcspan.stages.tokenizer.protected import CUT, FREE, JOIN, settled_cuts
from arcspan.syntax.sentence import Sentence
from arcspan.training.raw_text import Paragraph, paragraphs_of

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
        form-4 form-3 form-2 form-1 form+1, form-1 form+1 form+2 form+3 form+4
    """,
    "end": """
        word, shape, word+1, shape+1, space+0 case+0 case+1, word word+1, word shape+1, shape word+1, shape shape+1,
        word space+0 case+1 space+1, word-1 word, word-1 word case+1, shape-1 word shape+1, shape-1 shape shape+1,
        word+1 word+2, word+1 case+1, word+1 case+1 case+0, word+1 case+1 case+2, word+1 case+1 shape+2,
        shape shape+1 shape+2, shape+1 word+2, shape+1 shape+2 shape+3, case+1 word+2 word+3, word+2 case+1,
        case-2 case-1 case+0 case+1, case-1 case+0 case+1 case+2, case+0 case+1 case+2 case+3 case+4,
        case-1 space-1 case+0 space+0 case+1, word-1 case+0 case+1, word-2 case-1 case+0 case+1, suffix2 case+1,
        suffix3 case+1, suffix2+1 case+1 case+0, suffix2+2 case+1 case+0, shape-2 shape-1 shape,
        since_mark last_mark case+0 case+1, until_mark next_mark case+0 case+1, opener case+0 case+1,
        opener since_mark, last_mark word, next_mark word+1, since_mark until_mark case+0 case+1,
        last_mark next_mark case+0, until_mark next_mark shape+1
    """,
    "multiword": """
        word, suffix1, suffix2, suffix3, suffix4, word word+1, word-1 word, word suffix2+1,
        word suffix2-1, word case+1, suffix2 suffix2+1
    """,
}
_TABLE_SIZE = 1 << 20
_HABIT = 0.002  # Two classes of character that are cut, or joined, more rarely than this never are.
_SPLIT_SHARE = 1 / 3  # A token or ending that is split less often, like "its" typed for "it's", never is.
_FEATURE_DROPOUT = 0.1
_RATE = 0.3


class TokenizerModel(NamedTuple):
    expansions: Expansions
    arrays: dict[str, Array]


def train_tokenizer(treebanks: Sequence[Sequence[Sentence]], epochs: int, seed: int) -> TokenizerModel:
    paragraphs = [paragraph for sentences in treebanks for paragraph in paragraphs_of(sentences)]
    habits = _habits(paragraphs)
    classifiers = {name: Classifier(_templates(name), np.zeros(_TABLE_SIZE, np.float32)) for name in QUESTIONS}
    cases: dict[str, list[tuple[Indices, Flags]]] = {name: [] for name in QUESTIONS}
    for paragraph in paragraphs:
        characters = encode(paragraph.text)
        places = evidence.open_cuts(characters, settled_cuts(paragraph.text), habits)
        tokens = token_values(characters, np.array(paragraph.starts), np.array(paragraph.ends))
        for name, values, answers in (
            ("cut", evidence.cut_evidence(characters, places), _is_start(paragraph)[places]),
            ("end", tokens[:-1], np.array(paragraph.ends_sentence[:-1], bool)),
            ("multiword", tokens, np.array(list(map(bool, paragraph.words)))),
        ):
            cases[name].append((classifiers[name].slots(values), answers))
    arrays: dict[str, Array] = {"habits": habits}
    for name, classifier in classifiers.items():
        slots, answers = map(np.concatenate, zip(*cases.pop(name)))
        arrays[f"{name}_templates"] = classifier.templates
        arrays[f"{name}_weights"] = _fit(slots, answers, epochs, np.random.default_rng(seed)).astype(np.float16)
    return TokenizerModel(_expansions(paragraphs), arrays)


def _templates(name: str) -> Indices:
    features = [
        [],
        *([QUESTIONS[name].index(column) for column in row.split()] for row in _TEMPLATES[name].split(",")),
    ]
    width = max(map(len, features))
    return np.array([[len(columns), *columns, *[0] * (width - len(columns))] for columns in features], np.int32)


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


def _fit(slots: Indices, answers: Flags, epochs: int, random: np.random.Generator) -> Weights:
    weights, squares = np.zeros(_TABLE_SIZE, np.float32), np.full(_TABLE_SIZE, 0.1, np.float32)
    for _ in range(max(epochs, min(100, 20_000 // (len(slots) + 1)))):
        shown = np.where(random.random(slots.shape, np.float32) < _FEATURE_DROPOUT, np.int32(-1), slots)
        learn(shown, answers, random.permutation(len(slots)), _RATE, weights, squares)
    return weights


def _expansions(paragraphs: Sequence[Paragraph]) -> Expansions:
    seen: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    uses = Counter[str]()
    for paragraph in paragraphs:
        for start, end, words in zip(paragraph.starts, paragraph.ends, paragraph.words):
            uses[token := fold(paragraph.text[start:end])] += 1
            if words:
                seen[token][tuple(map(fold, words))] += 1
    usually_split = {token: splits for token, splits in seen.items() if splits.total() >= _SPLIT_SHARE * uses[token]}
    tokens = {token: list(splits.most_common(1)[0][0]) for token, splits in usually_split.items()}
    stems = Counter(tuple(words[1:]) for token, words in tokens.items() if "".join(words) == token)
    endings = Counter(token[cut:] for token in uses for cut in range(max(1, len(token) - LONGEST_ENDING), len(token)))
    productive = (words for words, count in stems.most_common() if count > 1)
    reliable = [words for words in productive if stems[words] >= _SPLIT_SHARE * endings["".join(words)]]
    return Expansions(tokens, {"".join(words): list(words) for words in reversed(reliable)})
