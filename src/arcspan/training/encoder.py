"""The fast encoder: blocks of attention, a mix with the neighbouring words, and a wide ReLU layer."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_HEAD_WIDTH = 32
_MASK_COUNT = 200
_DISTANCE_STEPS = (1, 2, 3, 4, 5, 7, 10, 15, 24)  # Where each bucket of distances begins.
DISTANCE_BUCKETS = 2 * len(_DISTANCE_STEPS) + 1


class Norm(nn.LayerNorm):
    """Its input must be a sum of table rows and of outputs of `ToStream`, which the export then centres."""

    def __init__(self, width: int) -> None:
        super().__init__(width, bias=False)


class ToStream(nn.Linear):
    """A layer whose output is only ever read through a `Norm`."""


class SummedRows(nn.Module):
    """A word's vector is the sum of its features' rows."""

    def __init__(self, rows: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(rows, width) * 0.03)

    def forward(self, features: Tensor) -> Tensor:
        rows = self.weight.index_select(0, features.flatten())  # Its gradient is quicker than an embedding's.
        return rows.view(*features.shape, -1).sum(2)


class Distances(nn.Module):
    """Signed distances, in buckets that widen."""

    def __init__(self) -> None:
        super().__init__()
        distances = torch.arange(-_DISTANCE_STEPS[-1], _DISTANCE_STEPS[-1] + 1)
        steps = torch.bucketize(distances.abs(), torch.tensor(_DISTANCE_STEPS), right=True)
        self.buckets = nn.Buffer(len(_DISTANCE_STEPS) + distances.sign() * steps, persistent=False)

    def forward(self, distances: Tensor) -> Tensor:
        limit = _DISTANCE_STEPS[-1]
        return self.buckets.index_select(0, distances.clamp(-limit, limit).flatten() + limit).view_as(distances)

    def grid(self, size: int) -> Tensor:
        """`[i, j]`: the bucket of j - i."""
        places = torch.arange(size, device=self.buckets.device)
        return self.forward(places[None, :] - places[:, None])


class PooledDropout(nn.Module):
    """Dropout in which each word takes one of a few hundred fresh masks: random numbers are slow on a CPU."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.rate or x.is_cuda:
            return functional.dropout(x, self.rate, self.training)
        masks = functional.dropout(x.new_ones(_MASK_COUNT, x.shape[2]), self.rate)
        return x * masks.index_select(
            0, torch.randint(_MASK_COUNT, (x.shape[0] * x.shape[1],), device=x.device)
        ).view_as(x)


class Attention(nn.Module):
    """Each query also scores the distance to each key."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = Norm(width)
        self.queries, self.keys, self.values = (nn.Linear(width, heads * _HEAD_WIDTH) for _ in range(3))
        self.distances = nn.Linear(width, heads * DISTANCE_BUCKETS)
        self.output = ToStream(heads * _HEAD_WIDTH, width)
        with torch.no_grad():  # The heads start with nearer and wider views.
            nearness = -(torch.arange(DISTANCE_BUCKETS) - DISTANCE_BUCKETS // 2).abs()
            self.distances.bias.copy_((torch.linspace(0.8, 0.1, heads)[:, None] * nearness).flatten())

    def forward(self, x: Tensor, buckets: Tensor) -> Tensor:
        x = self.norm(x)
        queries, keys, values, by_distance = (
            layer(x).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for layer in (self.queries, self.keys, self.values, self.distances)
        )
        scores = queries @ keys.transpose(2, 3) * _HEAD_WIDTH**-0.5
        scores = scores + by_distance.gather(3, buckets.expand(x.shape[0], self.heads, -1, -1))
        attended: Tensor = self.output((scores.softmax(3) @ values).transpose(1, 2).flatten(2))
        return attended


class FeedForward(nn.Module):
    """Mixes each word with the one before and the one after, channel by channel, and applies a wide ReLU layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Parameter(torch.randn(3, width) * 0.5 + torch.tensor([[0.0], [0.5], [0.0]]))
        self.expand, self.contract = nn.Linear(width, 2 * width), ToStream(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        before, here, after = self.mix.to(x.dtype)
        padded = functional.pad(x, (0, 0, 1, 1))
        changes: Tensor = self.contract(self.expand(padded[:, :-2] * before + x * here + padded[:, 2:] * after).relu())
        return changes


class Block(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.attention = Attention(width, heads) if heads else None
        self.norm = Norm(width)
        self.feed_forward = FeedForward(width)
        self.dropout = PooledDropout(dropout)

    def forward(self, x: Tensor, buckets: Tensor) -> Tensor:
        if self.attention:
            x = x + self.dropout(self.attention(x, buckets))
        changed: Tensor = x + self.dropout(self.feed_forward(self.norm(x)))
        return changed
