"""The charts are proved against every tree of a short sentence, each scored from the treebank's trees alone."""

import math
import random
from collections import Counter, defaultdict
from functools import cache
from itertools import combinations, product
from pathlib import Path

import msgspec
import numpy as np
import pytest
from bracket_samples import from_ptb

import arcspan
from arcspan import Tree
from arcspan.chart import span_forest
from arcspan.grammar import treebank_parser
from arcspan.grammar.estimate import estimated_grammar
from arcspan.grammar.spellings import respelled
from arcspan.stages.analyses import add_comments
from arcspan.stages.search import Bracket, Search
from arcspan.stages.treebank_grammar import GrammarAnnotator
from arcspan.syntax.sentence import Sentence
from arcspan.syntax.spans import spans_of
from arcspan.training.grammars import train_grammar
from arcspan.training.recipe import load_recipe

MEALS = Path(__file__).parents[2] / "examples/meals.ptb"
KETCHUP, FORK = "Carol eats chips with ketchup .", "Carol eats chips with a fork ."
EVERY_TREE = Search(prune=0, k_best=10**6, confidence=True)
PLAIN = {"parent_annotation": False, "markovisation": False}


def trained(sentences, recipe, **settings):
    return train_grammar(sentences, load_recipe(recipe, settings))


def parsed(annotator, text, search=None, brackets=(), tags=None):
    sentence = Sentence.from_forms(text.split())
    sentence.xpos = tags.split() if tags else sentence.xpos
    return sentence, annotator([sentence], search or Search(), {0: brackets})


def phrases(tree):
    return {(start, end, label) for start, end, labels in spans_of(tree) for label in labels}


@pytest.fixture(scope="module", params=["pcfg", "lexicalised"])
def meals(request):
    return GrammarAnnotator(*trained(arcspan.read(MEALS).sentences, request.param))


# A small language. Its one unary rule between phrases is S -> NP. A phrase's head is its first x, or its first child.


@cache
def subtrees(words):
    """Every way to cover the words with a tag, an NP or an S."""
    found = [Tree(tag, words) for tag in "xy"] if len(words) == 1 else []
    rows = [[leaf] for leaf in found]
    for count in range(1, len(words)):
        for cuts in combinations(range(1, len(words)), count):
            rows += product(*(subtrees(words[a:b]) for a, b in zip((0, *cuts), (*cuts, len(words)))))
    noun_phrases = [Tree("NP", row) for row in rows]
    return found + noun_phrases + [Tree("S", row) for row in rows + [[phrase] for phrase in noun_phrases]]


@cache
def all_trees(text):
    return [Tree("ROOT", [top]) for top in subtrees(tuple(text.split())) if top.label in ("S", "NP")]


@cache
def treebank():
    chance = random.Random(1)
    texts = [" ".join(chance.choices("abc", k=chance.randint(1, 3))) for _ in range(300)]
    sentences = [Sentence.from_forms(text.split()) for text in texts]
    for sentence in sentences:
        shape = chance.choice(all_trees(" ".join(["{}"] * len(sentence))))
        sentence.tree = Tree.from_text(str(shape).format(*sentence.forms))
    return sentences


class Estimates:
    """Witten-Bell estimates. A draw is an outcome, its contexts from the broadest on, and a last resort."""

    def __init__(self, draws_of, weight):
        self.draws_of, self.weight, self.counts = draws_of, weight, defaultdict(Counter)
        for sentence in treebank():
            for outcome, contexts, _ in draws_of(sentence.tree):
                for context in contexts:
                    self.counts[context][outcome] += 1

    def log_prob(self, tree):
        total = 0.0
        for outcome, contexts, probability in self.draws_of(tree):
            for counts in filter(None, map(self.counts.get, contexts)):
                borrowed = 0 if probability is None else self.weight * len(counts)
                probability = (counts[outcome] + borrowed * (probability or 0)) / (counts.total() + borrowed)
            total += math.log(probability) if probability else -math.inf
        return total


def with_parents(tree, parent="ROOT"):
    if isinstance(tree.children[0], Tree):
        yield tree, parent
        for child in tree.children:
            yield from with_parents(child, tree.label)


def head_child(node):
    return next((place for place, child in enumerate(node.children) if child.label == "x"), 0)


