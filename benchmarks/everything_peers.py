"""The peers' side of everything.py. Each imports only its own library, as it is also timed as a command.

python benchmarks/everything_peers.py FUNCTION ARGUMENT...
"""

import os
import sys


def text_of(path):
    with open(path, encoding="utf-8") as file:  # noqa: PTH123 (importing pathlib would slow the peer's start)
        return file.read()


def write_lines(lines, path=os.devnull):
    with open(path, "w", encoding="utf-8") as file:  # noqa: PTH123
        file.writelines(lines)


def spacy_parse(model, batch_size, path):
    """It writes no output."""
    import spacy

    nlp = spacy.load(model, exclude=["ner"])
    return sum(map(len, nlp.pipe(text_of(path).split("\n\n"), batch_size=int(batch_size))))


def conllu_read(path):
    import conllu

    return conllu.parse(text_of(path))


def conllu_write(sentences, path=os.devnull):
    write_lines((sentence.serialize() for sentence in sentences), path)


def conllu_copy(path):
    conllu_write(conllu_read(path))


def udeval_scores(gold, system):
    from udtools import udeval

    return udeval.evaluate(udeval.load_conllu_file(gold), udeval.load_conllu_file(system))


def evalb_scores(gold, system):
    from PYEVALB import scorer, summary

    return summary.summary(scorer.Scorer().score_corpus(text_of(gold).splitlines(), text_of(system).splitlines()))


def nltk_read(path):
    from nltk import Tree

    return list(map(Tree.fromstring, text_of(path).splitlines()))


def nltk_write(trees, path=os.devnull):
    write_lines((tree.pformat(margin=sys.maxsize) + "\n" for tree in trees), path)


def nltk_copy(path):
    nltk_write(nltk_read(path))


def nltk_transformed(trees, method):
    """NLTK changes a tree in place, and arcspan gives a new one."""
    for tree in trees:
        getattr(tree.copy(deep=True), method)()


def nltk_pictures(trees, style):
    from nltk.tree import TreePrettyPrinter

    if style == "latex":
        return [tree.pformat_latex_qtree() for tree in trees]
    return [getattr(TreePrettyPrinter(tree), style)() for tree in trees]


def nltk_draw(path, style):
    write_lines(nltk_pictures(nltk_read(path), style))


def nltk_estimate(path):
    from nltk import induce_pcfg

    rules = [rule for tree in nltk_read(path) for rule in tree.productions()]
    write_lines([str(induce_pcfg(rules[0].lhs(), rules))])


def nltk_grammar(path, kind="PCFG"):
    import nltk

    return getattr(nltk, kind).fromstring(text_of(path))


def nltk_trees(parser, sentences):
    """All the trees that the parser gives. It refuses a sentence with an unknown word."""
    trees = []
    for words in sentences:
        try:
            trees += parser.parse(words)
        except ValueError:
            continue
    return trees


def nltk_parse(grammar, kind, parser, path):
    import nltk

    sentences = map(str.split, text_of(path).splitlines())
    write_lines(map(str, nltk_trees(getattr(nltk, parser)(nltk_grammar(grammar, kind)), sentences)))


def displacy_input(sentences):
    """From the `conllu` package's sentences."""
    parses = []
    for sentence in sentences:
        words = [word for word in sentence if isinstance(word["id"], int)]
        arcs = [
            {
                "start": min(word["id"], word["head"]) - 1,
                "end": max(word["id"], word["head"]) - 1,
                "label": word["deprel"],
                "dir": "left" if word["id"] < word["head"] else "right",
            }
            for word in words
            if word["head"]
        ]
        parses.append({"words": [{"text": word["form"], "tag": word["upos"]} for word in words], "arcs": arcs})
    return parses


def displacy_pictures(parses, page=False):
    from spacy import displacy

    return displacy.render(parses, manual=True, page=page, jupyter=False)


def displacy_draw(path):
    write_lines([displacy_pictures(displacy_input(conllu_read(path)), page=True)])


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
