"""Probabilities, k-best lists and constraints, through the parser."""

import math
from itertools import product

import msgspec
import numpy as np
import pytest
from oracles import is_projective, projective_trees, spanning_trees
from samples import conllu, from_conllu
from test_parser import ORDERS, assert_well_formed, word_salad

import arcspan
from arcspan.model_file import BUNDLED, ModelFile
from arcspan.neural.graph import OnnxGraph
from arcspan.stages import dependencies
from arcspan.stages.annotator import Annotator, AnnotatorSpec
from arcspan.stages.constituents import ConstituentSpec
from arcspan.stages.probabilities import softmax_shares
from arcspan.syntax.sentence import attributes
from arcspan.syntax.spans import spans_of
from arcspan.training.calibration import calibrate

every_decoder = pytest.mark.parametrize(("order", "projective"), list(product(ORDERS, [True, False])))
RUMOUR = ["A", "rumour", "spread", "that", "the", "mill", "closed"]


def probabilities(sentence, name="HeadProb"):
    return [float(attributes(misc)[name]) for misc in sentence.misc]


def log_probs(sentences):
    return [float(sentence.comment("log_prob")) for sentence in sentences]


def lists_of(document):
    lists = []
    for sentence in document:
        lists += [[]] * (sentence.comment("rank") == "1")
        lists[-1].append(sentence)
    return lists


def made_up_span_head():
    """The bundled model's parts, with spans scored by arbitrary functions of its states."""
    model = ModelFile.read(BUNDLED)
    spec = model.spec("annotator", AnnotatorSpec)
    spec.constituents = ConstituentSpec([("NP",), ("VP",), ("S", "VP")])
    graphs = {name: OnnxGraph(graph, name, None) for name, graph in model.graphs.items()}
    graphs["spans"] = lambda x: [x.reshape(-1, x.shape[2]), 3 * np.sin(9 * x[:, :, None, 0] + 7 * x[:, None, :, 1]) - 1]
    graphs["span_labels"] = lambda x, firsts, lasts: [x[firsts, :3] + x[lasts, 3:6]]
    return spec, model.arrays["vocabulary"].astype(np.int64), graphs


@pytest.fixture(scope="module")
def bracketer():
    bracketer = arcspan.load()
    bracketer._annotator = Annotator(*made_up_span_head())
    return bracketer


@every_decoder
def test_lists_start_with_the_plain_parse_and_are_distinct_in_order_and_free_of_the_batch(parser, order, projective):
    given, options = word_salad(40, 14), {"order": order, "projective": projective}
    weighed = parser(given, k_best=6, confidence=True, **options)
    assert len({sentence.id for sentence in weighed}) == len(weighed)
    for words, plain, listed in zip(given, parser(given, **options), lists_of(weighed), strict=True):
        assert (listed[0].heads, listed[0].deprels, listed[0].upos) == (plain.heads, plain.deprels, plain.upos)
        assert len({tuple(sentence.heads) for sentence in listed}) == len(listed) == {1: 1, 2: 2}.get(len(words), 6)
        assert log_probs(listed) == sorted(log_probs(listed), reverse=True)
        assert np.exp(log_probs(listed)).sum() < 1.001
        for sentence in listed:
            assert_well_formed(sentence)
            assert is_projective(sentence.heads) or not projective
        (alone,) = parser([words], confidence=True, **options)
        assert (alone.misc, alone.comment("confidence")) == (listed[0].misc, listed[0].comment("confidence"))


@pytest.mark.parametrize(("order", "projective"), [*product(ORDERS, [True]), ("o1", False)])
def test_without_pruning_head_probabilities_are_sums_over_all_trees(parser, order, projective):
    listed = parser(
        [["saw", "her", "old", "duck"]], order=order, projective=projective, prune=0, k_best=99, confidence=True
    )
    assert sorted(tuple(one.heads) for one in listed) == sorted((projective_trees if projective else spanning_trees)(4))
    weights, heads = np.exp(log_probs(listed)), np.array([one.heads for one in listed])
    assert weights.sum() == pytest.approx(1, abs=1e-3)
    for sentence in listed:
        assert probabilities(sentence) == pytest.approx(weights @ (heads == sentence.heads), abs=1e-3)


def test_a_word_with_one_surviving_head_is_not_certain(parser):
    (sentence,) = parser(word_salad(1, 30), order="o3g", prune=1, confidence=True, projective=True)
    assert min(probabilities(sentence)) < 0.7