def head_of(node):
    return (node.label, node.children[0]) if node.label in "xy" else head_of(node.children[head_child(node)])


def narrowing(name, *levels):
    return [(name, *levels[:depth]) for depth in range(1, len(levels) + 1)]


def lexicalised_draws(tree, emission):
    def modifier(side, label, parent, head, tag, word, previous, child):
        contexts = narrowing("child", (side, label, previous), head, tag, parent, word)
        yield child and child.label, contexts, 1 / 6
        if child:
            child_tag, child_word = head_of(child)
            if child.label != child_tag:
                yield child_tag, narrowing("tag", child.label, (side, label), (head, tag, previous), word), 1 / 6
            contexts = narrowing("word", (child_tag, child.label, label), (side, head, tag), word)
            yield child_word, contexts, emission(child_word, child_tag)

    yield from modifier("top", "ROOT", "ROOT", None, None, None, None, tree)
    for node, parent in with_parents(tree):
        place, (tag, word) = head_child(node), head_of(node)
        head = node.children[place].label
        yield head, narrowing("head", node.label, tag, parent, word), 1 / 6
        for side, sisters in ("right", node.children[place + 1 :]), ("left", node.children[:place][::-1]):
            for previous, child in zip([None, *sisters], [*sisters, None]):
                yield from modifier(side, node.label, parent, head, tag, word, previous and previous.label, child)


def markov_draws(tree):
    for node, parent in with_parents(tree):
        read = ["start", *(child.label for child in node.children)]
        for place in range(1, len(read)):
            label, latest = node.label, read[place - 1]
            contexts = [(label, latest), (label, parent, latest)]
            if place > 1:
                contexts = [(label,), *contexts, (label, parent, read[place - 2], latest)]
            yield (read[place], place == len(read) - 1), contexts, None


def oracle(kind, folder):
    """An annotator, and the log probability of any tree under its model."""
    (folder / "heads.txt").write_text("* left x\n")
    recipe, settings = {
        "plain": ("pcfg", PLAIN),
        "pcfg": ("pcfg", {}),
        "lexicalised": ("lexicalised", {"head_rules": folder / "heads.txt"}),
    }[kind]
    annotator = GrammarAnnotator(*trained(treebank(), recipe, **settings))

    @cache
    def lexicon(word, tag):
        return annotator._lexicon([word], ["_"])[0][0, "xy".index(tag)]

    def leaves(tree):
        return [
            (c.children[0], c.label, n.label, p) for n, p in with_parents(tree) for c in n.children if c.label in "xy"
        ]

    seen = defaultdict(Counter)
    for word, *context in (leaf for sentence in treebank() for leaf in leaves(sentence.tree)):
        seen[*context[:2]][word] += 1
        seen[*context][word] += 1

    def of_words(tree):
        total = 0.0
        for word, tag, parent, grandparent in leaves(tree):
            probability = lexicon(word, tag)
            for counts, weight in (seen[tag, parent], 2), (seen[tag, parent, grandparent], 10):
                if counts and kind != "plain":
                    borrowed = weight * len(counts)
                    probability = (counts[word] + borrowed * probability) / (counts.total() + borrowed)
            total += math.log(probability)
        return total

    if kind == "lexicalised":
        return annotator, Estimates(lambda tree: lexicalised_draws(tree, lexicon), 5.0).log_prob
    if kind == "pcfg":
        estimates = Estimates(markov_draws, 0.2)
        return annotator, lambda tree: estimates.log_prob(tree) + of_words(tree)
    rules = {rule[:2]: rule.log_prob for rule in estimated_grammar(s.tree for s in treebank()).rules}

    def of_rules(tree):
        return sum(rules.get((n.label, tuple(c.label for c in n.children)), -math.inf) for n, _ in with_parents(tree))

    return annotator, lambda tree: of_rules(tree) + of_words(tree)


@pytest.fixture(scope="module", params=["plain", "pcfg", "lexicalised"])
def model(request, tmp_path_factory):
    return oracle(request.param, tmp_path_factory.mktemp("rules"))


