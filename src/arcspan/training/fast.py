"""The `fast` and `accurate` recipes: one network for all heads."""

import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from arcspan.chart.forest import Scores
from arcspan.chart.parts import PART_KINDS
from arcspan.neural.features import Vocabulary
from arcspan.stages.annotator import AnnotatorSpec
from arcspan.stages.dependencies import DependencySpec
from arcspan.stages.pieces import PieceReader
from arcspan.syntax.heads import crossing_words
from arcspan.syntax.sentence import Sentence
from arcspan.training import corpus, inventory
from arcspan.training.checkpoint import Checkpoint
from arcspan.training.corpus import HEAD, UNKNOWN, Corpus, Numbering
from arcspan.training.earlier import Earlier
from arcspan.training.examples import Examples
from arcspan.training.grafting import grafted
from arcspan.training.loop import fit, mixed_precision, training_device
from arcspan.training.losses import Loss
from arcspan.training.network import Network
from arcspan.training.optimisers import Optimisers
from arcspan.training.recipe import AccurateRecipe, FastRecipe
from arcspan.training.trained import Trained
from arcspan.training.transformer import pretrained

_LARGEST_GRADIENT = 2.0
_ORDER_SHARES = {"o3g": 0.7, "o2sib": 0.15, "o2g": 0.15}  # Each order is trained as the model that it decodes.
_FEWEST_DEV_WORDS = 2000
_GRAFT_COPIES, _GRAFT_WORDS = 40, 1_000_000
# The automatic number of epochs, for so many words in one. It is interpolated between them, by the logarithm.
_AUTO_EPOCHS = {
    3_000: 150,
    15_000: 100,
    37_500: 51,
    50_000: 50,
    100_000: 36,
    150_000: 30,
    300_000: 30,
    500_000: 16,
    2_000_000: 10,
}

_log = logging.getLogger("arcspan")


