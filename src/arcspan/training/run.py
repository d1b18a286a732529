"""One run of a neural recipe, from checked treebanks to a saved model."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
import torch

from arcspan import __version__
from arcspan.errors import InputError, OptionError
from arcspan.files import FilePath, source_name
from arcspan.model_file import ModelFile
from arcspan.syntax.sentence import BLANK, Sentence
from arcspan.training.checkpoint import Checkpoint
from arcspan.training.corpus import Corpus
from arcspan.training.earlier import Earlier
from arcspan.training.fast import Material, search_of, train_fast
from arcspan.training.finishing import finish, words_of
from arcspan.training.loop import training_device
from arcspan.training.paper import train_paper
from arcspan.training.recipe import FastRecipe, PaperRecipe
from arcspan.training.teaching import Teacher, distinct_sentences, read_raw, teach
from arcspan.training.treebanks import Treebank, all_sentences, fingerprint, merged, with_only

_log = logging.getLogger("arcspan")


class Sources(NamedTuple):
    treebanks: Sequence[Treebank]
    dev: Sequence[Treebank]
    init: ModelFile | None
    teacher: ModelFile | None
    raw: Sequence[FilePath]
    encoding: str


def run(sources: Sources, recipe: FastRecipe | PaperRecipe, output: FilePath) -> ModelFile:
    treebanks, dev = sources.treebanks, sources.dev
    device = "GPU" if training_device().type == "cuda" else "CPU"
    _log.info("training on the %s, from %s", device, " and ".join(map(str, treebanks)))
    init, teacher = (Earlier(model) if model else None for model in (sources.init, sources.teacher))
    earlier = [model for model in (init, teacher) if model]
    if teacher:
        _check_tags(teacher, treebanks)
    raw = _raw_sentences(sources, teacher) if teacher else []
    models = [hashlib.sha256(b"".join(model.file.graphs.values())).hexdigest() for model in earlier]
    data = fingerprint(
        msgspec.json.encode([__version__, models, len(all_sentences(dev))]), [*treebanks, *dev, Treebank("", raw)]
    )
    checkpoint = Checkpoint(output, data + hashlib.sha256(msgspec.json.encode(recipe)).hexdigest())
    taught = Checkpoint(f"{output}.teacher", data)  # Other settings can use the same lessons.

    sentences = merged(all_sentences(treebanks))
    if isinstance(recipe, PaperRecipe):
        trained = train_paper(sentences, all_sentences(dev), recipe, checkpoint)
    else:
        sentences = _completed(sentences, init) if init and not teacher and init.knows(sentences) else sentences
        material = Material.of(sentences, search_of(recipe), [model.spec for model in earlier])
        if not teacher:  # A head that nothing teaches would decay.
            if not any(sentence.tree for sentence in sentences):
                material.spec.constituents = None
            if not any(one.has_heads for one in sentences):
                material.spec.dependencies = material.spec.labeller = None
            heads, trees = bool(material.spec.dependencies), bool(material.spec.constituents)
            dev = [with_only(treebank, heads, trees, "the training data has") for treebank in dev]
        if recipe.grafted:
            material = material.with_grafts(sentences, recipe.seed)
        if teacher:
            material = material._replace(lessons=_lessons(teacher, material, raw, taught))
        trained = train_fast(material, all_sentences(dev), recipe, checkpoint, init)
    if init:
        trained.about["continued from"] = [init.name, *map(str, init.file.about.get("trained on", []))]
    if teacher:
        trained.about["taught by"] = f"{teacher.name}, on {sum(map(len, raw)):,} words of raw text"
    model = finish(trained.exported(sentences, recipe.seed), treebanks, dev, recipe, [m.file for m in earlier])
    model.save(output)
    checkpoint.remove()
    taught.remove()
    return model


def _check_tags(teacher: Earlier, treebanks: Sequence[Treebank]) -> None:
    """Else the student would learn to leave UPOS blank."""
    has_upos = any(tag != BLANK for sentence in all_sentences(treebanks) for tag in sentence.upos)
    if has_upos and all(upos == BLANK for upos, _, _ in teacher.spec.tags):
        raise OptionError(f"the treebanks have UPOS, which {teacher.name} lacks; use a teacher that has it")


def _raw_sentences(sources: Sources, teacher: Earlier) -> list[Sentence]:
    split = (sentence for path in sources.raw for sentence in read_raw(teacher.parser, path, sources.encoding))
    sentences = list(distinct_sentences(split, all_sentences(sources.dev)))
    if not sentences:
        raise InputError("the raw text has no sentences that dev lacks", source_name(sources.raw[0]))
    return sentences


def _lessons(teacher: Earlier, material: Material, raw: list[Sentence], checkpoint: Checkpoint) -> list[Corpus]:
    on_gpu = training_device().type == "cuda" and teacher.spec.pieces is not None
    reader = Teacher(teacher.spec, teacher.vocabulary, teacher.graphs(on_gpu), material.spec, on_gpu)
    return teach(reader, raw, 1 if on_gpu else torch.get_num_threads(), checkpoint)


def _completed(sentences: list[Sentence], init: Earlier) -> list[Sentence]:
    """A kind of tree that the new data lacks is filled in by the earlier model, so that it is not forgotten."""
    if init.spec.constituents and not any(sentence.tree for sentence in sentences):
        _log.info("%s fills in the brackets that the treebanks lack", init.name)
        parsed = init.parser(map(words_of, sentences), constituents=True, dependencies=False)
        return [replace(sentence, tree=found.tree) for sentence, found in zip(sentences, parsed)]
    if init.spec.dependencies and not any(one.has_heads for one in sentences):
        _log.info("%s fills in the heads that the treebanks lack", init.name)
        return init.parser(sentences, keep="xpos").sentences
    return sentences