@pytest.mark.parametrize(
    ("text", "tags", "brackets"),
    [
        ("a", None, []),
        ("b new", None, []),
        ("c a b", "x y y", []),
        ("a a c", "y x x", [Bracket(1, 3)]),
        ("b c a", "_ x y", [Bracket(0, 2, "NP"), Bracket(0, 2, "S"), Bracket(2, 3, "S")]),
        ("c b a", "y y x", [Bracket(0, 3, "NP"), Bracket(1, 2)]),
    ],
)
def test_the_chart_holds_every_tree_once_with_its_probability(model, text, tags, brackets):
    annotator, log_prob = model

    def fits(tree):
        spans = {(start, end, label) for start, end, name in phrases(tree) for label in (name, None)}
        found = [node.label for node in tree.subtrees() if node.label in "xy"]
        return all(given in ("_", tag) for given, tag in zip((tags or "").split(), found)) and spans >= set(brackets)

    expected = {tree: score for tree in filter(fits, all_trees(text)) if (score := log_prob(tree)) > -math.inf}
    sentence, outcome = parsed(annotator, text, EVERY_TREE, brackets, tags)
    ranked = outcome.ranked[0]
    assert len(ranked) == len(expected) > 1 and ranked[0][1] is sentence
    assert {each.tree: each.tree.log_prob for _, each in ranked} == pytest.approx(expected, abs=1e-4)
    log_z, scores = np.logaddexp.reduce(list(expected.values())), sorted(expected.values(), reverse=True)
    assert [share for share, _ in ranked] == pytest.approx([score - log_z for score in scores], abs=1e-4)

    marginals = Counter()
    for tree, score in expected.items():
        marginals.update(dict.fromkeys(phrases(tree), math.exp(score - log_z)))
    spans = [(start, end, label) for start, end, labels in spans_of(sentence.tree) for label in labels]
    found = [math.exp(node.log_prob) for node, _ in with_parents(sentence.tree.children[0])]
    assert found == pytest.approx([marginals[span] for span in spans], abs=1e-4)
    best, _ = parsed(annotator, text, Search(prune=0), brackets, tags)
    assert best.tree.log_prob == pytest.approx(scores[0], abs=1e-4)


@pytest.mark.parametrize(
    ("recipe", "settings", "differ"),
    [("pcfg", PLAIN, False), ("pcfg", {}, False), ("lexicalised", {"head_rules": "content"}, True)],
)
def test_only_content_heads_tell_ketchup_from_a_fork(recipe, settings, differ):
    annotator = GrammarAnnotator(*trained(arcspan.read(MEALS).sentences, recipe, **settings))
    ketchup, fork = (parsed(annotator, text)[0] for text in (KETCHUP, FORK))
    on_noun = [(2, len(each) - 1, "NP") in phrases(each.tree) for each in (ketchup, fork)]
    assert on_noun == [True, False] if differ else on_noun[0] == on_noun[1]
    assert fork.xpos == ["NNP", "VBZ", "NNS", "IN", "DT", "NN", "."]


def test_unknown_words_are_tagged_by_their_look(meals):
    sentence, outcome = parsed(meals, "Dora eats pears .")
    assert (sentence.xpos, outcome.joined) == (["NNP", "VBZ", "NNS", "."], 0)


def test_tags_and_labels_that_the_model_lacks_are_used_as_they_are(meals):
    sentence, _ = parsed(meals, KETCHUP, brackets=[Bracket(2, 5, "DISH")], tags="NAME _ _ _ _ _")
    assert "(NAME Carol)" in str(sentence.tree) and (2, 5, "DISH") in phrases(sentence.tree)


def test_brackets_that_the_grammar_cannot_give_are_kept_among_fragments(meals):
    sentence, outcome = parsed(meals, KETCHUP, brackets=[Bracket(3, 6, "NP"), Bracket(0, 2, "PP")])
    assert outcome.joined == 1 and phrases(sentence.tree) >= {(3, 6, "NP"), (0, 2, "PP")}


@pytest.mark.parametrize("text", [".", "with", "eats " * 30, "Bob eats rice with beans . " * 70])
def test_every_sentence_gets_a_tree(meals, text):
    sentence, outcome = parsed(meals, text, Search(k_best=2), tags=". " * 30 if text[:4] == "eats" else None)
    assert sentence.tree.leaves() == text.split() and "_" not in sentence.xpos
    assert outcome.joined == (sentence.tree.log_prob == -math.inf)
    assert outcome.joined or len(text.split()) <= 400


