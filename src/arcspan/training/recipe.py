"""Recipes: TOML files of settings. `recipes/*.toml` explain each one, and a user's file is laid over one of them."""

import os
import sys
import tomllib
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from importlib import resources
from typing import Annotated, Any, Literal

import msgspec

from arcspan.errors import InputError, OptionError
from arcspan.files import FilePath, read_chunks, source_name, split_lines

_Seed = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
_Count = Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
_Width = Annotated[int, msgspec.Meta(ge=1, le=4096)]
_Share = Annotated[float, msgspec.Meta(ge=0, lt=1)]
_Weight = Annotated[float, msgspec.Meta(ge=0, le=100)]
_Order = Literal["o1", "o2sib", "o2g", "o3g"]


class FastRecipe(msgspec.Struct, tag_field="base", tag="fast"):
    seed: _Seed
    epochs: _Count | Literal["auto"]
    batch_words: _Count
    learning_rate: _Share
    weight_decay: _Share
    dropout: _Share
    word_dropout: _Share
    recased: _Share
    muon: bool
    agreement: _Weight
    grafted: _Share
    tag_weight: _Weight
    span_weight: _Weight
    span_share: Annotated[float, msgspec.Meta(gt=0, le=1)]
    first_order_share: _Share
    brackets_drawn: Annotated[float, msgspec.Meta(gt=0, le=100)]
    treebank_share: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    softness: _Weight
    most_features: _Count
    embedding_width: _Width
    width: _Width
    blocks: Annotated[int, msgspec.Meta(ge=2, le=48)]
    local_blocks: Annotated[int, msgspec.Meta(ge=0, le=48)]
    span_blocks: Annotated[int, msgspec.Meta(ge=0, le=48)]
    attention_heads: Annotated[int, msgspec.Meta(ge=1, le=64)]
    arc_width: _Width
    part_width: _Width
    label_width: _Width
    order: Literal[_Order, "auto"]
    decoder: Literal["projective", "crossing", "auto"]
    prune: _Share
    most_heads: _Count
    tokenizer_epochs: _Count


class AccurateRecipe(FastRecipe, tag="accurate"):
    encoder: str
    encoder_learning_rate: _Share
    frozen_layers: Annotated[int, msgspec.Meta(ge=0)]
    window: Annotated[int, msgspec.Meta(ge=8, le=4096)]


class PaperRecipe(msgspec.Struct, tag_field="base", tag="paper"):
    seed: _Seed
    epochs: _Count
    batch_words: _Count
    learning_rate: Annotated[float, msgspec.Meta(gt=0, le=10)]
    weight_decay: _Share
    window: Annotated[int, msgspec.Meta(ge=1, le=99)]
    embedding_width: _Width
    first_hidden: _Width
    second_hidden: _Width
    least_count: _Count
    embeddings: str
    orders: list[_Order]
    prune: _Share
    tagger: FastRecipe

    def __post_init__(self) -> None:
        if self.window % 2 == 0:
            raise ValueError("window must be odd")
        if "o1" not in self.orders or ("o3g" in self.orders and "o2sib" not in self.orders):
            raise ValueError("orders must hold o1, and o2sib if it holds o3g, since their scores are summed")


class _GrammarRecipe(msgspec.Struct, tag_field="base"):
    seed: _Seed
    tokenizer_epochs: _Count
    parent_annotation: bool
    markovisation: bool
    markov_order: Annotated[int, msgspec.Meta(ge=0, le=100)]
    prune: _Share


class PcfgRecipe(_GrammarRecipe, tag="pcfg"):
    pass


class LexicalisedRecipe(_GrammarRecipe, tag="lexicalised"):
    head_rules: str


Recipe = FastRecipe | AccurateRecipe | PaperRecipe | PcfgRecipe | LexicalisedRecipe
BUILT_IN = ("fast", "accurate", "paper", "pcfg", "lexicalised")
_SHAPE = (  # The settings that a continued model keeps.
    *("embedding_width", "width", "blocks", "local_blocks", "span_blocks", "attention_heads"),
    *("arc_width", "part_width", "label_width", "encoder", "window"),
)
_SIZES = {"tiny": range(40_000), "small": range(40_000, 150_000), "large": range(400_000, sys.maxsize)}  # In words.
_VARIANTS = (*_SIZES, "continued", "distilled")


