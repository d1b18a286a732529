"""Zhang and Zhao's network for one kind of part, cut in two where their precomputation (§4.6) cuts it.

The first layer is linear in the windows and distances, so it is exactly a sum of one vector for each role's
word and one for each distance. `WindowVectors` computes those once; `WindowScorer` does the rest for each part.
"""

import torch
from torch import Tensor, nn

from arcspan.chart.parts import PART_ROLES
from arcspan.chart.projective import GRANDPARENT, HEAD, SIBLING
from arcspan.stages.word_windows import NO_GRANDPARENT, NO_LEFT_SIBLING, NO_RIGHT_SIBLING
from arcspan.training.export import Signature
from arcspan.training.recipe import PaperRecipe
from arcspan.training.scorers import part_signatures, role_rows

_LONGEST_DISTANCE = 10
_DISTANCE_COUNT = 2 * _LONGEST_DISTANCE + 1
_EMBEDDING_SPREAD, _WEIGHT_SPREAD = 0.2, 0.03  # Standard deviations at the start.
_STAND_INS = (NO_LEFT_SIBLING, NO_RIGHT_SIBLING, NO_GRANDPARENT)  # Each fills a whole window.


class WindowVectors(nn.Module):
    """From `windows[position, slot]` to rows `position * roles + role`. The stand-ins are the first positions."""

    def __init__(self, recipe: PaperRecipe, roles: int, row_count: int) -> None:
        super().__init__()
        self.first_hidden = recipe.first_hidden
        self.embeddings = nn.Parameter(torch.randn(row_count, recipe.embedding_width) * _EMBEDDING_SPREAD)
        self.first = nn.Linear(2 * recipe.window * recipe.embedding_width, roles * recipe.first_hidden)
        windows = [[row, row + 1] * recipe.window for row in _STAND_INS]
        self.stand_ins = nn.Buffer(torch.tensor(windows, dtype=torch.int32), persistent=False)
        nn.init.normal_(self.first.weight, std=_WEIGHT_SPREAD)
        nn.init.zeros_(self.first.bias)

    def forward(self, windows: Tensor) -> Tensor:
        windows = torch.cat([self.stand_ins, windows])
        inputs = self.embeddings.index_select(0, windows.flatten()).view(windows.shape[0], -1)
        vectors: Tensor = self.first(inputs).view(-1, self.first_hidden)
        return vectors


class WindowScorer(nn.Module):
    """The log-odds that each of the parts `positions[role, part]` is in the tree."""

    def __init__(self, recipe: PaperRecipe, kind: str) -> None:
        super().__init__()
        self.roles = PART_ROLES[kind]
        self.distances = nn.Parameter(torch.randn(_DISTANCE_COUNT, recipe.embedding_width) * _EMBEDDING_SPREAD)
        slots = (len(self.roles) - 1, recipe.embedding_width, recipe.first_hidden)
        self.first = nn.Parameter(torch.randn(slots) * _WEIGHT_SPREAD)
        self.second = nn.Linear(recipe.first_hidden, recipe.second_hidden)
        self.output = nn.Linear(recipe.second_hidden, 2)
        nn.init.xavier_uniform_(self.second.weight)
        nn.init.xavier_uniform_(self.output.weight)

    def forward(self, vectors: Tensor, positions: Tensor) -> Tensor:
        head, dependent = positions[self.roles.index(HEAD)], positions[-1]
        nodes, distances = [], []
        for number, role in enumerate(self.roles):
            node = positions[number] + len(_STAND_INS)
            if role == SIBLING:
                node = torch.where(positions[number] == head, (dependent > head).to(node.dtype), node)
            elif role == GRANDPARENT:
                node = torch.where(positions[number] == head, _STAND_INS.index(NO_GRANDPARENT), node)
            if role != HEAD:
                distances.append(positions[number] - head if role == GRANDPARENT else head - positions[number])
            nodes.append(node)
        first, *others = [vectors.index_select(0, rows) for rows in role_rows(torch.stack(nodes))]
        tables = [self.distances @ weights for weights in self.first]
        rows = [distance.clamp(-_LONGEST_DISTANCE, _LONGEST_DISTANCE) + _LONGEST_DISTANCE for distance in distances]
        while len(tables) > 1 and torch.onnx.is_in_onnx_export():  # Fixed tables can be summed once, as they load.
            tables.append((tables.pop()[None] + tables.pop()[:, None]).flatten(0, 1))
            rows.append(rows.pop() + rows.pop() * (len(tables[-1]) // _DISTANCE_COUNT))
        others += [table.index_select(0, chosen) for table, chosen in zip(tables, rows)]
        logits: Tensor = self.output(self.second(sum(others, first).tanh()).tanh())
        return logits[:, 1] - logits[:, 0]


class PaperNetwork(nn.ModuleDict):
    def __init__(self, recipe: PaperRecipe, kind: str, row_count: int) -> None:
        super().__init__()
        self.kind, self.recipe = kind, recipe
        self[f"{kind}_roles"] = WindowVectors(recipe, len(PART_ROLES[kind]), row_count)
        self[kind] = WindowScorer(recipe, kind)

    def forward(self, windows: Tensor, positions: Tensor) -> Tensor:
        scores: Tensor = self[self.kind](self[f"{self.kind}_roles"](windows), positions)
        return scores

    def signatures(self) -> dict[str, Signature]:
        windows = torch.zeros(15, 2 * self.recipe.window, dtype=torch.int32)
        return part_signatures(self.kind, windows, self.recipe.first_hidden)
