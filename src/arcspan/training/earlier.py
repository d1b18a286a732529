"""A saved model that training builds on: one to go on from, or a teacher."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from google.protobuf.message import DecodeError
from msgspec.structs import replace
from torch import nn

from arcspan.errors import ModelError
from arcspan.model_file import ModelFile
from arcspan.neural.characters import Hashes
from arcspan.neural.features import FIRST_KNOWN_ROW, Vocabulary
from arcspan.neural.graph import Graph, OnnxGraph
from arcspan.parser import Parser
from arcspan.stages.annotator import AnnotatorSpec
from arcspan.syntax.sentence import Sentence
from arcspan.training.export import as_graphs, stored_weights
from arcspan.training.network import Network
from arcspan.training.recipe import FastRecipe, load_recipe, shape_of
from arcspan.training.transformer import Transformer, untrained

_KNOWN_SHARE = 0.7  # Of the words of a text in a model's own language, at the least.


@dataclass
class Earlier:
    file: ModelFile

    def __post_init__(self) -> None:
        self.parser = Parser(self.file)
        self.name = Path(self.file.source or "").name
        self.spec = self.file.spec("annotator", AnnotatorSpec)
        self.vocabulary: Hashes = self.file.arrays["vocabulary"].astype(np.int64).ravel()

    def transformer(self) -> Transformer | None:
        """Of the right shape, and not yet trained."""
        try:
            return untrained(self.file.arrays["encoder"].tobytes()) if self.spec.pieces else None
        except (KeyError, ValueError, TypeError) as error:
            raise ModelError(f"the model's transformer cannot be rebuilt: {error}", self.file.source) from None

    def copy_into(self, network: nn.Module) -> None:
        """The network's tables and last layers may have more rows than this model's. Those stay as they are."""
        try:
            stored = stored_weights(self.file.graphs, self.file.arrays["weights"])
            with torch.no_grad():
                for name, weight in network.named_parameters():
                    if name in stored:
                        weight[: len(stored[name])] = stored[name]
        except (KeyError, ValueError, RuntimeError, OSError, EOFError, zipfile.BadZipFile, DecodeError) as error:
            raise ModelError(f"the model's weights are damaged: {error}", self.file.source) from None

    def lend_settings(self, spec: AnnotatorSpec, recipe: FastRecipe) -> None:
        """Give a model that went on from this one its temperatures, and what its recipe leaves open of its search."""
        own = self.spec
        spec.tag_temperature, spec.overruled_weight = own.tag_temperature, own.overruled_weight
        if spec.labeller and own.labeller and (search := own.dependencies):
            spec.labeller.temperature = own.labeller.temperature
            spec.dependencies = replace(
                search,
                order=search.order if recipe.order == "auto" else recipe.order,
                projective=search.projective if recipe.decoder == "auto" else recipe.decoder == "projective",
                prune=recipe.prune,
                most_heads=recipe.most_heads,
            )
        if spec.constituents and own.constituents:
            spec.constituents = replace(own.constituents, labels=spec.constituents.labels)

    def knows(self, sentences: Sequence[Sentence]) -> bool:
        """Whether they seem to be in this model's language."""
        rows = Vocabulary(self.vocabulary).rows([form for one in sentences for form in one.forms if form.isalpha()])
        return bool(np.count_nonzero(rows[:, 0] >= FIRST_KNOWN_ROW) > _KNOWN_SHARE * len(rows))

    def graphs(self, on_gpu: bool) -> dict[str, Graph]:
        if not on_gpu:
            return {name: OnnxGraph(graph, name, self.file.source) for name, graph in self.file.graphs.items()}
        recipe = load_recipe(self.file.about["recipe"]["base"], defaults=shape_of(self.file.about))
        assert isinstance(recipe, FastRecipe)
        network = Network(recipe, self.spec, len(Vocabulary(self.vocabulary)), self.transformer())
        self.copy_into(network)
        return as_graphs(dict(network.cuda().eval().items()))