def test_an_endless_sentence_is_parsed_in_short_pieces(meals, monkeypatch):
    lengths, original = [], treebank_parser.bracket_limits
    monkeypatch.setattr(treebank_parser, "bracket_limits", lambda *given: lengths.append(given[0]) or original(*given))
    sentence, outcome = parsed(meals, "Bob eats " + "rice , " * 200, Search(k_best=2, confidence=True))
    assert sum(lengths) == len(sentence.tree.leaves()) == 402 and max(lengths) <= 80
    [joined] = add_comments(outcome.ranked[0], 0, Search(k_best=2, confidence=True, constituents=True))
    assert joined.comments == ["# rank = 1", "# log_prob = -inf", "# confidence = 0"]


def test_long_improbable_sentences_do_not_underflow(meals):
    sentence, outcome = parsed(meals, "Bob eats " + "salt " * 200 + ".", tags="NNP VBZ " + "NNP " * 200 + ".")
    assert outcome.joined == 0 and sentence.tree.log_prob < -800


def test_a_forest_past_the_budget_is_pruned_harder(meals, monkeypatch):
    text = "Carol eats chips" + " with ketchup" * 8 + " ."
    tried, original = [], treebank_parser.markov_forest
    monkeypatch.setattr(span_forest, "MAX_EDGES", 3000)
    monkeypatch.setattr(treebank_parser, "markov_forest", lambda *given: tried.append(given[4]) or original(*given))
    sentence, _ = parsed(meals, text, Search(prune=0))
    assert tried[0] == 0 < tried[-1] and sentence.tree.leaves() == text.split()


def test_a_damaged_model_is_refused_or_parses():
    spec, arrays = trained(arcspan.read(MEALS).sentences, "lexicalised")
    for damaged in [msgspec.structs.replace(spec, **{name: []}) for name in ("labels", "tags", "words")]:
        with pytest.raises(ValueError):
            GrammarAnnotator(damaged, arrays)
    for name, array in arrays.items():
        for replacement in ({}, {name: array[:0]}, {name: array.ravel()}, {name: array * 1.0}):
            with pytest.raises(ValueError):
                GrammarAnnotator(spec, {key: value for key, value in arrays.items() if key != name} | replacement)
    chance, refused = random.Random(0), 0
    for _ in range(60):
        name = chance.choice(sorted(arrays))
        array = arrays[name].copy()
        array.flat[chance.randrange(array.size)] = chance.choice([-2, 0, 1, 2, 4, 7, 2**31 - 1])
        try:
            annotator = GrammarAnnotator(spec, arrays | {name: array})
        except ValueError:
            refused += 1
        else:
            assert parsed(annotator, FORK)[0].tree.leaves() == FORK.split()
    assert 8 < refused < 52


@pytest.mark.parametrize("recipe", ["pcfg", "lexicalised"])
@pytest.mark.parametrize("written", [("``", "''", "'s"), ("“", "”", "’s"), ('"', '"', "'s")])
def test_quotes_are_read_as_the_treebank_writes_them(recipe, written):
    def tree(opening, closing, possessive):
        dish = f"(NP (`` {opening}) (NP (NNP Bob) (POS {possessive})) (NNS chips) ('' {closing}))"
        return f"(ROOT (S (NP (NNP Carol)) (VP (VBZ eats) {dish}) (. .)))"

    annotator = GrammarAnnotator(*trained(from_ptb(MEALS.read_text() + tree(*written)).sentences, recipe))
    scores = set()
    for typed in ("``", "''", "'s"), ("“", "”", "’s"), ('"', '"', "'s"):
        sentence, _ = parsed(annotator, "Carol eats {0} Bob {2} chips {1} .".format(*typed))
        assert str(sentence.tree) == tree(*typed)
        scores.add(sentence.tree.log_prob)
    assert len(scores) == 1


def test_a_straight_quote_faces_the_word_that_it_touches():
    sentence = Sentence.from_forms(["Go", ",", '"', "said", "'", "Bob", "'", "to", '"', "us"])
    for place in 0, 1, 4, 5, 8:
        sentence.misc[place] = "SpaceAfter=No"
    assert " ".join(respelled(sentence, {"``", "''", "`", "'"})) == "Go , '' said ` Bob ' to `` us"