def size_variants(words: int) -> list[str]:
    return [name for name, sizes in _SIZES.items() if words in sizes]


def shape_of(about: Mapping[str, Any]) -> dict[str, object]:
    """The settings that fix the shape of a saved model's network."""
    return {key: value for key, value in about["recipe"].items() if key in _SHAPE}


def load_recipe(
    recipe: FilePath = "fast",
    settings: Mapping[str, object] | None = None,
    variants: Collection[str] = (),
    defaults: Mapping[str, object] | None = None,
) -> Recipe:
    """The built-in settings, its tables named in `variants`, `defaults`, a user's file and `settings`, in that order.

    A key of `settings` may name one in a table, as `tagger.epochs` does.
    """
    if isinstance(recipe, str) and recipe in BUILT_IN:
        values = _built_in(recipe, variants, defaults)
    elif os.fspath(recipe).lower().endswith(".toml"):
        try:
            lines = split_lines(read_chunks(recipe, advice="save it as UTF-8"))
            given = tomllib.loads("".join(line.rstrip("\r\n") + "\n" for line in lines))
            base = given.pop("base", "fast")
            if base not in BUILT_IN:
                raise ValueError(f"base must be one of {', '.join(BUILT_IN)}, not {base!r}")
            values = _built_in(base, variants, defaults)
            _changed(values, _with_variants(given, variants))
        except ValueError as error:
            raise InputError(str(error), source_name(recipe)) from None
    else:
        raise OptionError(f"the recipe must be {', '.join(BUILT_IN)} or a .toml file, not {recipe!r}")
    try:
        return _changed(values, settings or {})
    except ValueError as error:
        raise OptionError(str(error)) from None


def _built_in(
    name: str, variants: Collection[str] = (), defaults: Mapping[str, object] | None = None
) -> dict[str, Any]:
    values = tomllib.loads(resources.files("arcspan.training").joinpath(f"recipes/{name}.toml").read_text("utf-8"))
    if name == "accurate":
        values = _built_in("fast") | values
    values = _with_variants(values, variants)
    values |= {key: value for key, value in (defaults or {}).items() if key in values}
    if "tagger" in values:
        values["tagger"] = _built_in("fast") | values["tagger"]
    return values


def _with_variants(values: dict[str, Any], variants: Collection[str]) -> dict[str, Any]:
    """The settings outside the tables of variants, and over them those of the tables named."""
    tables = {name: table for name, table in values.items() if name in _VARIANTS and isinstance(table, dict)}
    chosen = {key: value for key, value in values.items() if key not in tables}
    for variant in variants:
        chosen |= tables.get(variant, {})
    return chosen


def _changed(values: dict[str, Any], changes: Mapping[str, object]) -> Recipe:
    _overlay(values, changes)
    try:
        recipe: Recipe = msgspec.convert(values, Recipe, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"a bad setting: {str(error).replace('$.', '')}") from None
    return recipe


def _overlay(values: dict[str, Any], changes: Mapping[str, object]) -> None:
    known = [key for key in values if key != "base"]
    for path, value in changes.items():
        key, _, inner = path.partition(".")
        if key not in known or (inner and not isinstance(values[key], dict)):
            raise ValueError(f"there is no setting {path!r}; try {', '.join(get_close_matches(key, known) or known)}")
        if inner:
            _overlay(values[key], {inner: value})
        elif isinstance(values[key], dict) and isinstance(value, dict):
            _overlay(values[key], value)
        elif isinstance(values[key], list) and isinstance(value, str):
            values[key] = [item.strip(" []\"'") for item in value.split(",")]
        else:
            values[key] = os.fspath(value) if isinstance(value, os.PathLike) else value
