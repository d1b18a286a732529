import logging
import resource
import shutil
import zipfile
from dataclasses import replace
from string import ascii_lowercase

import pytest
import torch
import transformers
from samples import conllu, from_conllu

import arcspan
from arcspan.model_file import ModelFile
from arcspan.neural.features import Vocabulary
from arcspan.stages.dependencies import DependencySpec
from arcspan.training import inventory
from arcspan.training.checkpoint import Checkpoint
from arcspan.training.earlier import Earlier
from arcspan.training.export import stored_weights
from arcspan.training.fast import Material, search_of, train_fast
from arcspan.training.network import Network
from arcspan.training.raw_text import as_typed, paragraphs_of
from arcspan.training.recipe import load_recipe
from arcspan.training.trained import Trained

SMALL = {
    "epochs": 6,
    "agreement": 0.2,
    "grafted": 0.1,
    "dropout": 0.1,
    "width": 32,
    "embedding_width": 16,
    "blocks": 2,
    "attention_heads": 1,
    "learning_rate": 0.01,
}


@pytest.fixture(scope="module")
def both(toy, toy_ptb):
    return list(zip(toy, toy_ptb))


@pytest.fixture(scope="module")
def trained(both, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "toy.arcspan"
    return arcspan.train(*both, path, settings=SMALL), path


def test_it_learns_a_small_language_from_raw_text_in_every_order(trained, toy):
    parser, _ = trained
    text = " ".join(sentence.text for sentence in arcspan.read(toy[1]))
    for order in ("o1", "o2sib", "o2g", "o3g"):
        scores = arcspan.evaluate(toy[1], parser(text, order=order))
        assert min(scores[name] for name in ("Words", "Sentences", "AllTags", "Lemmas", "LAS")) > 97, scores


def test_it_learns_brackets_too(trained, toy_ptb):
    gold = arcspan.read(toy_ptb[1])
    assert arcspan.evaluate(gold, trained[0]([sentence.forms for sentence in gold], constituents=True))["F1"] > 97


def test_brackets_alone_make_a_model_that_takes_raw_text(toy, toy_ptb, tmp_path):
    parser = arcspan.train(toy_ptb[0], None, tmp_path / "model", settings=SMALL)
    first, second = parser("The cats don't see a dog. A goat feed the cats.")
    assert str(second.tree) == "(ROOT (S (NP (DT A) (NN goat)) (VP (VB feed) (NP (DT the) (NNS cats))) (. .)))"
    assert first.forms[2:4] == ["do", "n't"] and set(first.heads) == {None}
    with pytest.raises(arcspan.OptionError, match="UPOS, which model lacks"):
        arcspan.train(*toy, tmp_path / "student", teacher=tmp_path / "model", raw=toy[0])


def test_the_stored_weights_are_those_that_were_trained(trained, toy):
    earlier = Earlier(ModelFile.read(trained[1]))
    network = Network(load_recipe("fast", SMALL), earlier.spec, len(Vocabulary(earlier.vocabulary))).eval()
    assert (
        stored_weights(earlier.file.graphs, earlier.file.arrays["weights"]).keys()
        == dict(network.named_parameters()).keys()
    )
    earlier.copy_into(network)
    restored = Trained(earlier.spec, earlier.vocabulary, dict(network.items()), {}, {})
    assert restored.scores(arcspan.read(toy[1]).sentences)["LAS"] > 97


def test_a_continued_model_learns_a_new_label_and_keeps_its_brackets(trained, toy, toy_ptb, tmp_path):
    (tmp_path / "new.conllu").write_text(toy[0].read_text().replace("\tobj\t", "\tobject\t"))
    settings = {"epochs": 2, "learning_rate": 0.005, "order": "o2g", "prune": 0.1}
    parser = arcspan.train(tmp_path / "new.conllu", None, tmp_path / "model", init=trained[1], settings=settings)
    gold = arcspan.read(toy_ptb[1])
    parsed = parser([sentence.forms for sentence in gold], constituents=True)
    assert all("object" in sentence.deprels for sentence in parsed) and arcspan.evaluate(gold, parsed)["F1"] > 97
    search = Earlier(ModelFile.read(tmp_path / "model")).spec.dependencies
    assert (search.order, search.prune) == ("o2g", 0.1)
    with pytest.raises(arcspan.OptionError, match="width = 32, which cannot change"):
        arcspan.train(*toy, tmp_path / "other", init=trained[1], settings={"width": 64})


def test_a_transformer_learns_every_head_from_a_teacher(trained, toy, toy_ptb, tmp_path):
    """The treebank has three sentences and no brackets, so all the rest is the teacher's."""
    sentences = arcspan.read(toy[0]).sentences
    (tmp_path / "raw.txt").write_text("\n".join(sentence.text for sentence in sentences))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "##s", ".", *ascii_lowercase]
    pieces += [f"##{letter}" for letter in ascii_lowercase if letter != "s"]
    transformers.BertTokenizer({piece: n for n, piece in enumerate(pieces)}).save_pretrained(tmp_path / "bert")
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.BertConfig(vocab_size=len(pieces), max_position_embeddings=20, **sizes)
    transformers.BertModel(config).save_pretrained(tmp_path / "bert")
    settings = SMALL | {"encoder": tmp_path / "bert", "arc_width": 32, "part_width": 8}
    path, raw = tmp_path / "model", tmp_path / "raw.txt"
    parser = arcspan.train(
        sentences[:3], toy[1], path, recipe="accurate", settings=settings, teacher=trained[1], raw=raw
    )
    words = [sentence.forms for sentence in arcspan.read(toy[1])]
    together = parser(words, constituents=True, confidence=True)
    assert arcspan.evaluate(toy[1], together)["LAS"] > 95 and arcspan.evaluate(toy_ptb[1], together)["F1"] > 95
    for forms, sentence in zip(words, together):
        (alone,) = parser([forms], constituents=True, confidence=True)
        assert (alone.heads, alone.misc, alone.tree) == (sentence.heads, sentence.misc, sentence.tree)
    (long,) = parser([("the bell rang and " * 160 + "we left [SEP] \u200b").split()])
    assert None not in long.heads and str(tmp_path) not in str(ModelFile.read(path).about)