def test_confidence_adds_to_misc_and_a_new_parse_takes_it_all_away(parser):
    (plain,) = parser("We sang, loudly.")
    first, second = parser(plain, confidence=True, k_best=2)
    assert list(attributes(first.misc[1])) == ["SpaceAfter", "HeadProb", "LabelProb", "TagProb"]
    assert float(first.comment("confidence")) == pytest.approx(math.exp(log_probs([first])[0]), abs=1e-3)
    assert (first.id, second.id, second.starts_paragraph) == ("1", "1.rank2", False)
    assert parser(first).sentences == [plain]


@every_decoder
@pytest.mark.parametrize("kept", [{4: 7, 7: 3}, {3: 0, 7: 2}])
def test_checked_words_bind_every_tree_and_are_certain(parser, order, projective, kept):
    sentence = arcspan.Sentence.from_forms(RUMOUR)
    for word, head in kept.items():
        sentence.heads[word - 1], sentence.misc[word - 1] = head, "Checked=Yes"
    sentence.upos[6], sentence.deprels[6] = "NOUN", "odd"
    listed = parser([RUMOUR, sentence], order=order, projective=projective, k_best=5, confidence=True).sentences[5:]
    assert len({tuple(one.heads) for one in listed}) == 5
    for one in listed:
        assert_well_formed(one)
        assert {word: one.heads[word - 1] for word in kept} == kept
        assert (one.upos[6], one.deprels[6]) == ("NOUN", "odd")
        assert one.misc[6] == "Checked=Yes|HeadProb=1.000|LabelProb=1.000|TagProb=1.000"


@pytest.mark.parametrize("projective", [True, False])
def test_a_tight_edge_budget_still_gives_lists(parser, monkeypatch, projective):
    monkeypatch.setattr(dependencies, "MAX_EDGES", 300)
    given, options = word_salad(12, 20), {"prune": 0, "order": "o3g", "projective": projective}
    lists = lists_of(parser(given, k_best=3, confidence=True, **options))
    assert [listed[0].heads for listed in lists] == [sentence.heads for sentence in parser(given, **options)]


@pytest.mark.parametrize("options", [{}, {"k_best": 3, "confidence": True}, {"projective": False, "k_best": 3}])
@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (("1 a 2", "2 b 1", "3 c"), "cycle: 1 → 2 → 1, at words 1 'a', 2 'b'"),
        (("1 a 0", "2 b", "3 c _ root"), "one root, but words 1 'a', 3 'c'"),
        (("1 a _ obj", "2 b 1"), "needs one root.* word 1 'a'"),
    ],
)
def test_impossible_constraints_name_the_sentence_and_the_words(parser, options, rows, cause):
    (sentence,) = from_conllu(conllu("# sent_id = s9", *rows))
    with pytest.raises(arcspan.InputError, match=f"sentence s9: .*{cause}"):
        parser([["x"] * len(rows), sentence], keep="head,deprel", **options)


def test_least_sure_picks_the_least_probable_trees(parser):
    given = word_salad(30, 9)
    ranked = sorted(parser(given, confidence=True), key=lambda sentence: float(sentence.comment("confidence")))
    assert parser(given, least_sure=4).sentences == ranked[:4]
    assert [len(document) for document in parser.pipe([given, given[:1]], least_sure=2)] == [2, 1]


@pytest.mark.parametrize("option", [{"k_best": 0}, {"k_best": 2.5}, {"k_best": 10**6}, {"least_sure": -1}])
def test_bad_counts_are_refused(parser, option):
    with pytest.raises(arcspan.OptionError):
        parser("Text.", **option)


def test_phrase_lists_are_distinct_and_their_probabilities_add_up(bracketer):
    options = {"constituents": True, "dependencies": False}
    listed = bracketer([["Dogs", "chase", "cats"]], k_best=99, confidence=True, **options).sentences
    assert listed[0].tree == bracketer([["Dogs", "chase", "cats"]], **options).sentences[0].tree
    assert len({str(one.tree) for one in listed}) == len(listed) == 48
    assert np.exp(log_probs(listed)).sum() == pytest.approx(1, abs=1e-3)
    for one in listed:
        shown = (one.comment("phrase_probs") or "").split()
        spans = [span for span in spans_of(one.tree) for _ in span.labels]
        for text, span in zip(shown, spans, strict=True):
            holding = [other for other in listed if span in spans_of(other.tree)]
            assert f"[{span.start + 1}-{span.end}]=" in text
            assert float(text.partition("=")[2]) <= np.exp(log_probs(holding)).sum() + 1e-3  # The label's is left.


