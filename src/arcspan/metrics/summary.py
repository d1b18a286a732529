"""The sizes of a treebank."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

from arcspan.syntax.heads import crossing_words
from arcspan.syntax.sentence import BLANK, Sentence
from arcspan.syntax.transforms import cleaned, is_preterminal


def summarise(sentences: Iterable[Sentence]) -> dict[str, int]:
    sizes = dict.fromkeys(
        ("sentences", "words", "multiword tokens", "empty nodes", "longest sentence", "trees", "non-projective trees"),
        0,
    )
    values: dict[str, set[str]] = {name: set() for name in ("forms", "lemmas", "upos", "xpos", "feats", "deprels")}
    bracketed = traces = 0
    phrases: Counter[str] = Counter()
    for sentence in sentences:
        if sentence.tree is not None:
            bracketed += 1
            traces += len(sentence.tree.leaves()) - len(sentence)
            nodes = islice(cleaned(sentence.tree).subtrees(), 1, None)
            phrases.update(node.label for node in nodes if not is_preterminal(node))
        sentence.check_tree()
        heads = [head for head in sentence.heads if head is not None]
        sizes["sentences"] += 1
        sizes["words"] += len(sentence)
        sizes["multiword tokens"] += len(sentence.multiwords)
        sizes["empty nodes"] += len(sentence.empty_nodes)
        sizes["longest sentence"] = max(sizes["longest sentence"], len(sentence))
        if heads and len(heads) == len(sentence):
            sizes["trees"] += 1
            sizes["non-projective trees"] += bool(crossing_words(heads))
        for name, seen in values.items():
            seen.update(getattr(sentence, name))
    sizes |= {f"distinct {name}": len(seen if name == "forms" else seen - {BLANK}) for name, seen in values.items()}
    if not bracketed:
        return sizes
    if not sizes["trees"]:  # Brackets alone, of which the counts for CoNLL-U say nothing.
        sizes = {name: size for name, size in sizes.items() if size}
    return sizes | {
        "constituency trees": bracketed,
        "phrases": phrases.total(),
        "distinct phrase labels": len(phrases),
        "traces": traces,
    }
