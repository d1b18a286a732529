"""The `paper` recipe: each order's network learns to tell gold parts from others, by SGD on a Bernoulli loss."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from arcspan.chart.forest import Flags, Indices
from arcspan.chart.parts import PART_KINDS, PART_ROLES, all_parts, in_trees
from arcspan.chart.projective import DEPENDENT, ORDERS, SENTENCE
from arcspan.errors import InputError
from arcspan.evaluation import evaluate
from arcspan.neural.graph import Array, Graph
from arcspan.stages.batch import Batch, group_by_size
from arcspan.stages.dependencies import DependencyParser, DependencySpec
from arcspan.stages.search import Search
from arcspan.stages.word_windows import WindowReader, WindowSpec, all_arc_scores, is_number, possible_arcs
from arcspan.syntax.sentence import BLANK, MAX_WORDS, Sentence
from arcspan.training.checkpoint import Checkpoint
from arcspan.training.export import Signature, as_graphs
from arcspan.training.fast import FastCourse, Material
from arcspan.training.finishing import words_of
from arcspan.training.loop import fit, training_device
from arcspan.training.paper_network import PaperNetwork
from arcspan.training.recipe import PaperRecipe
from arcspan.training.trained import Trained
from arcspan.training.vectors import read_vectors

_SUMMED = {"o2sib": ["sibling"], "o2g": ["grandparent"], "o3g": ["sibling", "grand_sibling"]}  # §4.5
_LARGEST_GRADIENT = 3.0  # A sentence's parts pull together, which without a bound saturates the tanh layers.
_MOST_PARTS_A_WORD = 3000  # Past this the first order is too weak to prune, and its worst arcs go too.
_PARTS_AT_ONCE = 40_000
_PUNCTUATION = ("PUNCT", "``", "''", ":", ",", ".", "PU")


class _Instances(NamedTuple):
    """One sentence's examples."""

    windows: Indices
    positions: Array  # [role, part]
    is_gold: Flags


class Orders(NamedTuple):
    """The paper's networks, with what their training measured."""

    dependencies: DependencySpec
    windows: WindowSpec
    modules: dict[str, nn.Module]
    signatures: dict[str, Signature]
    about: dict[str, Any]


def train_paper(
    sentences: Sequence[Sentence], dev: Sequence[Sentence], recipe: PaperRecipe, checkpoint: Checkpoint
) -> Trained:
    orders = train_orders(sentences, dev, recipe, checkpoint)
    tagger_recipe = msgspec.structs.replace(recipe.tagger, seed=recipe.seed)
    course = FastCourse("tagger", Material.of(sentences, DependencySpec("o1", {}, 0, 1)), dev, tagger_recipe)
    fit(course, recipe.seed, checkpoint)
    tagger = course.trained
    spec = msgspec.structs.replace(tagger.spec, dependencies=orders.dependencies, windows=orders.windows)
    modules, signatures = tagger.modules | orders.modules, tagger.signatures | orders.signatures
    trained = Trained(spec, tagger.vocabulary, modules, signatures, orders.about)
    trained.calibrate(dev)
    return trained


def train_orders(
    sentences: Sequence[Sentence], dev: Sequence[Sentence], recipe: PaperRecipe, checkpoint: Checkpoint
) -> Orders:
    """From the lowest order up: o1 prunes for the rest, and each is chosen on dev with the lower ones added."""
    names: list[str] = [order for order in ORDERS if order in recipe.orders]
    summed = {order: _SUMMED[order] for order in names[1:]}
    dependencies = DependencySpec(names[-1], summed, recipe.prune, MAX_WORDS, independent_arcs=True)
    orders = Orders(dependencies, window_spec(sentences, recipe), {}, {}, {})
    reader = WindowReader(orders.windows)
    vectors = read_vectors(recipe.embeddings, reader.word_rows, recipe.embedding_width) if recipe.embeddings else {}
    partial = sum(None in sentence.heads for sentence in sentences)
    if partial == len(sentences) and summed:
        raise InputError("the high orders need whole trees, and every sentence has an unknown HEAD; set orders=o1")
    if partial:
        logging.getLogger("arcspan").info(f"{partial:,} sentences with unknown heads teach the first order only")
    corpora = {"train": _Corpus(sentences, reader), "dev": _Corpus(dev, reader)}
    for order in names:
        course = PaperCourse(order, corpora["train"], corpora["dev"], recipe, dependencies, orders.modules)
        course.start_from({reader.word_rows[word]: vector for word, vector in vectors.items()})
        best_epoch = fit(course, recipe.seed, checkpoint)
        uas = round(course.score()["UAS"], 2)
        orders.about[order] = {"instances": course.instance_count, "epoch": best_epoch, "UAS": uas}
        orders.signatures.update(course.paper_network.signatures())
        if order == "o1":
            pruned = {name: corpus.prune(as_graphs(orders.modules), recipe.prune) for name, corpus in corpora.items()}
            orders.about["% of gold arcs pruned"] = pruned
    return orders


