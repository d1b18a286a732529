"""What a treebank teaches by counting: its features, tags, lemma edits and labels."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from arcspan.neural.characters import Hashes
from arcspan.neural.features import FEATURE_COUNT, feature_hashes
from arcspan.neural.graph import Array
from arcspan.stages.annotator import AnnotatorSpec
from arcspan.stages.constituents import ConstituentSpec
from arcspan.stages.dependencies import DependencySpec
from arcspan.stages.labeller import LabellerSpec
from arcspan.stages.lemmatizer import Edit, LemmatizerSpec, lexicon_key
from arcspan.syntax.sentence import BLANK, Sentence
from arcspan.syntax.spans import spans_of

Tag = tuple[str, str, str]
Item = TypeVar("Item")

# A label never repeats if, even with a few more repeats than were seen, under 1 use in 200 would be one.
_UNSEEN_REPEATS = 3
_RARE_REPEATS = 0.005


def known_features(forms: list[str], uses: Array, most: int, earlier: Hashes | None = None) -> Hashes:
    """The `earlier` feature values, then the commonest `most` of those that are used."""
    values, places = np.unique(feature_hashes(forms), return_inverse=True)
    counts = np.bincount(places.ravel(), np.repeat(uses, FEATURE_COUNT))
    earlier = values[:0] if earlier is None else earlier
    counts[np.isin(values, earlier)] = 0
    commonest = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]
    return np.concatenate([earlier, values[commonest]])


def agrees(partial: Tag, tag: Tag) -> bool:
    """Whether a tag has all the values that are known. Beside a UPOS, a blank FEATS is a value."""
    upos, xpos, feats = partial
    return upos in (BLANK, tag[0]) and xpos in (BLANK, tag[1]) and (feats == tag[2] or upos == feats == BLANK)


def annotator_spec(
    sentences: Sequence[Sentence], dependencies: DependencySpec, earlier: Sequence[AnnotatorSpec] = ()
) -> AnnotatorSpec:
    """Each inventory begins with those of the `earlier` models, so that the first one's numbers still hold."""
    own = AnnotatorSpec(
        *_tags(sentences, {tag[1] for spec in earlier for tag in spec.tags if tag[0] != BLANK}),
        lemmatizer=_lemmatizer_spec(sentences),
        dependencies=None,
        labeller=_labeller_spec(sentences) if any(one.has_heads for one in sentences) else None,
        constituents=_constituent_spec(sentences),
    )
    specs = [*earlier, own]
    counts = Counter[Tag]()
    for spec in specs:
        counts.update(dict(zip(spec.tags, spec.tag_counts)))
    counts = counts or Counter([(BLANK, BLANK, BLANK)])
    joined = AnnotatorSpec(list(counts), list(counts.values()), None, None, None)
    if lemmatizers := [spec.lemmatizer for spec in specs if spec.lemmatizer]:
        lexicon = {key: lemma for one in lemmatizers for key, lemma in one.lexicon.items()}
        joined.lemmatizer = LemmatizerSpec(_union(one.edits for one in lemmatizers), lexicon)
    if labellers := [spec.labeller for spec in specs if spec.labeller]:
        labels = _union(one.labels for one in labellers)
        repeated = _repeats(sentences)[1] if earlier else Counter()
        unrepeated = [label for label in _union(one.unrepeated for one in labellers[:-1]) if not repeated[label]]
        joined.labeller = LabellerSpec(labellers[-1].root, labels, _union([unrepeated, labellers[-1].unrepeated]))
        joined.dependencies = dependencies
    if chains := _union(spec.constituents.labels for spec in specs if spec.constituents):
        joined.constituents = ConstituentSpec(chains)
    return joined


def _union(lists: Iterable[Iterable[Item]]) -> list[Item]:
    return list(dict.fromkeys(item for items in lists for item in items))


def _tags(sentences: Sequence[Sentence], earlier_xpos: set[str]) -> tuple[list[Tag], list[int]]:
    """A tag that lacks a value is left out where fuller ones usually stand for it."""
    counts = Counter(tag for sentence in sentences for tag in zip(sentence.upos, sentence.xpos, sentence.feats))
    is_earlier_set = 10 * sum(count for tag, count in counts.items() if tag[1] not in earlier_xpos) < counts.total()
    column = 0 if is_earlier_set or any(tag[0] != BLANK for tag in counts) else 1
    tags = sorted(tag for tag in counts if tag[column] != BLANK)
    fuller = Counter[Tag]()
    for upos, xpos, feats in tags:
        fuller[upos, BLANK, feats] += counts[upos, xpos, feats] if xpos != BLANK else 0
    tags = [tag for tag in tags if counts[tag] > fuller[tag]]
    return tags, [counts[tag] for tag in tags]


def _lemmatizer_spec(sentences: Sequence[Sentence]) -> LemmatizerSpec | None:
    seen: dict[Tag, Counter[str]] = defaultdict(Counter)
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


def _repeats(sentences: Sequence[Sentence]) -> tuple[Counter[str], Counter[str]]:
    """How often each label is used below a word, and how often that word has given it already."""
    uses, repeats = Counter[str](), Counter[str]()
    for sentence in sentences:
        for (head, label), count in Counter(zip(sentence.heads, sentence.deprels)).items():
            if head and label != BLANK:
                uses[label] += count
                repeats[label] += count - 1
    return uses, repeats


def _labeller_spec(sentences: Sequence[Sentence]) -> LabellerSpec:
    uses, repeats = _repeats(sentences)
    at_root = Counter(label for s in sentences for head, label in zip(s.heads, s.deprels) if head == 0)
    root = max((label for label in at_root if label != BLANK), key=at_root.__getitem__, default="root")
    labels = sorted(uses.keys() - {root}) or ["dep"]
    unrepeated = [label for label in labels if repeats[label] + _UNSEEN_REPEATS < _RARE_REPEATS * uses[label]]
    return LabellerSpec(root, labels, unrepeated)


def _constituent_spec(sentences: Sequence[Sentence]) -> ConstituentSpec | None:
    """A unary chain that was seen only once is left out."""
    counts = Counter(span.labels for sentence in sentences if sentence.tree for span in spans_of(sentence.tree))
    chains = sorted(chain for chain, count in counts.items() if count > 1 or len(chain) == 1) or sorted(counts)
    return ConstituentSpec(chains) if chains else None
