"""Sentences for tests: short ones written out, a small generated treebank, and Hypothesis strategies."""

import io
import random

from hypothesis import strategies as st

from arcspan import Document, Sentence
from arcspan.formats.conllu import read_conllu
from arcspan.syntax.sentence import EmptyNode, Token


def from_conllu(text):
    return Document(list(read_conllu(io.StringIO(text, newline=""), "sample.conllu")))


def conllu(*rows):
    """One sentence from comments and rows `id form head deprel [misc]`."""
    lines = []
    for row in rows:
        if not row.startswith("#"):
            number, form, head, deprel, misc = [*row.split(" "), "_", "_", "_"][:5]
            row = "\t".join([number, form, "_", "_", "_", "_", head, deprel, "_", misc])
        lines.append(row)
    return "\n".join(lines) + "\n\n"


def toy_treebank(size, seed):
    """Sentences such as "The cats don't see a dog near the barn.", where the preposition settles the attachment."""
    draw = random.Random(seed)

    def phrase(start, head, label):
        noun, plural = draw.choice(["cat", "dog", "farmer", "barn", "goat"]), draw.random() < 0.5
        determiner = "the" if plural else draw.choice(["the", "a"])
        tags = ("NNS", "Number=Plur") if plural else ("NN", "Number=Sing")
        return [
            [determiner, determiner, "DET", "DT", "_", start + 1, "det"],
            [noun + "s" * plural, noun, "NOUN", *tags, head, label],
        ]

    blocks = []
    for number in range(size):
        negated = draw.random() < 0.3
        verb, word = 3 + 2 * negated, draw.choice(["see", "chase", "feed"])
        rows = phrase(1, verb, "nsubj")
        if negated:
            rows += [["do", "do", "AUX", "VBP", "_", verb, "aux"], ["n't", "not", "PART", "RB", "_", verb, "advmod"]]
        rows += [[word, word, "VERB", "VB", "_", 0, "root"], *phrase(verb + 1, verb, "obj")]
        if preposition := draw.choice([None, "of", "near"]):
            head, label = (verb + 2, "nmod") if preposition == "of" else (verb, "obl")
            rows += [[preposition, preposition, "ADP", "IN", "_", verb + 5, "case"], *phrase(verb + 4, head, label)]
        rows.append([".", ".", "PUNCT", ".", "_", verb, "punct"])
        rows[0][0] = rows[0][0].capitalize()
        lines = [
            "\t".join(map(str, [place, *row, "_", "SpaceAfter=No" if place == len(rows) - 1 else "_"]))
            for place, row in enumerate(rows, 1)
        ]
        if negated:
            lines.insert(2, "3-4\tdon't" + "\t_" * 8)
        blocks.append("\n".join([f"# sent_id = {number}", *lines, "\n"]))
    return "".join(blocks)


def toy_brackets(size, seed):
    """The same sentences as `toy_treebank`, with a phrase for each noun, preposition and verb."""
    lines = []
    for sentence in from_conllu(toy_treebank(size, seed)):
        leaves = [f"({word.xpos} {word.form})" for word in sentence]
        verb = sentence.root.id
        noun, phrase = (f"(NP {' '.join(leaves[at : at + 2])})" for at in (verb, verb + 3))
        if len(sentence) > verb + 3:
            noun = f"{noun} (PP {leaves[verb + 2]} {phrase})"
            noun = f"(NP {noun})" if sentence.forms[verb + 2] == "of" else noun
        lines.append(f"( (S (NP-SBJ {' '.join(leaves[:2])}) (VP {' '.join(leaves[2:verb])} {noun}) {leaves[-1]}))\n")
    return "".join(lines)


@st.composite
def heads(draw, size):
    """Any single-root tree."""
    order = draw(st.permutations(range(1, size + 1)))
    chosen = {word: draw(st.sampled_from(order[:place])) if place else 0 for place, word in enumerate(order)}
    return [chosen[word] for word in range(1, size + 1)]


_CELLS = st.text("ab_#=|1-.<é\U0001f995\u200b ", min_size=1, max_size=4).filter(lambda cell: cell == cell.strip())


@st.composite
def sentences(draw):
    """Any sentence that CoNLL-U can hold."""
    size = draw(st.integers(1, 5))
    sentence = Sentence.from_forms(draw(st.lists(_CELLS, min_size=size, max_size=size)))
    for column in ("lemmas", "upos", "xpos", "feats", "deprels", "deps", "misc"):
        getattr(sentence, column)[draw(st.integers(0, size - 1))] = draw(_CELLS)
    sentence.heads = draw(heads(size) | st.just([None] * size))
    sentence.comments = ["#" + cell for cell in draw(st.lists(_CELLS, max_size=2))]
    firsts = sorted(draw(st.sets(st.sampled_from([1, 3]))))
    sentence.multiwords = [Token(first, first + 1, draw(_CELLS), draw(_CELLS)) for first in firsts if first < size]
    afters = sorted(draw(st.sets(st.integers(0, size), max_size=2)))
    sentence.empty_nodes = [EmptyNode(after, f"{after}.1\tx" + "\t_" * 8) for after in afters]
    return sentence
