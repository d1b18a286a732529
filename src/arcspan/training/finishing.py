"""From trained networks to a model file: the tokenizer, the export, and the scores of the result."""

import logging
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from torch import nn

from arcspan import __version__
from arcspan.evaluation import evaluate
from arcspan.model_file import ModelFile
from arcspan.neural.characters import Hashes
from arcspan.neural.graph import Graph
from arcspan.parser import Parser
from arcspan.stages.annotator import Annotator, AnnotatorSpec
from arcspan.stages.dependencies import Search
from arcspan.syntax.sentence import Sentence
from arcspan.training.export import Signature, export
from arcspan.training.raw_text import as_typed, paragraphs_of
from arcspan.training.recipe import PaperRecipe, Recipe
from arcspan.training.tokenizer import train_tokenizer
from arcspan.training.treebanks import Treebank, all_sentences

_CALIBRATION_SENTENCES = 500

_log = logging.getLogger("arcspan")


@dataclass
class Trained:
    """What a recipe makes. Each module becomes the graph of that name."""

    spec: AnnotatorSpec
    vocabulary: Hashes
    modules: dict[str, nn.Module]
    signatures: dict[str, Signature]
    about: dict[str, Any]

    def parse(self, gold: Sequence[Sentence], graphs: Mapping[str, Graph], order: str | None = None) -> list[Sentence]:
        sentences = list(map(words_of, gold))
        Annotator(self.spec, self.vocabulary, graphs)(sentences, Search(order))
        return sentences


def words_of(gold: Sentence) -> Sentence:
    sentence = Sentence.from_forms(gold.forms)
    sentence.multiwords = gold.multiwords
    return sentence


def finish(trained: Trained, treebanks: Sequence[Treebank], dev: Sequence[Treebank], recipe: Recipe) -> ModelFile:
    _log.info("training the tokenizer and exporting")
    sentences, dev_sentences = all_sentences(treebanks), all_sentences(dev)
    sample = random.Random(recipe.seed).sample(sentences, min(len(sentences), _CALIBRATION_SENTENCES))
    epochs = (recipe.tagger if isinstance(recipe, PaperRecipe) else recipe).tokenizer_epochs
    tokenizer = train_tokenizer([treebank.sentences for treebank in treebanks], epochs, recipe.seed)

    def exercise(graphs: Mapping[str, Graph]) -> None:
        for order in trained.spec.dependencies.summed or ["o1"]:
            trained.parse(sample, graphs, order)

    stages = {"tokenizer": tokenizer.expansions, "annotator": trained.spec}
    model = ModelFile(
        about={
            "arcspan": __version__,
            "recipe": msgspec.to_builtins(recipe),
            "trained on": list(map(str, treebanks)),
            "chosen on": list(map(str, dev)),
            **trained.about,
        },
        stages={name: msgspec.Raw(msgspec.json.encode(stage)) for name, stage in stages.items()},
        arrays={"vocabulary": trained.vocabulary, **tokenizer.arrays},
        graphs=export(trained.modules, trained.signatures, exercise),
    )
    parser = Parser(model)
    raw = [paragraph.text for treebank in dev for paragraph in paragraphs_of(treebank.sentences)]
    gold = list(map(as_typed, dev_sentences))
    for setting, parsed in (("gold tokens", [parser(map(words_of, gold))]), ("raw text", parser.pipe(raw))):
        scores = {name: round(value, 2) for name, value in evaluate(gold, parsed).items()}
        model.about[f"dev scores from {setting}"] = scores
        shown = "  ".join(f"{name} {scores[name]:.2f}" for name in ("Words", "Sentences", "UAS", "LAS"))
        _log.info("dev scores from %s: %s", setting, shown)
    return model
