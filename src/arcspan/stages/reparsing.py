"""Parsing a sentence that already has an analysis: what is kept, and what goes stale."""

from collections.abc import Collection, Iterable, Sequence

from arcspan.errors import OptionError
from arcspan.syntax.sentence import BLANK, Sentence

_COLUMNS = {"lemma": "lemmas", "upos": "upos", "xpos": "xpos", "feats": "feats", "head": "heads", "deprel": "deprels"}
_CHECKED = "Checked=Yes"
_STALE_ATTRIBUTES = ("HeadProb=", "LabelProb=", "TagProb=")
_STALE_COMMENTS = ("# confidence =", "# phrase_probs =", "# log_prob =")


def kept_columns(keep: str | Iterable[str]) -> set[str]:
    """From `"upos,xpos"` or `["upos", "xpos"]` to the names of a sentence's lists."""
    names = {name.strip().lower() for name in (keep.split(",") if isinstance(keep, str) else keep)} - {""}
    if unknown := names - _COLUMNS.keys():
        raise OptionError(f"cannot keep {min(unknown)!r}; the columns are {', '.join(_COLUMNS)}")
    return {_COLUMNS[name] for name in names}


def _checked_words(sentence: Sentence) -> list[int]:
    if _CHECKED not in "".join(sentence.misc):
        return []
    return [word for word, misc in enumerate(sentence.misc) if _CHECKED in misc.split("|")]


def cleared(sentence: Sentence, predicted: Collection[str]) -> Sentence:
    """A copy in which the `predicted` columns are blank, except for checked words, with no stale probabilities."""
    copy, checked, length = sentence.copy(), _checked_words(sentence), len(sentence.forms)
    for name in predicted:
        column = [None if name == "heads" else BLANK] * length
        for word in checked:
            column[word] = getattr(sentence, name)[word]
        setattr(copy, name, column)
    if "Prob=" in "".join(copy.misc):
        for word, misc in enumerate(copy.misc):
            copy.misc[word] = (
                "|".join(pair for pair in misc.split("|") if not pair.startswith(_STALE_ATTRIBUTES)) or BLANK
            )
    copy.comments = [line for line in copy.comments if not line.startswith(_STALE_COMMENTS)]
    if len(copy.comments) < len(sentence.comments) and sentence.comment("log_prob"):
        copy.comments = [line for line in copy.comments if not line.startswith("# rank =")]
    return copy


def reconcile(original: Sentence, analyses: Sequence[Sentence]) -> int:
    """Finish the sentences parsed from `cleared(original)`. Returns how many lost an enhanced graph to a new tree."""
    for word in _checked_words(original):
        if original.upos[word] != BLANK:  # For a tagged word, a blank FEATS is a value: no features.
            for parsed in analyses:
                parsed.feats[word] = original.feats[word]
    if not original.empty_nodes and original.deps.count(BLANK) == len(original.deps):
        return 0
    changed = [parsed for parsed in analyses if (parsed.heads, parsed.deprels) != (original.heads, original.deprels)]
    for parsed in changed:
        parsed.deps, parsed.empty_nodes = [BLANK] * len(parsed), []
    return len(changed)
