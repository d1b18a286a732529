"""Trees, dependency graphs and grammars, to NLTK and back."""

import math
from typing import Any

from arcspan.errors import InputError, OptionError, missing_extra
from arcspan.formats.text import sentence_from_words
from arcspan.grammar.grammar import Grammar
from arcspan.grammar.rules import Rule, Terminal
from arcspan.syntax.sentence import BLANK, Sentence
from arcspan.syntax.tree import Tree

try:
    import nltk
except ImportError:
    raise missing_extra("nltk", "converting to or from NLTK") from None

# A graph node's keys, and the columns that they stand for.
_COLUMNS = {"lemma": "lemmas", "ctag": "upos", "tag": "xpos", "feats": "feats", "rel": "deprels"}


def to_nltk(value: Tree | Sentence | Grammar) -> Any:
    """An `nltk.Tree` for a tree, a `DependencyGraph` for a sentence, and a `CFG` or `PCFG` for a grammar."""
    if isinstance(value, Tree):
        return _nltk_tree(value)
    if isinstance(value, Sentence):
        return _nltk_graph(value)
    if isinstance(value, Grammar):
        return _nltk_grammar(value)
    raise OptionError(f"to_nltk takes a tree, a sentence or a grammar, not {type(value).__name__}")


def from_nltk(value: Any) -> Tree | Sentence | Grammar:
    """The reverse of `to_nltk`."""
    if isinstance(value, nltk.Tree):
        return _tree(value)
    if isinstance(value, nltk.DependencyGraph):
        return _sentence(value)
    if isinstance(value, nltk.CFG):
        return _grammar(value)
    raise OptionError(f"from_nltk takes a Tree, a DependencyGraph, a CFG or a PCFG, not {type(value).__name__}")


def _nltk_tree(tree: Tree) -> Any:
    if tree.log_prob is None:
        top = nltk.Tree(tree.label, [])
    else:  # NLTK's logarithms are to base 2.
        top = nltk.ProbabilisticTree(tree.label, [], logprob=tree.log_prob / math.log(2))
    pending = [(tree, top)]
    while pending:
        node, copy = pending.pop()
        for child in node.children:
            copy.append(child if isinstance(child, str) else nltk.Tree(child.label, []))
            if isinstance(child, Tree):
                pending.append((child, copy[-1]))
    return top


def _tree(tree: Any) -> Tree:
    top = Tree(str(tree.label()))
    if isinstance(tree, nltk.ProbabilisticTree) and tree.prob() is not None:
        top.log_prob = math.log(tree.prob()) if tree.prob() else _underflown_log_prob(tree)
    pending = [(tree, top)]
    while pending:
        node, copy = pending.pop()
        for child in node:
            if isinstance(child, nltk.Tree):
                copy.children.append(below := Tree(str(child.label())))
                pending.append((child, below))
            elif isinstance(child, tuple) and len(child) == 2:  # A chunker's (word, tag).
                copy.children.append(Tree(str(child[1]), [str(child[0])]))
            else:
                copy.children.append(str(child))
    return top


def _underflown_log_prob(tree: Any) -> float:
    try:
        return float(tree.logprob()) * math.log(2)
    except ValueError:  # The probability is truly 0.
        return -math.inf


def _nltk_graph(sentence: Sentence) -> Any:
    if None in sentence.heads or not sentence.forms:
        raise sentence.error("it has no dependency tree")
    sentence.check_tree()
    graph = nltk.DependencyGraph()
    for index, (form, head) in enumerate(zip(sentence.forms, sentence.heads)):
        cells = {key: getattr(sentence, column)[index] for key, column in _COLUMNS.items()}
        graph.nodes[index + 1].update(cells, address=index + 1, word=form, head=head)
        graph.nodes[head]["deps"][cells["rel"]].append(index + 1)
    top = sentence.heads.index(0)
    graph.root, graph.top_relation_label = graph.nodes[top + 1], sentence.deprels[top]
    return graph


def _sentence(graph: Any) -> Sentence:
    addresses = sorted(address for address, node in graph.nodes.items() if address and node["word"] is not None)
    nodes = [graph.nodes[address] for address in addresses]
    sentence = sentence_from_words([node["word"] for node in nodes], 1)
    for key, column in _COLUMNS.items():
        setattr(sentence, column, [node.get(key) or BLANK for node in nodes])
    ids = {address: number for number, address in enumerate([0, *addresses])}
    # A graph built with `add_arc` names each node's dependents, but not its head.
    heads = {below: at for at, node in graph.nodes.items() for group in node["deps"].values() for below in group}
    sentence.heads = [ids.get(heads.get(address, node["head"])) for address, node in zip(addresses, nodes)]
    return sentence


def _nltk_grammar(grammar: Grammar) -> Any:
    productions = []
    for lhs, rhs, probability in grammar.rules:
        sides = nltk.Nonterminal(lhs), [nltk.Nonterminal(s) if isinstance(s, str) else s.word for s in rhs]
        productions.append(
            nltk.Production(*sides) if probability is None else nltk.ProbabilisticProduction(*sides, prob=probability)
        )
    try:
        return (nltk.PCFG if grammar.probabilistic else nltk.CFG)(nltk.Nonterminal(grammar.start), productions)
    except ValueError as error:
        raise InputError(f"NLTK refuses the grammar: {error}; load it with normalise=True") from None


def _grammar(grammar: Any) -> Grammar:
    def category(symbol: Any) -> str:
        if not isinstance(symbol.symbol(), str):
            raise InputError(f"the category {symbol!r} is not a plain name; feature grammars cannot be converted")
        return str(symbol.symbol())

    rules = [
        Rule(
            category(rule.lhs()),
            tuple(category(s) if isinstance(s, nltk.Nonterminal) else Terminal(str(s)) for s in rule.rhs()),
            rule.prob() if isinstance(rule, nltk.ProbabilisticProduction) else None,
        )
        for rule in grammar.productions()
    ]
    return Grammar(rules, category(grammar.start()))
