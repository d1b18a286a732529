"""What a treebank teaches by counting: its features, tags, lemma edits and labels."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from arcspan.neural.characters import Hashes
from arcspan.neural.features import feature_hashes
from arcspan.stages.annotator import AnnotatorSpec
from arcspan.stages.dependencies import DependencySpec
from arcspan.stages.labeller import LabellerSpec
from arcspan.stages.lemmatizer import Edit, LemmatizerSpec, lexicon_key
from arcspan.syntax.sentence import BLANK, Sentence

# A label never repeats if, even with a few more repeats than were seen, under 1 use in 200 would be one.
_UNSEEN_REPEATS = 3
_RARE_REPEATS = 0.005


def known_features(sentences: Sequence[Sentence]) -> Hashes:
    """The feature values seen more than once."""
    forms = [form for sentence in sentences for form in sentence.forms]
    values, counts = np.unique(feature_hashes(forms), return_counts=True)
    return values[counts > 1]


def annotator_spec(sentences: Sequence[Sentence], dependencies: DependencySpec) -> AnnotatorSpec:
    counts = Counter(tag for sentence in sentences for tag in zip(sentence.upos, sentence.xpos, sentence.feats))
    tags = sorted([tag for tag in counts if tag[0] != BLANK] or [tag for tag in counts if tag[1] != BLANK] or counts)
    lemmatizer, labeller = _lemmatizer_spec(sentences), _labeller_spec(sentences)
    return AnnotatorSpec(tags, [counts[tag] for tag in tags], lemmatizer, dependencies, labeller)


def _lemmatizer_spec(sentences: Sequence[Sentence]) -> LemmatizerSpec | None:
    seen: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        for form, lemma, upos, xpos in zip(sentence.forms, sentence.lemmas, sentence.upos, sentence.xpos):
            if lemma != BLANK:
                seen[form, upos, xpos][lemma] += 1
    if not seen:
        return None
    commonest = {word: lemmas.most_common(1)[0][0] for word, lemmas in seen.items()}
    edits = Counter(Edit.between(word[0], lemma) for word, lemma in commonest.items())
    productive = {edit for edit, words in edits.items() if words >= 3} | {Edit(0, "", "")}
    return LemmatizerSpec(sorted(productive), {lexicon_key(word): lemma for word, lemma in commonest.items()})


def _labeller_spec(sentences: Sequence[Sentence]) -> LabellerSpec:
    at_root, uses, repeats = Counter[str](), Counter[str](), Counter[str]()
    for sentence in sentences:
        for (head, label), count in Counter(zip(sentence.heads, sentence.deprels)).items():
            if head is not None and label != BLANK:
                (uses if head else at_root)[label] += count
                repeats[label] += count - 1
    root = max(at_root, key=at_root.__getitem__, default="root")
    labels = sorted(uses.keys() - {root}) or ["dep"]
    unrepeated = [label for label in labels if repeats[label] + _UNSEEN_REPEATS < _RARE_REPEATS * uses[label]]
    return LabellerSpec(root, labels, unrepeated)