def test_the_saved_model_gives_the_same_output_in_a_new_process(trained, command):
    parser, path = trained
    text = "The goats don't chase a wombat near the barn."
    assert command("parse", "-m", path, "--text", text).stdout == parser(text).to_conllu()
    assert [child.name for child in path.parent.iterdir()] == ["toy.arcspan"]
    with zipfile.ZipFile(path) as archive:
        assert {name.rpartition(".")[2] for name in archive.namelist()} == {"json", "npy", "onnx"}
        assert not any(b"site-packages" in archive.read(name) for name in archive.namelist())


def test_a_killed_run_resumes_to_the_same_bytes(trained, both, tmp_path, monkeypatch, caplog):
    save = Checkpoint.save

    def save_then_die(checkpoint, name, **state):
        save(checkpoint, name, **state)
        if len(state["history"]) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_then_die)
    with pytest.raises(KeyboardInterrupt):
        arcspan.train(*both, tmp_path / "toy.arcspan", settings=SMALL)
    assert not (tmp_path / "toy.arcspan").exists()
    shutil.copy(tmp_path / "toy.arcspan.checkpoint", tmp_path / "other.checkpoint")
    assert Checkpoint(tmp_path / "other", "another run's fingerprint").load("fast") is None
    with caplog.at_level(logging.INFO, "arcspan"):
        arcspan.train(*both, tmp_path / "toy.arcspan", settings=SMALL)
    assert "resuming after epoch 2" in caplog.text and "epoch 1/" not in caplog.text
    assert (tmp_path / "toy.arcspan").read_bytes() == trained[1].read_bytes()


