"""The `fast` network. Each child of `Network` becomes one ONNX graph of the same name."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize

from arcspan.chart.parts import PART_KINDS, PART_ROLES
from arcspan.neural.features import FEATURE_COUNT
from arcspan.stages.annotator import AnnotatorSpec
from arcspan.training.encoder import DISTANCE_BUCKETS, Block, Distances, PooledDropout
from arcspan.training.export import Signature
from arcspan.training.recipe import FastRecipe

_NEAR = 3  # A part tells apart distances between its words up to this.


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
    """From `features[sentence, size, feature]` to states that have seen no tags, and `scores[position, tag]`."""

    def __init__(self, recipe: FastRecipe, spec: AnnotatorSpec, vocabulary_size: int) -> None:
        super().__init__()
        self.embeddings = nn.Embedding(vocabulary_size, recipe.embedding_width)
        nn.init.normal_(self.embeddings.weight, std=0.03)
        self.input_norm = nn.LayerNorm(recipe.embedding_width)
        self.project = nn.Linear(recipe.embedding_width, recipe.width)
        self.distances = Distances()
        self.blocks = nn.ModuleList(
            Block(recipe.width, recipe.attention_heads if number else 0, recipe.dropout)
            for number in range(recipe.blocks - 1)
        )
        self.norm = nn.LayerNorm(recipe.width)
        self.tag_scores = nn.Linear(recipe.width, len(spec.tags))
        parametrize.register_parametrization(self.tag_scores, "weight", SharedRows(spec.tags))
        self.dropout = PooledDropout(recipe.dropout)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        rows = self.embeddings.weight.index_select(0, features.flatten())  # Its gradient is quicker than a call's.
        x = self.project(self.dropout(self.input_norm(rows.view(*features.shape, -1).sum(2))))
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
        self.norm = nn.LayerNorm(recipe.width)
        self.as_head, self.as_dependent = (nn.Linear(recipe.width, recipe.arc_width) for _ in range(2))
        self.head_reach, self.dependent_reach = (nn.Linear(recipe.width, DISTANCE_BUCKETS) for _ in range(2))
        self.scale = recipe.arc_width**-0.5
        self.dropout = PooledDropout(recipe.dropout)

    def forward(self, untagged: Tensor, tags: Tensor) -> tuple[Tensor, Tensor]:
        buckets = self.distances.grid(tags.shape[1])
        x = self.dropout(self.norm(self.block(untagged + self.dropout(self.tags(tags).to(untagged.dtype)), buckets)))
        arcs = (self.as_head(x) @ self.as_dependent(x).transpose(1, 2) * self.scale).float()
        buckets = buckets.expand(x.shape[0], -1, -1)
        reach = self.head_reach(x).gather(2, buckets) + self.dependent_reach(x).gather(2, buckets).transpose(1, 2)
        return x.flatten(0, 1), arcs + reach


class RoleVectors(nn.Module):
    """From `states[position]` to a vector for each position and role, as rows `position * roles + role`."""

    def __init__(self, width: int, part_width: int, roles: int) -> None:
        super().__init__()
        self.part_width = part_width
        self.linear = nn.Linear(width, roles * part_width)
        nn.init.constant_(self.linear.bias, 0.7)  # Factors near 1 let pairs of roles interact from the start.

    def forward(self, states: Tensor) -> Tensor:
        vectors: Tensor = self.linear(states).float().view(-1, self.part_width)
        return vectors


class PartScorer(nn.Module):
    """Scores the parts `positions[role, part]` by the product of their roles' vectors and one for their layout."""

    def __init__(self, part_width: int, roles: int) -> None:
        super().__init__()
        self.layouts = nn.Parameter(torch.full(((2 * _NEAR + 1) ** (roles - 1), part_width), 0.05))
        self.strides = nn.Buffer(
            (2 * _NEAR + 1) ** torch.arange(roles - 1, dtype=torch.int32)[:, None], persistent=False
        )
        with torch.no_grad():
            self.layouts[:, ::2] *= -1

    def forward(self, vectors: Tensor, positions: Tensor) -> Tensor:
        gaps = (positions[1:] - positions[:-1]).clamp(-_NEAR, _NEAR) + _NEAR
        product = self.layouts.index_select(0, (gaps * self.strides).sum(0))
        for rows in role_rows(positions):
            product = product * vectors.index_select(0, rows)
        return product.sum(1)


def role_rows(positions: Tensor) -> list[Tensor]:
    """For each role, the parts' rows in a table of vectors by position and role."""
    return [positions[role] * len(positions) + role for role in range(positions.shape[0])]


class LabelScorer(nn.Module):
    """`scores[word, label]` for the arcs from the positions `heads` to the positions `words`."""

    def __init__(self, width: int, label_width: int, label_count: int) -> None:
        super().__init__()
        self.as_head, self.as_dependent = nn.Linear(width, 2 * label_width), nn.Linear(width, 2 * label_width)
        self.distances = Distances()
        self.reach = nn.Embedding(DISTANCE_BUCKETS, 2 * label_width)
        nn.init.normal_(self.reach.weight, std=0.1)
        self.from_sum, self.from_product = (nn.Linear(2 * label_width, label_count) for _ in range(2))

    def forward(self, states: Tensor, heads: Tensor, words: Tensor) -> Tensor:
        head, word = (
            self.as_head(states).index_select(0, heads),
            self.as_dependent(states).index_select(0, words),
        )
        summed = (head + word + self.reach(self.distances(heads - words))).relu()
        scores: Tensor = self.from_sum(summed) + self.from_product(head * word)
        return scores


class Network(nn.ModuleDict):
    def __init__(self, recipe: FastRecipe, spec: AnnotatorSpec, vocabulary_size: int) -> None:
        super().__init__()
        self.width, self.part_width = recipe.width, recipe.part_width
        self["encode"] = Encode(recipe, spec, vocabulary_size)
        self["refine"] = Refine(recipe, spec)
        for kind in PART_KINDS["o3g"] if spec.dependencies.summed else ():
            self[f"{kind}_roles"] = RoleVectors(recipe.width, recipe.part_width, len(PART_ROLES[kind]))
            self[kind] = PartScorer(recipe.part_width, len(PART_ROLES[kind]))
        self["labels"] = LabelScorer(recipe.width, recipe.label_width, len(spec.labeller.labels))
        if spec.lemmatizer:
            self["lemmas"] = nn.Sequential(nn.Linear(recipe.width, len(spec.lemmatizer.edits)))

    def signatures(self) -> dict[str, Signature]:
        states = torch.zeros(15, self.width), (0,)
        signatures: dict[str, Signature] = {
            "encode": [(torch.zeros(3, 5, FEATURE_COUNT, dtype=torch.int32), (0, 1))],
            "refine": [
                (torch.zeros(3, 5, self.width), (0, 1)),
                (torch.zeros(3, 5, dtype=torch.int64), (0, 1)),
            ],
            "labels": [states, *((torch.zeros(7, dtype=torch.int64), (0,)) for _ in range(2))],
            "lemmas": [states],
        }
        for kind in PART_KINDS["o3g"]:
            signatures |= part_signatures(kind, states[0], self.part_width)
        return {name: signatures[name] for name in self}


def part_signatures(kind: str, states: Tensor, part_width: int) -> dict[str, Signature]:
    """Of the two graphs that `stages.dependencies.score_parts` calls."""
    positions = torch.zeros(len(PART_ROLES[kind]), 7, dtype=torch.int32)
    return {f"{kind}_roles": [(states, (0,))], kind: [(torch.zeros(60, part_width), (0,)), (positions, (1,))]}
