"""The network of the `fast` and `accurate` recipes. Each child of `Network` becomes one ONNX graph of that name."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize

from arcspan.chart.parts import PART_KINDS, PART_ROLES
from arcspan.neural.features import FEATURE_COUNT
from arcspan.stages.annotator import AnnotatorSpec
from arcspan.training.encoder import Block, Distances, Norm, PooledDropout, SummedRows, ToStream
from arcspan.training.export import Signature
from arcspan.training.recipe import FastRecipe
from arcspan.training.scorers import LabelScorer, PairScorer, PartScorer, RoleVectors, SpanScorer, part_signatures
from arcspan.training.transformer import Transformer


class SharedRows(nn.Module):
    """Makes a tag's weights the sum of those of its UPOS, XPOS and FEATS, so that rare tags learn too."""

    def __init__(self, tags: list[tuple[str, str, str]]) -> None:
        super().__init__()
        numbers: dict[tuple[int, str], int] = {}
        members = [[numbers.setdefault(value, len(numbers)) for value in enumerate(tag)] for tag in tags]
        self.members = nn.Buffer(torch.tensor(members), persistent=False)
        self.count = len(numbers)

    def forward(self, rows: Tensor) -> Tensor:
        return functional.embedding_bag(self.members, rows, mode="sum")

    def right_inverse(self, weight: Tensor) -> Tensor:
        return torch.randn(self.count, weight.shape[1]) * 0.02


class Encode(nn.Module):
    """From `features[sentence, size, feature]` to states that have seen no tags, and `scores[position, tag]`.

    With a transformer it also takes `pieces[2, sentence, size]`, the vectors of each word's first and last piece.
    """

    def __init__(self, recipe: FastRecipe, spec: AnnotatorSpec, vocabulary_size: int, piece_width: int) -> None:
        super().__init__()
        self.embeddings = SummedRows(vocabulary_size, recipe.embedding_width)
        self.input_norm = Norm(recipe.embedding_width)
        self.project = ToStream(recipe.embedding_width, recipe.width)
        if piece_width:
            self.from_pieces = nn.Linear(2 * piece_width, recipe.width)
            self.piece_norm = nn.LayerNorm(recipe.width, elementwise_affine=False)
            nn.init.normal_(self.project.weight, std=0.01)  # Spelling starts as a small correction.
        self.distances = Distances()
        self.blocks = nn.ModuleList(
            Block(recipe.width, recipe.attention_heads if number >= recipe.local_blocks else 0, recipe.dropout)
            for number in range(recipe.blocks - 1)
        )
        self.norm = Norm(recipe.width)
        self.tag_scores = nn.Linear(recipe.width, len(spec.tags))
        parametrize.register_parametrization(self.tag_scores, "weight", SharedRows(spec.tags))
        self.dropout = PooledDropout(recipe.dropout)

    def forward(self, features: Tensor, pieces: Tensor | None = None) -> tuple[Tensor, Tensor]:
        x = self.project(self.dropout(self.input_norm(self.embeddings(features))))
        if pieces is not None:
            x = x + self.piece_norm(self.from_pieces(self.dropout(torch.cat([pieces[0], pieces[1]], 2))))
        buckets = self.distances.grid(x.shape[1])
        for block in self.blocks:
            x = block(x, buckets)
        return x, self.tag_scores(self.dropout(self.norm(x)).flatten(0, 1))


class Refine(nn.Module):
    """From those states and `tags[sentence, size]` to `states[position]` and `arcs[sentence, head, dependent]`."""

    def __init__(self, recipe: FastRecipe, spec: AnnotatorSpec) -> None:
        super().__init__()
        self.tags = nn.Embedding(len(spec.tags), recipe.width)
        parametrize.register_parametrization(self.tags, "weight", SharedRows(spec.tags))
        self.distances = Distances()
        self.block = Block(recipe.width, recipe.attention_heads, recipe.dropout)
        self.norm = Norm(recipe.width)
        self.arcs = PairScorer(recipe.width, recipe.arc_width)
        self.dropout = PooledDropout(recipe.dropout)

    def forward(self, untagged: Tensor, tags: Tensor) -> tuple[Tensor, Tensor]:
        buckets = self.distances.grid(tags.shape[1])
        x = self.dropout(self.norm(self.block(untagged + self.dropout(self.tags(tags).to(untagged.dtype)), buckets)))
        return x.flatten(0, 1), self.arcs(x, buckets)


class Network(nn.ModuleDict):
    def __init__(
        self, recipe: FastRecipe, spec: AnnotatorSpec, vocabulary_size: int, transformer: Transformer | None = None
    ) -> None:
        super().__init__()
        self.width, self.part_width = recipe.width, recipe.part_width
        self.piece_width = transformer.width if transformer else 0
        if transformer:
            self["transformer"] = transformer
        self["encode"] = Encode(recipe, spec, vocabulary_size, self.piece_width)
        self["refine"] = Refine(recipe, spec)
        for kind in PART_KINDS["o3g"] if spec.dependencies and spec.dependencies.summed else ():
            self[f"{kind}_roles"] = RoleVectors(recipe.width, recipe.part_width, len(PART_ROLES[kind]))
            self[kind] = PartScorer(recipe.part_width, len(PART_ROLES[kind]))
        if spec.labeller:
            self["labels"] = LabelScorer(recipe.width, recipe.label_width, len(spec.labeller.labels))
        if spec.lemmatizer:
            self["lemmas"] = nn.Sequential(nn.Linear(recipe.width, len(spec.lemmatizer.edits)))
        if spec.constituents:
            self["spans"] = SpanScorer(recipe)
            self["span_labels"] = LabelScorer(recipe.width, 2 * recipe.label_width, len(spec.constituents.labels))

    def signatures(self) -> dict[str, Signature]:
        states, grid = (torch.zeros(15, self.width), (0,)), (torch.zeros(3, 5, self.width), (0, 1))
        pairs: Signature = [states, *((torch.zeros(7, dtype=torch.int64), (0,)) for _ in range(2))]
        pieces: Signature = [(torch.zeros(2, 3, 5, self.piece_width), (1, 2))] if self.piece_width else []
        signatures: dict[str, Signature] = {
            "transformer": [(torch.ones(3, 5, dtype=kind), (0, 1)) for kind in (torch.int64, torch.bool)],
            "encode": [(torch.zeros(3, 5, FEATURE_COUNT, dtype=torch.int32), (0, 1)), *pieces],
            "refine": [grid, (torch.zeros(3, 5, dtype=torch.int64), (0, 1))],
            "labels": pairs,
            "lemmas": [states],
            "spans": [grid],
            "span_labels": pairs,
        }
        for kind in PART_KINDS["o3g"]:
            signatures |= part_signatures(kind, states[0], self.part_width)
        return {name: signatures[name] for name in self}
