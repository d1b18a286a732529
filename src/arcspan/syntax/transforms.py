"""From a treebank's trees, with their traces, function tags and wrappers, to the form that parsers give."""

import re
from collections.abc import Iterable
from functools import lru_cache

from arcspan.syntax.tree import WRAPPERS, Tree

ROOT = "ROOT"
TRACE_TAG = "-NONE-"
UNKNOWN_TAG = "_"

_CATEGORY = re.compile(r"-[^-]+-|.?[^-=]*", re.DOTALL)
_UNTAGGED_TRACE = re.compile(r"\*(?:[A-Z?]+\*)?-[0-9]+")
_BRACKETS = {"-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}  # Trees keep these as written.
_BRACKET_NAME = re.compile("|".join(_BRACKETS))


@lru_cache(maxsize=1 << 12)
def category(label: str) -> str:
    """A label without its function tags and indices: NP for `NP-SBJ-1`. `-LRB-` stays whole."""
    match = _CATEGORY.match(label)
    return match[0] if match else label


def is_trace(tag: str, word: str) -> bool:
    """A leaf under -NONE-, or an indexed trace right under a phrase with function tags: `(NP-SBJ *PRO*-1)`."""
    return tag == TRACE_TAG or (word[:1] == "*" and category(tag) != tag and bool(_UNTAGGED_TRACE.fullmatch(word)))


def spelled(word: str) -> str:
    """A leaf as the text has it: [ for `-LSB-`."""
    return _BRACKET_NAME.sub(lambda match: _BRACKETS[match[0]], word)


def is_preterminal(node: Tree) -> bool:
    return len(node.children) == 1 and isinstance(node.children[0], str)


def tagged(leaves: Iterable[str], parents: Iterable[Tree]) -> tuple[list[str], list[str]]:
    """The words among some leaves, and their tags. A word that has sisters has the tag `_`."""
    words, tags = [], []
    for word, parent in zip(leaves, parents):
        tag = parent.label
        if tag != TRACE_TAG and (word[:1] != "*" or not is_trace(tag, word)):
            words.append(spelled(word) if "B-" in word else word)
            tags.append(tag if tag and len(parent.children) == 1 else UNKNOWN_TAG)
    return words, tags


def words_and_tags(tree: Tree) -> tuple[list[str], list[str]]:
    """A tree's words, without its traces, and their tags."""
    leaves, parents = [], []
    path = [(tree, iter(tree.children))]
    while path:
        parent, children = path[-1]
        for child in children:
            if isinstance(child, Tree):
                path.append((child, iter(child.children)))
                break
            leaves.append(child)
            parents.append(parent)
        else:
            path.pop()
    return tagged(leaves, parents)


def cleaned(tree: Tree) -> Tree:
    """A copy under one ROOT, without traces, the nodes that they empty, function tags and indices.

    Every word has a preterminal, whose tag is left whole. An NP over an NP stays, as scoring counts both.
    """
    top = Tree(ROOT, log_prob=tree.log_prob)
    path = [(top, iter(Tree("", [tree]).children))]
    while path:
        copy, children = path[-1]
        for child in children:
            if isinstance(child, str):
                if not is_trace(copy.label, child):
                    copy.children.append(Tree(UNKNOWN_TAG, [spelled(child)]))
            elif len(child.children) != 1 or not isinstance(word := child.children[0], str):
                path.append((Tree(child.label), iter(child.children)))
                break
            elif not is_trace(child.label, word):
                copy.children.append(Tree(child.label or UNKNOWN_TAG, [spelled(word)]))
        else:
            path.pop()
            if path and copy.children:
                copy.label = category(copy.label)
                path[-1][0].children += [copy] if copy.label else copy.children
    while len(top.children) == 1 and isinstance(only := top.children[0], Tree):
        if only.label not in WRAPPERS or is_preterminal(only):
            break
        top.children = only.children
    return top
