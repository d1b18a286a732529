"""One run of a recipe, from checked treebanks to a saved model."""

import logging
from collections.abc import Sequence

import msgspec

from arcspan import __version__
from arcspan.files import FilePath
from arcspan.parser import Parser
from arcspan.training.checkpoint import Checkpoint
from arcspan.training.fast import train_fast
from arcspan.training.finishing import finish
from arcspan.training.loop import training_device
from arcspan.training.paper import train_paper
from arcspan.training.recipe import PaperRecipe, Recipe
from arcspan.training.treebanks import Treebank, all_sentences, fingerprint


def run(treebanks: Sequence[Treebank], dev: Sequence[Treebank], recipe: Recipe, output: FilePath) -> Parser:
    device = "GPU" if training_device().type == "cuda" else "CPU"
    logging.getLogger("arcspan").info("training on the %s, from %s", device, " and ".join(map(str, treebanks)))
    settings = msgspec.json.encode([__version__, recipe, len(dev)])
    checkpoint = Checkpoint(output, fingerprint(settings, [*treebanks, *dev]))
    if isinstance(recipe, PaperRecipe):
        trained = train_paper(all_sentences(treebanks), all_sentences(dev), recipe, checkpoint)
    else:
        trained = train_fast(all_sentences(treebanks), all_sentences(dev), recipe, checkpoint)
    model = finish(trained, treebanks, dev, recipe)
    model.save(output)
    checkpoint.remove()
    return Parser(model)
