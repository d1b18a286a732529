"""What is learned from which data, short of training a network."""

import json
import logging
from importlib import resources

import numpy as np
import pytest
import torch
from samples import conllu, from_conllu

import arcspan
from arcspan.cli.train import command as train_command
from arcspan.stages.dependencies import DependencySpec
from arcspan.training import corpus
from arcspan.training.fast import Material
from arcspan.training.recipe import BUILT_IN, load_recipe
from arcspan.training.transformer import untrained
from arcspan.training.treebanks import Treebank, all_sentences, held_out, merged, read_checked

SEARCH = DependencySpec("o1", {}, 0, 1)


def tagged(*tags):
    (sentence,) = from_conllu(conllu(*(f"{n} w {n - 1} dep" for n in range(1, len(tags) + 1))))
    sentence.upos, sentence.xpos, sentence.feats = map(list, zip(*(tag.split() for tag in tags)))
    return sentence


def test_a_partly_known_tag_stands_for_all_that_agree_with_it():
    whole = tagged("NOUN NN _", "NOUN NN _", "PROPN NN _", "VERB VB _")
    material = Material.of([whole, tagged("_ NN _", "NOUN _ _", "_ _ _", "_ XX _")], SEARCH)
    assert material.spec.tags == [("NOUN", "NN", "_"), ("PROPN", "NN", "_"), ("VERB", "VB", "_")]
    assert material.treebanks.choices[4:, corpus.TAG, 0].tolist() == [3, 4, -1, -1]
    assert material.agreeing == [[True, True, False], [True, False, False]]


def test_inventories_grow_at_their_ends():
    old = Material.of([tagged("VERB VB _", "NOUN NN _")], SEARCH).spec
    new = tagged("ADJ JJ _", "NOUN NN _")
    new.deprels[1] = "amod"
    spec = Material.of([new], SEARCH, [old]).spec
    assert spec.tags == [*old.tags, ("ADJ", "JJ", "_")] and spec.labeller.labels == ["dep", "amod"]


def test_a_corpus_in_both_formats_is_learned_once(toy, toy_ptb):
    treebanks = [read_checked(path, "utf-8") for path in (toy[0], toy_ptb[0], toy_ptb[1])]
    sentences = merged(all_sentences(treebanks))
    assert all(sentence.tree.leaves() == sentence.forms for sentence in sentences)
    assert sum(None not in sentence.heads for sentence in sentences) == 200 < len(sentences) <= 240


def test_without_dev_a_tenth_is_held_out_and_shares_no_sentence(toy, caplog):
    with caplog.at_level(logging.WARNING, "arcspan"):
        train, dev = map(all_sentences, held_out([read_checked(toy[0], "utf-8")]))
    assert len(train) + len(dev) == 200 and 12 <= len(dev) <= 28 and "no dev file" in caplog.text
    assert {sentence.text for sentence in train}.isdisjoint(sentence.text for sentence in dev)
    tiny = [Treebank("tiny", train[:3])]
    assert held_out(tiny) == (tiny, tiny) and "of the training data" in caplog.text


def test_treebanks_keep_their_share_beside_a_teachers_lessons(toy):
    material = Material.of(arcspan.read(toy[1]).sentences, SEARCH)
    material = material._replace(lessons=[material.treebanks] * 12)
    assert np.allclose(material.draws(load_recipe(settings={"treebank_share": 0.2})), [3] * 40 + [1] * 480)


def test_only_whole_trees_give_way_to_their_grafts(toy):
    sentences = arcspan.read(toy[1]).sentences
    for sentence in sentences[2:]:
        sentence.heads[0] = None
    draws = Material.of(sentences, SEARCH).with_grafts(sentences, 1).draws(load_recipe(settings={"grafted": 0.5}))
    assert np.allclose(draws[:40], [0.5] * 2 + [1] * 38) and np.isclose(draws.sum(), 40)


def test_a_new_tag_set_is_added_to_an_earlier_model_but_its_own_is_not():
    old = Material.of([tagged("VERB VB _", "NOUN NN _")], SEARCH).spec
    assert Material.of([tagged("_ VB _", "_ NN _")], SEARCH, [old]).spec.tags == old.tags
    assert Material.of([tagged("_ v _")], SEARCH, [old]).spec.tags == [*old.tags, ("_", "v", "_")]


def test_a_grammar_also_counts_what_was_held_out(toy_ptb, tmp_path):
    trees = toy_ptb[1].read_text().splitlines()
    trees[9] = "(S (INTJ (UH Phew)))"
    (tmp_path / "all.ptb").write_text("\n".join(trees))
    parser = arcspan.train(tmp_path / "all.ptb", None, tmp_path / "model", recipe="pcfg")
    assert str(parser([["Phew"]]).sentences[0].tree) == "(ROOT (S (INTJ (UH Phew))))"


def test_variants_lie_between_the_recipe_and_the_settings():
    recipe = load_recipe("accurate", {"epochs": 3}, ["continued"], {"width": 8})
    assert (recipe.epochs, recipe.width, recipe.first_order_share, recipe.seed) == (3, 8, 0, 1)


def test_raw_takes_every_file_up_to_the_next_option():
    context = train_command.make_context("train", ["t.conllu", "--raw", "a", "b", "c", "-o", "m", "u.conllu"])
    assert (context.params["raw"], context.params["treebanks"]) == (("a", "b", "c"), ("t.conllu", "u.conllu"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"teacher": "bundled"}, "both a teacher and raw text"),
        ({"recipe": "pcfg"}, "learns from brackets, but this has only dependencies"),
        ({"recipe": "paper", "teacher": "bundled", "raw": "raw.txt"}, "only the fast and accurate"),
        ({"device": "tpu"}, "cpu or cuda"),
        pytest.param(
            {"device": "cuda"}, "there is no GPU", marks=pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU")
        ),
    ],
)
def test_a_call_that_cannot_work_is_refused_at_once(toy, tmp_path, options, message):
    with pytest.raises(arcspan.ArcspanError, match=message):
        arcspan.train(*toy, tmp_path / "model", **options)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_copy_of_a_built_in_recipe_is_that_recipe(name, tmp_path):
    (tmp_path / "copy.toml").write_bytes(
        resources.files("arcspan.training.recipes").joinpath(f"{name}.toml").read_bytes()
    )
    for variants in ([], ["tiny"], ["distilled", "continued"]):
        assert load_recipe(tmp_path / "copy.toml", {}, variants) == load_recipe(name, {}, variants)


def test_a_saved_transformer_cannot_name_code_to_run():
    sizes = {
        "hidden_size": 4,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "intermediate_size": 4,
        "vocab_size": 9,
    }
    named = {"attn_implementation": "some/kernel", "_attn_implementation": "some/kernel"}
    config = untrained(json.dumps({"model_type": "bert"} | sizes | named).encode()).model.config
    assert config._attn_implementation in ("sdpa", "eager")
