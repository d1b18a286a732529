"""The sizes of a treebank."""

from collections.abc import Iterable

from arcspan.syntax.heads import crossing_words
from arcspan.syntax.sentence import BLANK, Sentence


def summarise(sentences: Iterable[Sentence]) -> dict[str, int]:
    sizes = dict.fromkeys(
        (
            "sentences",
            "words",
            "multiword tokens",
            "empty nodes",
            "longest sentence",
            "trees",
            "non-projective trees",
        ),
        0,
    )
    values: dict[str, set[str]] = {name: set() for name in ("forms", "lemmas", "upos", "xpos", "feats", "deprels")}
    for sentence in sentences:
        sentence.check_tree()
        heads = [head for head in sentence.heads if head is not None]
        sizes["sentences"] += 1
        sizes["words"] += len(sentence)
        sizes["multiword tokens"] += len(sentence.multiwords)
        sizes["empty nodes"] += len(sentence.empty_nodes)
        sizes["longest sentence"] = max(sizes["longest sentence"], len(sentence))
        if len(heads) == len(sentence):
            sizes["trees"] += 1
            sizes["non-projective trees"] += bool(crossing_words(heads))
        for name, seen in values.items():
            seen.update(getattr(sentence, name))
    return sizes | {
        f"distinct {name}": len(seen if name == "forms" else seen - {BLANK}) for name, seen in values.items()
    }
