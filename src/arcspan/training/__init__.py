"""`arcspan.train`. PyTorch is imported only after the call and the data have been checked."""

import os
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from arcspan.errors import ArcspanError, OptionError, OutputError
from arcspan.files import STANDARD_STREAM, FilePath, format_suffix, refuse_overwriting, source_name
from arcspan.training.recipe import load_recipe
from arcspan.training.treebanks import Treebanks, as_list, read_checked

if TYPE_CHECKING:
    from arcspan.parser import Parser


def train(
    train: Treebanks,
    dev: Treebanks,
    output: FilePath,
    *,
    recipe: FilePath = "fast",
    settings: Mapping[str, object] | None = None,
    encoding: str = "utf-8",
) -> "Parser":
    """Train on one or more CoNLL-U files or documents, keep the epoch that is best on `dev`, and save it.

    `settings` override the recipe's. After a kill, the same call goes on from the last finished epoch.
    """
    chosen = load_recipe(recipe, settings)
    train_sources, dev_sources = as_list(train), as_list(dev)
    _check_output(
        output,
        [path for path in (*train_sources, *dev_sources, recipe) if isinstance(path, str | os.PathLike)],
    )
    if not all(map(find_spec, ("torch", "onnx", "onnxscript"))):
        raise ArcspanError('training needs the train extra: run pip install ".[train]" in arcspan\'s folder')
    treebanks = [read_checked(source, encoding) for source in train_sources]
    dev_treebanks = [read_checked(source, encoding) for source in dev_sources]

    from arcspan.training.run import run

    return run(treebanks, dev_treebanks, chosen, output)


def _check_output(output: FilePath, inputs: list[FilePath]) -> None:
    refuse_overwriting(output, inputs)
    path = Path(output)
    if output == STANDARD_STREAM or format_suffix(path) != path.suffix.lower():
        raise OptionError("a model is a file that is compressed already; name it like my.arcspan")
    if path.is_dir() or not os.access(path.resolve().parent, os.W_OK):
        raise OutputError(
            f"{source_name(output)}: cannot be written: it is a folder, or its folder is missing or read-only"
        )
