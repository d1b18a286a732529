"""Needs tags and the encoder's states. Fills LEMMA."""

import unicodedata
from typing import NamedTuple

import msgspec
import numpy as np

from arcspan.neural.characters import plain
from arcspan.neural.graph import Array, Graph
from arcspan.stages.batch import Batch
from arcspan.syntax.sentence import BLANK

_CASINGS = (str, str.lower, str.capitalize)


def _shared_length(form: str, lemma: str) -> int:
    return next((at for at, (a, b) in enumerate(zip(form, lemma)) if a != b), min(len(form), len(lemma)))


class Edit(NamedTuple):
    """Recase a form, then replace its ending: `Edit(1, "ies", "y")` takes "Flies" to "fly"."""

    casing: int
    ending: str
    replacement: str

    def apply(self, form: str) -> str | None:
        recased = _CASINGS[self.casing](form)
        stem = recased[: len(recased) - len(self.ending)]
        if self.ending and not (stem.strip() and recased.lower().endswith(self.ending)):
            return None
        return (stem + self.replacement).strip(" ")

    @classmethod
    def between(cls, form: str, lemma: str) -> "Edit":
        """The edit that keeps most of the form. Lower-casing is preferred, so "flies" and "Flies" share one."""
        shared = {casing: _shared_length(_CASINGS[casing](form), lemma) for casing in (1, 0, 2)}
        casing = max(shared, key=shared.__getitem__)
        return cls(casing, _CASINGS[casing](form)[shared[casing] :].lower(), lemma[shared[casing] :])


class LemmatizerSpec(msgspec.Struct):
    edits: list[tuple[int, str, str]]
    lexicon: dict[str, str]  # From `lexicon_key` to the commonest lemma.

    def __post_init__(self) -> None:
        if not all(0 <= casing < len(_CASINGS) for casing, _, _ in self.edits):
            raise ValueError("a lemma edit has an unknown casing")


lexicon_key = "\t".join  # Of a word's form, UPOS and XPOS.


class Lemmatizer:
    """Looks a word up with its tags. For the few that are new, the network chooses an edit."""

    def __init__(self, spec: LemmatizerSpec, score_edits: Graph) -> None:
        self._lexicon = spec.lexicon
        self._edits = [Edit(*edit) for edit in spec.edits]
        self._score_edits = score_edits

    def __call__(self, batch: Batch, states: Array) -> None:
        forms = batch.column("forms")
        keys = list(map(lexicon_key, zip(forms, batch.column("upos"), batch.column("xpos"))))
        lemmas = list(map(self._lexicon.get, keys))
        if not "".join(forms).isascii():
            lemmas = [lemma or self._look_up_plainly(key) for lemma, key in zip(lemmas, keys)]
        if new := [word for word, lemma in enumerate(lemmas) if lemma is None]:
            (scores,) = self._score_edits(states[batch.positions[new]])
            for row, (word, best) in enumerate(zip(new, scores.argmax(axis=1).tolist())):
                lemmas[word] = self._edit(forms[word], best, scores[row])
        batch.fill("lemmas", lemmas, batch.given("lemmas"))

    def _look_up_plainly(self, key: str) -> str | None:
        return self._lexicon.get(unicodedata.normalize("NFC", key)) or self._lexicon.get(plain(key))

    def _edit(self, form: str, best: int, scores: Array) -> str:
        form = unicodedata.normalize("NFC", form)
        lemma = self._edits[best].apply(form)
        if not lemma:
            ranked = (self._edits[edit].apply(form) for edit in np.argsort(-scores, kind="stable"))
            lemma = next(filter(None, ranked), form)
        return unicodedata.normalize("NFC", lemma) or BLANK