def window_spec(sentences: Sequence[Sentence], recipe: PaperRecipe) -> WindowSpec:
    counts = Counter(form for sentence in sentences for form in sentence.forms)
    words = sorted(form for form, count in counts.items() if count >= recipe.least_count and not is_number(form))
    xpos = {tag for sentence in sentences for tag in sentence.xpos}
    if xpos != {BLANK}:
        return WindowSpec(recipe.window, "xpos", sorted(xpos), words)
    return WindowSpec(recipe.window, "upos", sorted({tag for sentence in sentences for tag in sentence.upos}), words)


class _Corpus:
    """Gold sentences in batches, with their gold tags' windows and the arcs that are still in play."""

    def __init__(self, sentences: Sequence[Sentence], reader: WindowReader) -> None:
        self.reader = reader
        self.batches = [Batch([sentences[i] for i in group]) for group in group_by_size(map(len, sentences), 512)]
        self.windows = list(map(reader, self.batches))
        self.allowed = list(map(possible_arcs, self.batches))
        self.heads = [np.full((len(batch.sentences), batch.size), -1, np.int32) for batch in self.batches]
        for batch, heads in zip(self.batches, self.heads):
            heads.ravel()[batch.positions] = [-1 if head is None else head for head in batch.column("heads")]
        self.arcs: list[Array] = []

    def prune(self, graphs: Mapping[str, Graph], threshold: float) -> float:
        """Keep the first-order scores, and drop the unlikely arcs. Returns the percentage of gold arcs dropped."""
        self.arcs = [all_arc_scores(graphs, batch, windows) for batch, windows in zip(self.batches, self.windows)]
        floor = math.log(threshold / (1 - threshold)) if threshold else -math.inf
        self.allowed = [possible & (arcs >= floor) for possible, arcs in zip(self.allowed, self.arcs)]
        gold = list(map(_arcs_of, self.heads))
        dropped = sum(np.count_nonzero(arcs & ~allowed) for arcs, allowed in zip(gold, self.allowed))
        return round(float(100 * dropped / sum(map(np.count_nonzero, gold))), 2)

    def instances(self, order: str, kind: str) -> Iterator[_Instances]:
        """Every gold part, and every other part whose arcs are all in play."""
        for number, (batch, windows, heads) in enumerate(zip(self.batches, self.windows, self.heads)):
            allowed = self.allowed[number]
            while order != "o1" and _rough_part_count(allowed, order) > _MOST_PARTS_A_WORD * len(windows):
                allowed = allowed & (self.arcs[number] > np.quantile(self.arcs[number][allowed], 0.2))
            gold = all_parts(_arcs_of(heads), order)
            rivals = all_parts(allowed, order)
            gold, rivals = gold[in_trees(gold, heads, order)], rivals[~in_trees(rivals, heads, order)]
            for row, sentence in enumerate(batch.sentences):
                if order == "o1" or None not in sentence.heads:
                    own = [parts[parts[:, SENTENCE] == row] for parts in (gold, rivals)]
                    parts = np.concatenate(own)
                    is_gold = np.arange(len(parts)) < len(own[0])
                    is_known = heads[row, parts[:, DEPENDENT]] >= 0
                    start = row * batch.size
                    positions = parts[is_known][:, PART_ROLES[kind]].T.astype(np.int16)
                    if is_known.any():
                        yield _Instances(windows[start : start + len(sentence) + 1], positions, is_gold[is_known])


def _rough_part_count(allowed: Flags, order: str) -> float:
    siblings, grandparents = ORDERS[order]
    children, parents = allowed.sum(axis=2), allowed.sum(axis=1)
    return float((children * (1 + siblings * children / 4) * (1 + grandparents * parents)).sum())


def _arcs_of(heads: Indices) -> Flags:
    arcs: Flags = np.arange(heads.shape[1])[:, None] == heads[:, None, :]
    return arcs