@pytest.mark.parametrize("options", [{}, {"k_best": 8, "confidence": True}])
def test_known_brackets_are_in_every_tree(bracketer, options):
    known = [(1, 5), (1, 3, "S"), (5, 7, "ODD"), (5, 7, "NP")]
    for sentence in bracketer([["Go"], RUMOUR], brackets={1: known}, **options).sentences[1:]:
        labels = {(start, end): labels for start, end, labels in spans_of(sentence.tree)}
        assert (labels[1, 3], labels[5, 7]) == (("S", "VP"), ("ODD", "NP"))
        assert (1, 5) in labels
    only = bracketer([["Go"]], brackets=[[(0, 1)]], dependencies=False, k_best=3)
    assert log_probs(only) == [0]


@pytest.mark.parametrize(
    ("brackets", "message"),
    [
        ([[(0, 2), (1, 3)]], "sentence 1: .*'A rumour' and .*'rumour spread' cross"),
        ([[(3, 9)]], "sentence 1: .*end ≤ 7"),
        ([(0, 2)], "a list for each sentence"),
        ([(0, 2, "NP")], "a list for each sentence"),
        ({4: [(0, 2)]}, "sentence 4"),
    ],
)
def test_impossible_brackets_are_refused(bracketer, brackets, message):
    with pytest.raises(arcspan.ArcspanError, match=message):
        bracketer([RUMOUR], brackets=brackets)


def test_calibration_follows_how_often_dev_agrees(bracketer):
    agreeing = bracketer(word_salad(40, 10), constituents=True).sentences
    other = bracketer([sentence.forms[::-1] for sentence in agreeing], constituents=True).sentences
    for sentence, words in zip(other, agreeing):
        sentence.forms = words.forms

    def temperatures(dev):
        spec, vocabulary, graphs = made_up_span_head()
        calibrate(spec, vocabulary, graphs, dev)
        spec = msgspec.json.decode(msgspec.json.encode(spec), type=AnnotatorSpec)
        of_phrases = spec.constituents.span_temperature, spec.constituents.label_temperature
        of_words = spec.tag_temperature, spec.labeller.temperature, spec.dependencies.temperature
        return np.array([*of_phrases, *of_words, *spec.dependencies.tree_temperatures.values()])

    assert (temperatures(agreeing) < temperatures(other)).tolist() == [True] * 13
    assert temperatures([])[0] == 1


def test_the_command(command):
    text = "It rained. The fence the goat the vet treated kicked fell."
    done = command("parse", "--text", text, "--least-sure", 1, "--k-best", 3, "--crossing")
    listed = from_conllu(done.stdout)
    assert [(one.id, one.comment("rank")) for one in listed] == [("2", "1"), ("2.rank2", "2"), ("2.rank3", "3")]
    assert all(0 <= probability <= 1 for one in listed for probability in probabilities(one))


def test_only_overruled_words_have_their_state_weakened(bracketer):
    spec, vocabulary, graphs = made_up_span_head()
    weakening, dev = arcspan.load(), bracketer(word_salad(30, 10))
    weakening._annotator = Annotator(spec, vocabulary, graphs)

    def parses(weight):
        spec.overruled_weight = weight
        return weakening(dev, keep="upos", confidence=True)

    assert parses(0.3) == parses(1.0)
    for sentence in dev:
        sentence.upos[0] = "SYM"
    assert parses(0.3) != parses(1.0)
    calibrate(spec, vocabulary, graphs, parses(0.3).sentences)
    assert spec.overruled_weight < 1


@pytest.mark.parametrize("spread", [0.5, 4, 40])
def test_the_quick_softmax_is_right_to_four_decimals(spread):
    scores, kinds = np.random.default_rng(0).normal(0, spread, (200, 300)).astype(np.float32), np.arange(300) % 7
    weights, best = np.exp(scores.astype(np.float64) / 1.5), scores.argmax(axis=1)
    expected = (weights * (kinds == kinds[best, None])).sum(axis=1) / weights.sum(axis=1)
    np.testing.assert_allclose(softmax_shares(scores, best, kinds, 1.5), expected, atol=1e-4)