class Material(NamedTuple):
    """What a network learns from."""

    spec: AnnotatorSpec
    treebanks: Corpus
    agreeing: list[list[bool]]
    lessons: Sequence[Corpus] = ()  # A teacher's.
    grafts: Sequence[Corpus] = ()  # Variants of the treebanks' sentences.

    @classmethod
    def of(
        cls, sentences: Sequence[Sentence], search: DependencySpec, earlier: Sequence[AnnotatorSpec] = ()
    ) -> "Material":
        spec = inventory.annotator_spec(sentences, search, earlier)
        _report_skipped(sentences)
        numbering = Numbering(spec)
        return cls(spec, numbering(sentences), numbering.agreeing)

    def with_grafts(self, sentences: Sequence[Sentence], seed: int) -> "Material":
        copies = min(_GRAFT_COPIES, 1 + _GRAFT_WORDS // len(self.treebanks.words))
        variants = grafted([sentence for sentence in sentences if not sentence.tree], copies, seed)
        numbering = Numbering(self.spec)
        return self._replace(
            treebanks=numbering(sentences),
            grafts=[numbering(variants)] if variants else [],
            agreeing=numbering.agreeing,
        )

    def draws(self, recipe: FastRecipe) -> Scores:
        """How often an epoch shows each sentence."""
        lengths = self.treebanks.lengths
        heads, starts = self.treebanks.choices[:, HEAD, 0], lengths.cumsum() - lengths
        draws = np.where(np.maximum.reduceat(heads, starts) != UNKNOWN, 1.0, recipe.brackets_drawn)
        if taught := sum(len(lesson.words) for lesson in self.lessons):
            wanted = taught * recipe.treebank_share / (1 - recipe.treebank_share)
            draws *= np.clip(wanted / (draws @ lengths), 1, 10)
        grafts = np.ones(sum(len(part.lengths) for part in self.grafts))
        if len(grafts):
            is_host = (np.minimum.reduceat(heads, starts) != UNKNOWN) & (self.treebanks.span_counts == UNKNOWN)
            grafts *= recipe.grafted * draws[is_host].sum() / len(grafts)
            draws[is_host] *= 1 - recipe.grafted
        return np.concatenate([draws, np.ones(sum(len(lesson.lengths) for lesson in self.lessons)), grafts])


def _report_skipped(sentences: Sequence[Sentence]) -> None:
    all_heads = [[head for head in one.heads if head is not None] for one in sentences]
    trees = [heads for heads, one in zip(all_heads, sentences) if len(heads) == len(one) and heads.count(0) == 1]
    if crossing := sum(bool(crossing_words(heads)) for heads in trees):
        _log.info(f"{crossing:,} trees with crossing arcs teach the first order, and are skipped by the high orders")
    if others := sum(map(bool, all_heads)) - len(trees):
        _log.info(f"{others:,} sentences with unknown heads or several roots teach the first order only")


def search_of(recipe: FastRecipe) -> DependencySpec:
    summed = {order: list(kinds) for order, kinds in PART_KINDS.items() if kinds}
    order = "o3g" if recipe.order == "auto" else recipe.order
    return DependencySpec(order, summed, recipe.prune, recipe.most_heads, projective=recipe.decoder != "crossing")


def train_fast(
    material: Material, dev: Sequence[Sentence], recipe: FastRecipe, checkpoint: Checkpoint, init: Earlier | None = None
) -> Trained:
    course = FastCourse("accurate" if isinstance(recipe, AccurateRecipe) else "fast", material, dev, recipe, init)
    course.trained.about["best epoch"] = fit(course, recipe.seed, checkpoint)
    if init and sum(map(len, dev)) < _FEWEST_DEV_WORDS:
        _log.info("dev is too small to calibrate on, so the search and the temperatures stay those of %s", init.name)
        init.lend_settings(course.trained.spec, recipe)
    else:
        course.trained.tune(dev, recipe)
    return course.trained


class FastCourse:
    def __init__(
        self, name: str, material: Material, dev: Sequence[Sentence], recipe: FastRecipe, init: Earlier | None = None
    ) -> None:
        self._dev, self._recipe, self._device = dev, recipe, training_device()
        spec, whole = material.spec, corpus.joined([material.treebanks, *material.lessons, *material.grafts])
        earlier, draws = init.vocabulary if init else None, material.draws(recipe)
        uses = np.bincount(whole.words, np.repeat(draws, whole.lengths))
        known = inventory.known_features(whole.forms, uses, recipe.most_features, earlier)
        vocabulary = Vocabulary(known)
        torch.manual_seed(recipe.seed)
        transformer = None
        if init:
            transformer, spec.pieces = init.transformer(), init.spec.pieces
        elif isinstance(recipe, AccurateRecipe):
            transformer, spec.pieces = pretrained(recipe.encoder, recipe.window)
        network = Network(recipe, spec, len(vocabulary), transformer)
        if init:
            init.copy_into(network)
        self.network: nn.Module = network.to(self._device)
        self._loss = Loss(network, recipe, material.agreeing, self._device)
        self.trained = Trained(spec, known, dict(network.items()), network.signatures(), {})
        if transformer:
            self.trained.arrays["encoder"] = np.frombuffer(transformer.description().encode(), np.uint8)

        pieces = PieceReader(spec.pieces, few_calls=True) if spec.pieces else None
        self.examples = Examples(whole, draws, vocabulary, pieces, recipe)
        self.name, self.batch_count = name, self.examples.batch_count
        enough = round(
            np.interp(np.log1p(self.examples.epoch_words), np.log([*_AUTO_EPOCHS]), [*_AUTO_EPOCHS.values()])
        )
        self.epochs = enough if recipe.epochs == "auto" else recipe.epochs
        self._weights = list(network.parameters())
        self.optimiser = Optimisers(network, recipe)

    def losses(self, random: np.random.Generator, history: list[float]) -> Iterator[tuple[Tensor, int]]:
        search = self.trained.spec.dependencies
        for done, example in self.examples.epoch(random):
            progress = (len(history) + done) / self.epochs
            self.optimiser.set_progress(progress)
            order = "o1"
            if search and search.summed and progress >= self._recipe.first_order_share:
                order = random.choice(list(_ORDER_SHARES), p=list(_ORDER_SHARES.values()))
            with mixed_precision(self._device):
                loss = self._loss(example, order)
            yield loss, len(example.positions)

    def update(self, loss: Tensor) -> None:
        (loss / self.examples.batch_words).backward()
        nn.utils.clip_grad_norm_(self._weights, _LARGEST_GRADIENT, foreach=True)
        self.optimiser.step()

    def score(self) -> dict[str, float]:
        return self.trained.scores(self._dev)
