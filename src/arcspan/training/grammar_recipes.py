"""The settings of the recipes that count a grammar off a treebank. `recipes/*.toml` explain each one."""

from typing import Annotated

import msgspec


class _GrammarRecipe(msgspec.Struct, tag_field="base"):
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
    tokenizer_epochs: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
    parent_annotation: bool
    markovisation: bool
    markov_order: Annotated[int, msgspec.Meta(ge=0, le=100)]
    prune: Annotated[float, msgspec.Meta(ge=0, lt=1)]


class PcfgRecipe(_GrammarRecipe, tag="pcfg"):
    pass


class LexicalisedRecipe(_GrammarRecipe, tag="lexicalised"):
    head_rules: str
