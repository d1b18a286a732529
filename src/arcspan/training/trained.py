"""A network that has been trained: parsing with it, choosing its defaults on dev, and exporting it."""

import logging
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
from torch import nn

from arcspan.model_file import ModelFile
from arcspan.neural.characters import Hashes
from arcspan.neural.graph import Array, Graph
from arcspan.stages.annotator import Annotator, AnnotatorSpec
from arcspan.stages.search import Search
from arcspan.syntax.heads import crossing_words
from arcspan.syntax.sentence import BLANK, Sentence
from arcspan.training.calibration import calibrate
from arcspan.training.export import Signature, as_graphs, export
from arcspan.training.finishing import dev_scores, words_of
from arcspan.training.loop import training_device
from arcspan.training.recipe import FastRecipe

_CALIBRATION_SENTENCES = 500
_PART_WEIGHTS = (1.0, 0.75, 0.5)  # Parts are trusted too much on training data, so dev chooses their weight.
_WORTHWHILE = 0.05  # The LAS that a slower order or decoder must gain.

_log = logging.getLogger("arcspan")


def _attachment_score(dev: Sequence[Sentence]) -> str:
    return "LAS" if any(label != BLANK for sentence in dev for label in sentence.deprels) else "UAS"


def _remembering(graph: Graph) -> Graph:
    outputs: dict[object, list[Array]] = {}

    def call(*inputs: Array) -> list[Array]:
        key = tuple((array.shape, array.tobytes()) for array in inputs)
        if key not in outputs:
            outputs[key] = graph(*inputs)
        return outputs[key]

    return call


@dataclass
class Trained:
    """What a neural recipe makes. Each module becomes the graph of that name."""

    spec: AnnotatorSpec
    vocabulary: Hashes
    modules: dict[str, nn.Module]
    signatures: dict[str, Signature]
    about: dict[str, Any]
    arrays: dict[str, Array] = field(default_factory=dict)

    def parse(
        self, gold: Sequence[Sentence], search: Search, graphs: Mapping[str, Graph] | None = None
    ) -> list[Sentence]:
        sentences = list(map(words_of, gold))
        on_gpu = training_device().type == "cuda"
        Annotator(self.spec, self.vocabulary, graphs or as_graphs(self.modules), on_gpu)(sentences, search)
        return sentences

    def scores(self, dev: Sequence[Sentence]) -> dict[str, float]:
        """The last is the one to choose by."""
        found = dev_scores(
            dev, lambda gold, trees: self.parse(gold, Search(dependencies=not trees, constituents=trees))
        )
        scores: dict[str, float] = {name: found[name] for name in ("UPOS", "UAS", "LAS", "F1") if name in found}
        if (attachment := _attachment_score(dev)) == "UAS":
            scores.pop("LAS", None)
        if {attachment, "F1"} <= scores.keys():
            scores["mean"] = (scores[attachment] + scores["F1"]) / 2
        return scores

    def tune(self, dev: Sequence[Sentence], recipe: FastRecipe) -> None:
        """Pruning needs calibrated arcs, and the calibration of trees depends on the weight of their parts."""
        _log.info("calibrating, and choosing the search")
        graphs = as_graphs(self.modules)
        if "transformer" in graphs:  # It takes nearly all the time, and dev is parsed a dozen times.
            graphs["transformer"] = _remembering(graphs["transformer"])
        self.calibrate(dev, graphs)
        self.choose_search(dev, recipe, graphs)
        if self.spec.dependencies and self.spec.dependencies.part_weight != _PART_WEIGHTS[0]:
            self.calibrate(dev, graphs)

    def calibrate(self, dev: Sequence[Sentence], graphs: Mapping[str, Graph] | None = None) -> None:
        calibrate(self.spec, self.vocabulary, graphs or as_graphs(self.modules), dev, training_device().type == "cuda")

    def choose_search(self, dev: Sequence[Sentence], recipe: FastRecipe, graphs: Mapping[str, Graph]) -> None:
        """Set the weight of the parts, and the order and decoder unless the recipe names them."""
        settings, dev = self.spec.dependencies, [one for one in dev if one.has_heads]
        if not settings or not dev:
            return
        attachment = _attachment_score(dev)

        def score_with(**changes: Any) -> float:
            self.spec.dependencies = msgspec.structs.replace(settings, **changes)
            return dev_scores(dev, lambda gold, _: self.parse(gold, Search(), graphs), trees=False)[attachment]

        weighed = [*settings.summed][-1] if settings.order == "o1" and settings.summed else settings.order
        settings.part_weight = max(_PART_WEIGHTS, key=lambda weight: score_with(part_weight=weight, order=weighed))
        orders = ["o1", *settings.summed] if recipe.order == "auto" else [recipe.order]
        decoders = ["projective", "crossing"] if recipe.decoder == "auto" else [recipe.decoder]
        if not any(crossing_words([head or 0 for head in sentence.heads]) for sentence in dev):
            del decoders[1:]
        tried = {(o, d): score_with(order=o, projective=d == "projective") for d in decoders for o in orders}
        order, decoder = next(choice for choice, score in tried.items() if score >= max(tried.values()) - _WORTHWHILE)
        self.spec.dependencies = msgspec.structs.replace(settings, order=order, projective=decoder == "projective")
        self.about[f"dev {attachment} by order and decoder"] = {" ".join(k): round(v, 2) for k, v in tried.items()}
        self.about["default search"] = f"{order}, {decoder}"
        _log.info("chosen on dev: order %s, %s trees", order, decoder)

    def exported(self, sentences: Sequence[Sentence], seed: int) -> ModelFile:
        """A model that lacks only its tokenizer. The ranges of activations are measured on some of `sentences`."""
        _log.info("exporting")
        sample = random.Random(seed).sample(sentences, min(len(sentences), _CALIBRATION_SENTENCES))

        def exercise(graphs: Mapping[str, Graph]) -> None:
            orders = [*self.spec.dependencies.summed] if self.spec.dependencies else []
            for order in orders if self.spec.windows and orders else orders[-1:] or ["o1"]:
                self.parse(sample, Search(order, constituents=True), graphs)

        graphs, weights = export(self.modules, self.signatures, exercise)
        arrays = {"vocabulary": self.vocabulary, **self.arrays} | ({} if self.spec.windows else {"weights": weights})
        return ModelFile(self.about, {"annotator": msgspec.Raw(msgspec.json.encode(self.spec))}, arrays, graphs)