class PaperCourse:
    """Adds its network to `modules`, whose lower orders it is scored with."""

    def __init__(
        self,
        order: str,
        train: _Corpus,
        dev: _Corpus,
        recipe: PaperRecipe,
        spec: DependencySpec,
        modules: dict[str, nn.Module],
    ) -> None:
        self._kind = ("arc", *PART_KINDS[order])[-1]
        self._instances = list(train.instances(order, self._kind))
        self.instance_count = sum(len(instances.is_gold) for instances in self._instances)
        self._sizes = np.array([len(instances.windows) - 1 for instances in self._instances])
        self.name, self.epochs, self.batch_count = (order, recipe.epochs, int(self._sizes.sum()) // recipe.batch_words)
        self._dev, self._recipe, self._spec, self._modules, self._device = (
            dev,
            recipe,
            spec,
            modules,
            training_device(),
        )
        torch.manual_seed(recipe.seed)
        self.network: nn.Module
        self.network = self.paper_network = PaperNetwork(recipe, self._kind, train.reader.row_count).to(self._device)
        modules |= dict(self.paper_network.items())
        self.optimiser: torch.optim.Optimizer
        self.optimiser = torch.optim.SGD(self.network.parameters(), weight_decay=recipe.weight_decay, fused=True)
        self._weights, self._scale = list(self.network.parameters()), 1.0

    def start_from(self, vectors: Mapping[int, Array]) -> None:
        """Set some rows of the embedding table, all scaled by one factor to the spread of the random rows."""
        table = self.network.get_parameter(f"{self._kind}_roles.embeddings").data
        if vectors:
            given = torch.as_tensor(np.stack(list(vectors.values()))).to(table)
            table[list(vectors)] = given * (table.std() / given.square().mean().sqrt().clamp(min=1e-12))

    def losses(self, random: np.random.Generator, history: list[float]) -> Iterator[tuple[Tensor, int]]:
        falls = sum(later < earlier for earlier, later in pairwise(filter(np.isfinite, history)))
        self.optimiser.param_groups[0]["lr"] = self._recipe.learning_rate / 2**falls
        shuffled = random.permutation(len(self._instances))
        batch_of = np.cumsum(self._sizes[shuffled]) // self._recipe.batch_words
        for group in np.split(shuffled, np.flatnonzero(np.diff(batch_of)) + 1):
            chosen = [self._instances[index] for index in group]
            starts = np.cumsum([0, *(len(instances.windows) for instances in chosen)], dtype=np.int32)
            windows, positions, is_gold = (
                torch.as_tensor(array, device=self._device)
                for array in (
                    np.concatenate([instances.windows for instances in chosen]),
                    np.concatenate([instances.positions + start for instances, start in zip(chosen, starts)], axis=1),
                    np.concatenate([instances.is_gold for instances in chosen], dtype=np.float32),
                )
            )
            self._scale = len(is_gold) ** -0.5
            loss = torch.zeros((), device=self._device)
            for parts, answers in zip(positions.split(_PARTS_AT_ONCE, dim=1), is_gold.split(_PARTS_AT_ONCE)):
                if loss.requires_grad:  # A huge batch gathers its gradient piece by piece.
                    (loss * self._scale).backward()
                scores = self.network(windows, parts)  # In float32: bfloat16 is slower when shapes keep changing.
                loss = loss.detach() + functional.binary_cross_entropy_with_logits(scores, answers, reduction="sum")
            yield loss, len(windows) - len(chosen)

    def update(self, loss: Tensor) -> None:
        (loss * self._scale).backward()
        nn.utils.clip_grad_norm_(self._weights, _LARGEST_GRADIENT, foreach=True)
        self.optimiser.step()
        self.optimiser.zero_grad()

    def score(self) -> dict[str, float]:
        """With gold tags and without punctuation, as in the paper."""
        graphs, dev = as_graphs(self._modules), self._dev
        parser = DependencyParser(self._spec, graphs)
        gold: list[Sentence] = []
        parsed: list[Sentence] = []
        for number, (batch, windows) in enumerate(zip(dev.batches, dev.windows)):
            arcs = dev.arcs[number] if dev.arcs else all_arc_scores(graphs, batch, windows)
            blank = Batch(list(map(words_of, batch.sentences)))
            parser(blank, arcs, windows, Search(self.name))
            gold += batch.sentences
            parsed += blank.sentences
        scores = evaluate(gold, parsed, no_punct=True, punct_tags=_PUNCTUATION)
        return {name: scores[name] for name in ("Root", "CM", "UAS")}
