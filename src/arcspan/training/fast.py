"""The `fast` recipe: one network, trained by AdamW at a rate that warms up and then falls to 0."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from arcspan.chart.parts import PART_KINDS
from arcspan.evaluation import evaluate
from arcspan.neural.features import Vocabulary
from arcspan.neural.graph import Graph
from arcspan.stages.batch import Batch, group_by_size
from arcspan.stages.dependencies import DependencySpec
from arcspan.syntax.sentence import Sentence
from arcspan.training import inventory
from arcspan.training.checkpoint import Checkpoint
from arcspan.training.examples import Examples
from arcspan.training.export import as_graphs
from arcspan.training.finishing import Trained
from arcspan.training.loop import fit, mixed_precision, training_device
from arcspan.training.losses import batch_loss
from arcspan.training.network import Network
from arcspan.training.recipe import FastRecipe

_WARM_UP = 0.03
_LARGEST_GRADIENT = 2.0
_FIRST_ORDER_SHARE = 0.2  # Of training, before the arcs are good enough to prune with.
_ORDER_SHARES = {
    "o3g": 0.7,
    "o2sib": 0.15,
    "o2g": 0.15,
}  # Each order is trained as the model that it decodes.
_PART_WEIGHTS = (1.0, 0.75, 0.5)  # Parts are trusted too much on training data, so dev chooses their weight.

_log = logging.getLogger("arcspan")


def train_fast(
    sentences: Sequence[Sentence], dev: Sequence[Sentence], recipe: FastRecipe, checkpoint: Checkpoint
) -> Trained:
    summed = {order: list(kinds) for order, kinds in PART_KINDS.items() if kinds}
    course = FastCourse(
        "fast", sentences, dev, recipe, DependencySpec(recipe.order, summed, recipe.prune, recipe.most_heads)
    )
    _log.info(f"{course.examples.lifted:,} trees with crossing arcs were lifted for the high orders")
    if course.examples.not_trees:
        _log.info(
            f"{course.examples.not_trees:,} sentences with unknown heads or several roots teach the first order only"
        )
    trained = course.trained
    trained.about["best epoch"] = fit(course, recipe.seed, checkpoint)
    settings = trained.spec.dependencies
    settings.temperature = _head_temperature(dev, Vocabulary(trained.vocabulary), as_graphs(trained.modules))

    def score_at(weight: float) -> float:
        settings.part_weight = weight
        return course.score()["LAS"]

    settings.part_weight = max(_PART_WEIGHTS, key=score_at)
    return trained


class FastCourse:
    def __init__(
        self,
        name: str,
        sentences: Sequence[Sentence],
        dev: Sequence[Sentence],
        recipe: FastRecipe,
        dependencies: DependencySpec,
    ) -> None:
        spec, known = inventory.annotator_spec(sentences, dependencies), inventory.known_features(sentences)
        vocabulary = Vocabulary(known)
        self.examples = Examples(sentences, spec, vocabulary, recipe)
        self.name, self.epochs, self.batch_count = name, recipe.epochs, self.examples.batch_count
        self._dev, self._recipe, self._device = dev, recipe, training_device()
        torch.manual_seed(recipe.seed)
        self.network: nn.Module
        self.network = self._network = Network(recipe, spec, len(vocabulary)).to(self._device)
        self.trained = Trained(spec, known, dict(self._network.items()), self._network.signatures(), {})
        self._weights = list(self.network.parameters())
        groups: list[dict[str, Any]] = [
            {"params": [weight for weight in self._weights if weight.ndim > 1]},
            {"params": [weight for weight in self._weights if weight.ndim == 1], "weight_decay": 0.0},
        ]
        self.optimiser: torch.optim.Optimizer
        self.optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=recipe.weight_decay, fused=True)

    def losses(self, random: np.random.Generator, history: list[float]) -> Iterator[tuple[Tensor, int]]:
        for number, example in enumerate(self.examples.epoch(random)):
            progress = (len(history) + (number + 0.5) / self.batch_count) / self.epochs
            for group in self.optimiser.param_groups:
                group["lr"] = self._recipe.learning_rate * min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
            order = "o1"
            if self.trained.spec.dependencies.summed and progress >= _FIRST_ORDER_SHARE:
                order = random.choice(list(_ORDER_SHARES), p=list(_ORDER_SHARES.values()))
            with mixed_precision(self._device):
                loss = batch_loss(self._network, example, order, self._device)
            yield loss, len(example.tags)

    def update(self, loss: Tensor) -> None:
        (loss / self.examples.batch_words).backward()
        nn.utils.clip_grad_norm_(self._weights, _LARGEST_GRADIENT, foreach=True)
        self.optimiser.step()
        self.optimiser.zero_grad()

    def score(self) -> dict[str, float]:
        scores = evaluate(self._dev, self.trained.parse(self._dev, as_graphs(self.trained.modules)))
        return {name: scores[name] for name in ("UPOS", "Lemmas", "UAS", "LAS")}


def _head_temperature(sentences: Sequence[Sentence], vocabulary: Vocabulary, graphs: Mapping[str, Graph]) -> float:
    """The temperature at which each word's softmax over heads gives the gold ones most probability."""
    temperatures = np.linspace(0.8, 3.0, 23)
    log_likelihoods = np.zeros(len(temperatures))
    for indices in group_by_size(map(len, sentences), 512):
        batch = Batch([sentences[index] for index in indices])
        untagged, tag_scores = graphs["encode"](batch.feature_grid(vocabulary.rows(batch.column("forms"))))
        _, arcs = graphs["refine"](untagged, tag_scores.argmax(axis=1).reshape(-1, batch.size))
        for sentence, padded in zip(batch.sentences, arcs):
            scores = padded[: len(sentence) + 1, : len(sentence) + 1]
            np.fill_diagonal(scores, -np.inf)
            known = [(head, word) for word, head in enumerate(sentence.heads, 1) if head is not None]
            heads, words = np.array(known, int).reshape(-1, 2).T
            margins = scores[:, words] - scores[:, words].max(axis=0)
            totals = np.log(np.exp(margins / temperatures[:, None, None]).sum(axis=1)).sum(axis=1)
            log_likelihoods += margins[heads, np.arange(len(words))].sum() / temperatures - totals
    return round(float(temperatures[log_likelihoods.argmax()]), 2)
