import math
import struct

import numpy as np
import pytest
import torch
from oracles import projective_trees
from samples import conllu, from_conllu

import arcspan
from arcspan.chart.parts import PART_ROLES
from arcspan.chart.projective import GRANDPARENT, HEAD, SIBLING
from arcspan.stages import word_windows
from arcspan.stages.batch import Batch
from arcspan.training import paper
from arcspan.training.checkpoint import Checkpoint
from arcspan.training.paper_network import PaperNetwork
from arcspan.training.recipe import load_recipe
from arcspan.training.vectors import read_vectors

ORDERS = ("o1", "o2sib", "o2g", "o3g")


@pytest.fixture(scope="module")
def trained(toy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    (folder / "glove.txt").write_text("cat" + " 0.25" * 50 + "\n")
    settings = {
        "epochs": 4,
        "embeddings": folder / "glove.txt",
        "tagger.epochs": 6,
        "tagger.width": 32,
        "tagger.learning_rate": 0.01,
    }
    return arcspan.train(*toy, folder / "paper.arcspan", recipe="paper", settings=settings)


@pytest.mark.parametrize("order", ORDERS)
def test_one_model_parses_raw_text_in_each_order(trained, toy, order):
    text = " ".join(sentence.text for sentence in arcspan.read(toy[1]))
    assert arcspan.evaluate(toy[1], trained(text, order=order))["LAS"] > 97
    assert arcspan.evaluate(toy[1], trained(text, order=order, prune=0, lower_orders=False))["UAS"] > 60


def test_steps_are_bounded_when_the_first_order_prunes_nothing(tmp_path, monkeypatch):
    sentences = from_conllu(conllu(*(f"{word} la {word - 1} dep" for word in range(1, 13)))).sentences
    recipe = load_recipe("paper", {"epochs": 1, "prune": 0, "orders": "o1,o2sib,o3g"})
    monkeypatch.setattr(paper, "_MOST_PARTS_A_WORD", 100)
    whole = paper.train_orders(sentences, sentences, recipe, Checkpoint(tmp_path / "whole", ""))
    monkeypatch.setattr(paper, "_PARTS_AT_ONCE", 50)
    in_pieces = paper.train_orders(sentences, sentences, recipe, Checkpoint(tmp_path / "pieces", ""))
    assert 50 < whole.about["o3g"]["instances"] < 2000
    torch.testing.assert_close(in_pieces.modules["arc"].state_dict(), whole.modules["arc"].state_dict())


def test_conll_x_with_kept_tags(trained):
    rows = ["1\tThe\t_\tDT\tDT", "2\tyak\t_\tNN\tNN", "3\tsaw\t_\tVB\tVB", "4\ta\t_\tDT\tDT", "5\tgnu\t_\tNN\tNEW"]
    (parsed,) = trained(from_conllu("".join(row + "\t_\t0\tROOT\t0\tROOT\n" for row in rows)), keep="xpos")
    assert (parsed.xpos, parsed.heads[:3]) == (["DT", "NN", "VB", "DT", "NEW"], [2, 3, 0])


def test_windows_hold_words_tags_numbers_and_unknown_words_by_tag():
    (sentence,) = from_conllu(conllu("1 a", "2 a", "3 a", "4 A", "5 rare", "6 other", "7 3.5", "8 1,000"))
    sentence.xpos = ["D", "D", "D", "D", "N", "N", "C", "N"]
    reader = word_windows.WindowReader(paper.window_spec([sentence], load_recipe("paper")))
    windows = reader(Batch([sentence]))
    root, a, _, _, capital, rare, other, decimal, thousand = windows[:9, 6]
    assert list(reader.word_rows) == ["a"]
    assert rare == other and decimal == thousand and len({root, a, capital, rare, decimal}) == 5
    assert windows[1, ::2].tolist() == [word_windows.BEFORE] * 2 + [root, a, a, a, capital]
    assert windows[8, ::2].tolist() == [rare, other, decimal, thousand] + [word_windows.AFTER] * 3


@pytest.mark.parametrize(
    ("kind", "slots", "parts"),
    [
        ("arc", 29, [(0, 14), (9, 3)]),
        ("sibling", 44, [(2, 5, 15), (4, 4, 1), (4, 4, 6)]),
        ("grandparent", 44, [(0, 0, 3), (15, 2, 1)]),
        ("grand_sibling", 59, [(0, 0, 0, 3), (1, 14, 9, 2)]),
    ],
)
def test_the_precomputed_network_equals_the_literal_one(kind, slots, parts):
    torch.manual_seed(0)
    network = PaperNetwork(load_recipe("paper"), kind, row_count=40)
    vectors, scorer = network[f"{kind}_roles"], network[kind]
    windows = torch.randint(40, (16, 14), dtype=torch.int32)
    roles = PART_ROLES[kind]
    first = torch.cat([*vectors.first.weight.split(200), *(weights.T for weights in scorer.first)], dim=1)
    assert (first.shape, scorer.second.out_features) == ((200, slots * 50), 40)
    for part, score in zip(parts, network(windows, torch.tensor(parts, dtype=torch.int32).T)):
        head, inputs, distances = part[roles.index(HEAD)], [], []
        for role, node in zip(roles, part):
            window = windows[node].tolist()
            if node == head and role != HEAD:
                no_sibling = word_windows.NO_RIGHT_SIBLING if part[-1] > head else word_windows.NO_LEFT_SIBLING
                row = no_sibling if role == SIBLING else word_windows.NO_GRANDPARENT
                window = [row, row + 1] * 7
            inputs.append(vectors.embeddings[window].flatten())
            if role != HEAD:
                distances.append(
                    scorer.distances[10 + np.clip(node - head if role == GRANDPARENT else head - node, -10, 10)]
                )
        hidden = (first @ torch.cat(inputs + distances) + vectors.first.bias.view(-1, 200).sum(0)).tanh()
        absent, present = scorer.output(scorer.second(hidden).tanh()).softmax(0).tolist()
        assert score.item() == pytest.approx(math.log(present / absent), abs=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_the_literal_score_of_section_4_1_decodes_the_same_tree_as_the_logits(seed):
    logits = np.random.default_rng(seed).normal(-2, 3, (6, 6))
    present = 1 / (1 + np.exp(-logits))
    literal = np.zeros((6, 6))
    for head, word in np.ndindex(6, 6):
        absent = [math.log(1 - present[other, word]) for other in range(6) if other not in (head, word)]
        literal[head, word] = math.log(present[head, word]) + sum(absent)

    def probability(heads):
        links = ((h, m) for m in range(1, 6) for h in range(6) if h != m)
        return math.prod(present[h, m] if heads[m - 1] == h else 1 - present[h, m] for h, m in links)

    assert (
        arcspan.decode(logits).best()
        == arcspan.decode(literal).best()
        == list(max(projective_trees(5), key=probability))
    )


TEXT = "the 0.5 -1\n. . . 9 9\nCat 2 3e-1\n"
BINARY = b"2 2\nthe " + struct.pack("<2f", 0.5, -1) + b"\nCat " + struct.pack("<2f", 2, 0.3)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("glove.txt", TEXT.encode()),
        ("word2vec.vec", ("\ufeff3 2\n" + TEXT).replace("\n", " \r\n").encode()),
        ("tabs.txt", ("\n" + TEXT.replace(" ", "\t")).encode()),
        ("word2vec.bin", BINARY),
    ],
)
def test_vector_files(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    vectors = read_vectors(tmp_path / name, ["The", "Cat", "cat", "."], 2)
    assert {word: vector.tolist() for word, vector in vectors.items()} == {
        "The": [0.5, -1],
        "Cat": pytest.approx([2, 0.3]),
    }
    with pytest.raises(
        arcspan.InputError, match=f"{name}, line .: the vectors have 2 dimensions but embedding_width is 50"
    ):
        read_vectors(tmp_path / name, ["the"], 50)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.txt", b"a 1 2\nthe 1\n", "line 2: 'the' is not followed by 2"),
        ("a.txt", b"the 1 nan\n", "line 1: 'the' is not followed by 2"),
        ("a.txt", b"other 1 2\n", "none of the treebank's"),
        ("a.vec", BINARY, "must end in .bin"),
        ("a.bin", BINARY[:-1], "vector 2 of 2 is cut short"),
    ],
)
def test_bad_vector_files(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(arcspan.InputError, match=message):
        read_vectors(tmp_path / name, ["the"], 2)
