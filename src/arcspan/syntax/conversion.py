"""Dependencies for a sentence that has only brackets."""

from arcspan.syntax.head_rules import HeadRules, dependencies
from arcspan.syntax.sentence import BLANK, Sentence

_PENN_TAGS = {
    "ADJ": "AFX JJ JJR JJS",
    "ADP": "IN RP",
    "ADV": "RB RBR RBS WRB",
    "AUX": "MD",
    "CCONJ": "CC",
    "DET": "DT PDT WDT",
    "INTJ": "UH",
    "NOUN": "NN NNS",
    "NUM": "CD",
    "PART": "POS TO",
    "PRON": "EX PRP PRP$ WP WP$",
    "PROPN": "NNP NNPS",
    "PUNCT": ", . : `` '' -LRB- -RRB- -LSB- -RSB- -LCB- -RCB- HYPH NFP",
    "SYM": "# $ SYM",
    "VERB": "VB VBD VBG VBN VBP VBZ",
    "X": "ADD CODE FW GW LS SU XX",
}
_UPOS = {tag: upos for upos, tags in _PENN_TAGS.items() for tag in tags.split()}


def with_dependencies(sentence: Sentence, rules: HeadRules) -> Sentence:
    """A copy with the heads that its tree implies, labelled root, punct or dep, and the UPOS of its Penn tags."""
    if sentence.tree is None:
        raise sentence.error("it has no constituency tree to take dependencies from")
    copy = sentence.copy()
    copy.heads = [*dependencies(sentence.tree, rules)]
    copy.upos = [_UPOS.get(xpos, BLANK) if upos == BLANK else upos for upos, xpos in zip(copy.upos, copy.xpos)]
    copy.deprels = [
        "root" if not head else "punct" if upos == "PUNCT" else "dep" for head, upos in zip(copy.heads, copy.upos)
    ]
    copy.deps, copy.empty_nodes = [BLANK] * len(copy), []
    return copy
