"""Sentences as one table, with a row for each word."""

from collections.abc import Iterable
from typing import Any

from arcspan.syntax.sentence import Sentence

# With pandas's names for the types. Int64 may be missing.
COLUMN_TYPES = {
    **{"file": "string", "sentence": "int64", "sent_id": "string", "id": "int64"},
    **dict.fromkeys(("form", "lemma", "upos", "xpos", "feats"), "string"),
    **{"head": "Int64", "deprel": "string", "deps": "string", "misc": "string", "start": "Int64", "end": "Int64"},
    **dict.fromkeys(("head_form", "head_lemma", "head_upos", "text"), "string"),
}


def word_columns(sentences: Iterable[Sentence]) -> dict[str, list[Any]]:
    """`sentence` counts from 0, as an index into the sentences. The root has no `head_form`."""
    columns: dict[str, list[Any]] = {name: [] for name in COLUMN_TYPES}
    for number, s in enumerate(sentences):
        place = [[value] * len(s) for value in (s.source, number, s.id)]
        own = (s.forms, s.lemmas, s.upos, s.xpos, s.feats, s.heads, s.deprels, s.deps, s.misc, s.starts, s.ends)
        of_head = [[column[head - 1] if head else None for head in s.heads] for column in (s.forms, s.lemmas, s.upos)]
        for column, values in zip(columns.values(), (*place, range(1, len(s) + 1), *own, *of_head, [s.text] * len(s))):
            column += values
    return columns
