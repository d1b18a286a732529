"""The small networks that score pairs of words, high-order parts, labels and spans from an encoder's states."""

import torch
from torch import Tensor, nn

from arcspan.chart.parts import PART_ROLES
from arcspan.training.encoder import DISTANCE_BUCKETS, Block, Distances, Norm, PooledDropout, ToStream
from arcspan.training.export import Signature
from arcspan.training.recipe import FastRecipe

_NEAR = 3  # A part tells apart distances between its words up to this.


class PairScorer(nn.Module):
    """`scores[sentence, i, j]`: a product of the two words' vectors, and each one's liking for their distance."""

    def __init__(self, width: int, pair_width: int) -> None:
        super().__init__()
        self.as_first, self.as_second = (nn.Linear(width, pair_width) for _ in range(2))
        self.first_reach, self.second_reach = (nn.Linear(width, DISTANCE_BUCKETS) for _ in range(2))
        self.scale = pair_width**-0.5

    def forward(self, x: Tensor, buckets: Tensor) -> Tensor:
        products = (self.as_first(x) @ self.as_second(x).transpose(1, 2) * self.scale).float()
        buckets = buckets.expand(x.shape[0], -1, -1)
        reach = self.first_reach(x).gather(2, buckets) + self.second_reach(x).gather(2, buckets).transpose(1, 2)
        scores: Tensor = products + reach
        return scores


class SpanScorer(nn.Module):
    """From `states[sentence, size]` to its own `states[position]`, and the log odds `[sentence, first, last]`."""

    def __init__(self, recipe: FastRecipe) -> None:
        super().__init__()
        self.project = ToStream(recipe.width, recipe.width)
        self.distances = Distances()
        self.blocks = nn.ModuleList(
            Block(recipe.width, recipe.attention_heads, recipe.dropout) for _ in range(recipe.span_blocks)
        )
        self.norm = Norm(recipe.width)
        self.pairs = PairScorer(recipe.width, recipe.arc_width)
        nn.init.constant_(self.pairs.first_reach.bias, -3.0)  # Few spans are phrases.
        self.dropout = PooledDropout(recipe.dropout)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x, buckets = self.project(x), self.distances.grid(x.shape[1])
        for block in self.blocks:
            x = block(x, buckets)
        x = self.dropout(self.norm(x))
        return x.flatten(0, 1), self.pairs(x, buckets)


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
    """`scores[word, label]` for the arcs, or the spans, from the positions `heads` to the positions `words`."""

    def __init__(self, width: int, label_width: int, label_count: int) -> None:
        super().__init__()
        self.as_head, self.as_dependent = nn.Linear(width, 2 * label_width), nn.Linear(width, 2 * label_width)
        self.distances = Distances()
        self.reach = nn.Embedding(DISTANCE_BUCKETS, 2 * label_width)
        nn.init.normal_(self.reach.weight, std=0.1)
        self.from_sum, self.from_product = (nn.Linear(2 * label_width, label_count) for _ in range(2))

    def forward(self, states: Tensor, heads: Tensor, words: Tensor) -> Tensor:
        head, word = (self.as_head(states).index_select(0, heads), self.as_dependent(states).index_select(0, words))
        summed = (head + word + self.reach(self.distances(heads - words))).relu()
        scores: Tensor = self.from_sum(summed) + self.from_product(head * word)
        return scores


def part_signatures(kind: str, states: Tensor, part_width: int) -> dict[str, Signature]:
    """Of the two graphs that `stages.dependencies.score_parts` calls."""
    positions = torch.zeros(len(PART_ROLES[kind]), 7, dtype=torch.int32)
    return {f"{kind}_roles": [(states, (0,))], kind: [(torch.zeros(60, part_width), (0,)), (positions, (1,))]}
