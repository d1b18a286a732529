"""`arcspan.train`. PyTorch is imported only after the call and the data have been checked."""

import os
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from arcspan.errors import ModelError, OptionError, OutputError, missing_extra
from arcspan.files import STANDARD_STREAM, FilePath, ends_in_slash, format_suffix, refuse_overwriting, source_name
from arcspan.training.recipe import (
    AccurateRecipe,
    FastRecipe,
    LexicalisedRecipe,
    PaperRecipe,
    PcfgRecipe,
    Recipe,
    load_recipe,
    shape_of,
    size_variants,
)
from arcspan.training.treebanks import Treebank, Treebanks, all_sentences, as_list, held_out, read_checked, with_only

if TYPE_CHECKING:
    from arcspan.model_file import ModelFile
    from arcspan.parser import Parser

BUNDLED_NAME = "bundled"
DEVICES = ("cpu", "cuda")


def train(
    train: Treebanks,
    dev: Treebanks | None = None,
    output: FilePath | None = None,
    *,
    recipe: FilePath | None = None,
    settings: Mapping[str, object] | None = None,
    init: FilePath | None = None,
    teacher: FilePath | None = None,
    raw: FilePath | Sequence[FilePath] = (),
    device: str | None = None,
    encoding: str = "utf-8",
) -> "Parser":
    """Train on one or more treebanks, in CoNLL-U or brackets, keep the epoch that is best on `dev`, and save it.

    Without `dev`, a tenth is held out. The recipe is `fast`, or that of `init`, a model to go on from; `settings`
    override its own. A `teacher` model labels the `raw` text files for the new one. Either model may be "bundled".
    After a kill, the same call goes on from the last finished epoch.
    """
    from arcspan.parser import Parser

    raw = [raw] if isinstance(raw, str | os.PathLike) else list(raw)
    if output is None:
        raise OptionError("name the model file to write, as in output='my.arcspan'")
    if (teacher is None) != (not raw):
        raise OptionError("distillation needs both a teacher and raw text")
    if device not in (None, *DEVICES):
        raise OptionError(f"the device must be {' or '.join(DEVICES)}, not {device!r}")
    train_sources, dev_sources = as_list(train), [] if dev is None or dev == () or dev == [] else as_list(dev)
    inputs = (*train_sources, *dev_sources, *raw, recipe, init, teacher)
    _check_output(output, [path for path in inputs if isinstance(path, str | os.PathLike)])
    start, tutor = _neural_model(init), _neural_model(teacher)
    chosen = _recipe(recipe, settings, start, tutor)
    if isinstance(chosen, FastRecipe | PaperRecipe) and not all(map(find_spec, ("torch", "onnx", "onnxscript"))):
        raise missing_extra("train", "this recipe")
    if isinstance(chosen, AccurateRecipe) and not find_spec("transformers"):
        raise missing_extra("train", "this recipe")
    treebanks = [read_checked(source, encoding) for source in train_sources]
    dev_treebanks = [read_checked(source, encoding) for source in dev_sources]
    heads, trees = isinstance(chosen, FastRecipe | PaperRecipe), not isinstance(chosen, PaperRecipe)
    treebanks = whole = [with_only(treebank, heads, trees, "this recipe learns from") for treebank in treebanks]
    if not dev_sources:
        treebanks, dev_treebanks = held_out(treebanks)
    inherited = {graph for model in (start, tutor) if model for graph in model.graphs}
    heads = "labels" in inherited or any(one.has_heads for one in all_sentences(treebanks))
    trees = "spans" in inherited or any(sentence.tree for sentence in all_sentences(treebanks))
    dev_treebanks = [with_only(treebank, heads, trees, "the training data has") for treebank in dev_treebanks]

    if not (start or tutor):
        chosen = load_recipe(recipe or "fast", settings, size_variants(sum(map(len, all_sentences(treebanks)))))
    if isinstance(chosen, PcfgRecipe | LexicalisedRecipe):
        model = _train_grammar(treebanks, dev_treebanks, whole, chosen)
        model.save(output)
        return Parser(model)
    from arcspan.training.loop import using_device
    from arcspan.training.run import Sources, run

    with using_device(device):
        return Parser(run(Sources(treebanks, dev_treebanks, start, tutor, raw, encoding), chosen, output))


def _neural_model(path: FilePath | None) -> "ModelFile | None":
    from arcspan.model_file import BUNDLED, ModelFile

    if path is None:
        return None
    model = ModelFile.read(BUNDLED if path == BUNDLED_NAME else path)
    if "annotator" not in model.stages:
        raise ModelError("a grammar cannot be gone on from, or teach; give a neural model", model.source)
    return model


def _recipe(
    recipe: FilePath | None,
    settings: Mapping[str, object] | None,
    init: "ModelFile | None",
    teacher: "ModelFile | None",
) -> Recipe:
    if init and "weights" not in init.arrays:
        cause = "only a fast or accurate model in format 2 or later can be gone on from; this one can be a teacher"
        raise ModelError(cause, init.source)
    base, shape = (init.about["recipe"]["base"], shape_of(init.about)) if init else ("fast", {})
    variants = [name for name, model in (("distilled", teacher), ("continued", init)) if model]
    chosen = load_recipe(recipe or base, settings, variants, shape)
    if variants and not isinstance(chosen, FastRecipe):
        raise OptionError("only the fast and accurate recipes can go on from a model, or learn from a teacher")
    if init and chosen.__struct_config__.tag != base:
        raise OptionError(f"the model to go on from has the {base} recipe, so this run must too")
    if changed := [key for key, value in shape.items() if getattr(chosen, key) != value]:
        raise OptionError(f"the model to go on from has {changed[0]} = {shape[changed[0]]}, which cannot change")
    return chosen


def _train_grammar(
    treebanks: list[Treebank], dev: list[Treebank], whole: list[Treebank], recipe: PcfgRecipe | LexicalisedRecipe
) -> "ModelFile":
    """Nothing is fitted on dev, so what was held out of the `whole` treebanks is counted too, once it is scored."""
    import msgspec

    from arcspan.model_file import ModelFile
    from arcspan.training.finishing import finish
    from arcspan.training.grammars import train_grammar

    def counted(sources: list[Treebank]) -> ModelFile:
        spec, arrays = train_grammar(all_sentences(sources), recipe)
        return ModelFile({}, {"grammar": msgspec.Raw(msgspec.json.encode(spec))}, arrays, {})

    model = finish(counted(treebanks), treebanks, dev, recipe)
    if sum(len(one.sentences) for one in whole) > sum(len(one.sentences) for one in treebanks):
        final = counted(whole)
        model.stages, model.arrays = model.stages | final.stages, model.arrays | final.arrays
        model.about["trained on"] = list(map(str, whole))
    return model


def _check_output(output: FilePath, inputs: list[FilePath]) -> None:
    refuse_overwriting(output, inputs)
    path = Path(output)
    if output == STANDARD_STREAM or format_suffix(path) != path.suffix.lower():
        raise OptionError("a model is a file that is compressed already; name it like my.arcspan")
    if ends_in_slash(output) or path.is_dir() or not os.access(path.resolve().parent, os.W_OK):
        raise OutputError(
            f"{source_name(output)}: cannot be written: it is a folder, or its folder is missing or read-only"
        )