def test_crossing_arcs_empty_nodes_spaces_and_gaps_do_not_stop_training(tmp_path, caplog):
    rumour = zip(["A", "rumour", "spread", "that", "the", "mill", "closed"], [2, 3, 0, 7, 6, 7, 2])
    crossing = conllu(*(f"{number} {form} {head} dep" for number, (form, head) in enumerate(rumour, 1)))
    odd = conllu("1 12~500 0 root", "1.1 go", "2 more").replace("~", " ") + conllu("1 a 0 root", "2 b 0 root")
    sentences = from_conllu(crossing + odd).sentences
    with caplog.at_level(logging.INFO, "arcspan"):
        recipe = load_recipe("fast", SMALL)
        train_fast(Material.of(sentences, search_of(recipe)), sentences, recipe, Checkpoint(tmp_path / "model", ""))
    assert "1 trees with crossing arcs teach the first order" in caplog.text
    assert "2 sentences with unknown heads or several roots" in caplog.text
    assert "epoch 6/6" in caplog.text and "nan" not in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            conllu("1 Go 0 root") + conllu("# sent_id = s2", "1 a 2 dep", "2 b 1 dep"),
            "line 3: sentence s2: .*cycle: 1 → 2 → 1",
        ),
        (conllu("1 Go"), "no trees"),
        ("", "no trees"),
    ],
)
def test_the_data_is_checked_first(toy, tmp_path, text, message):
    (tmp_path / "bad.conllu").write_text(text)
    with pytest.raises(arcspan.InputError, match=f"bad.conllu.* {message}"):
        arcspan.train([toy[0], tmp_path / "bad.conllu"], toy[1], tmp_path / "model")


def test_control_characters_in_dev_do_not_cost_the_model():
    (sentence,) = from_conllu(conllu("1 cat\x92s 0 root", "2 \u3000 1 dep"))
    (paragraph,) = paragraphs_of([sentence])
    assert paragraph.text.split(" ") == " ".join(as_typed(sentence).forms).split(" ") == ["cat", "s", "_"]


@pytest.mark.parametrize("output", ["missing/model", "missing/"])
def test_an_unwritable_output_is_found_before_training(toy, tmp_path, output):
    with pytest.raises(arcspan.ArcspanError, match="cannot be written: it is a folder, or"):
        arcspan.train(*toy, f"{tmp_path}/{output}")


def test_a_checkpoint_on_a_full_disk_is_a_plain_error(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(arcspan.ArcspanError, match="checkpoint"):
            Checkpoint(tmp_path / "model", "").save("fast", weights=torch.zeros(1 << 20))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_without_labels_dev_chooses_by_heads(toy, tmp_path):
    sentences = [replace(one, deprels=["_"] * len(one)) for one in arcspan.read(toy[1])]
    recipe = load_recipe("fast", SMALL | {"epochs": 1})
    trained = train_fast(Material.of(sentences, search_of(recipe)), sentences, recipe, Checkpoint(tmp_path / "m", ""))
    assert [*trained.scores(sentences)][-1] == "UAS" and min(trained.about["dev UAS by order and decoder"].values()) > 0


def test_a_label_is_unrepeated_only_on_ample_evidence():
    sentence = from_conllu(conllu("1 big 3 amod", "2 red 3 amod", "3 hens 4 nsubj", "4 ran 0 root")).sentences

    def unrepeated(copies):
        return inventory.annotator_spec(sentence * copies, DependencySpec("o1", {}, 0, 1)).labeller.unrepeated

    assert (unrepeated(100), unrepeated(1000)) == ([], ["nsubj"])


def test_recipe_files_and_settings_are_laid_over_a_built_in_recipe(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(b'\xef\xbb\xbfbase = "paper"\r\nepochs = 3\r\n[tagger]\r\nwidth = 8\r\n')
    recipe = load_recipe(path, {"tagger.blocks": "3", "orders": "o1,o2g"})
    assert (recipe.epochs, recipe.window, recipe.tagger.width, recipe.tagger.blocks, recipe.orders) == (
        3,
        7,
        8,
        3,
        ["o1", "o2g"],
    )
    for text, message in (("epocs = 3", "try epochs"), ("\nepochs =", "line 2"), ("epochs = 0", "epochs")):
        path.write_text(text)
        with pytest.raises(arcspan.InputError, match=f"mine.toml: .*{message}"):
            load_recipe(path)
