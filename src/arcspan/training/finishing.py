"""The last steps of any recipe: the tokenizer, and the scores of the result. These need no PyTorch."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from arcspan import __version__
from arcspan.evaluation import evaluate
from arcspan.model_file import ModelFile
from arcspan.neural.graph import Array
from arcspan.parser import Parser
from arcspan.syntax.sentence import Sentence
from arcspan.training.raw_text import as_typed, paragraphs_of
from arcspan.training.recipe import PaperRecipe, Recipe
from arcspan.training.tokenizer import train_tokenizer
from arcspan.training.treebanks import Treebank, all_sentences

_SHOWN = ("Words", "Sentences", "UAS", "LAS", "F1")
_PATHS = ("encoder", "embeddings", "head_rules")

_log = logging.getLogger("arcspan")


def words_of(gold: Sentence) -> Sentence:
    sentence = Sentence.from_forms(gold.forms)
    sentence.multiwords = gold.multiwords
    return sentence


def dev_scores(
    dev: Sequence[Sentence], parse: Callable[[list[Sentence], bool], Iterable[Sentence]], trees: bool = True
) -> dict[str, float]:
    """`parse(gold, for_trees)` is called for the sentences with heads, and for those with trees."""
    scores: dict[str, float] = {}
    if gold := [replace(sentence, tree=None) for sentence in dev if sentence.has_heads]:
        scores |= evaluate(gold, parse(gold, False))
    if gold := [replace(s, heads=[None] * len(s)) for s in dev if s.tree and trees]:
        scores |= evaluate(gold, parse(gold, True))
    return scores


def finish(
    model: ModelFile,
    treebanks: Sequence[Treebank],
    dev: Sequence[Treebank],
    recipe: Recipe,
    earlier: Sequence[ModelFile] = (),
) -> ModelFile:
    """The tokenizer of an `earlier` model is taken over unless a new one does clearly better on dev."""
    _log.info("training the tokenizer")
    epochs = (recipe.tagger if isinstance(recipe, PaperRecipe) else recipe).tokenizer_epochs
    tokenizer = train_tokenizer([treebank.sentences for treebank in treebanks], epochs, recipe.seed)
    settings = msgspec.to_builtins(recipe)
    # A shared model tells nothing about its maker's disk.
    settings |= {key: Path(settings[key]).name for key in _PATHS if settings.get(key) and Path(settings[key]).exists()}
    about = {"arcspan": __version__, "recipe": settings, "trained on": list(map(str, treebanks))}
    about |= {"chosen on": list(map(str, dev)), **model.about}
    tokenizers = [(msgspec.Raw(msgspec.json.encode(tokenizer.expansions)), tokenizer.arrays)]
    tokenizers += [(one.stages["tokenizer"], _tokenizer_arrays(one)) for one in earlier]
    models = [ModelFile(about, model.stages | {"tokenizer": s}, model.arrays | a, model.graphs) for s, a in tokenizers]

    gold = list(map(as_typed, all_sentences(dev)))
    headed = [[one for one in treebank.sentences if one.has_heads] for treebank in dev]
    running = list(filter(None, headed)) or [treebank.sentences for treebank in dev]
    raw = [paragraph.text for sentences in running for paragraph in paragraphs_of(sentences)]
    raw_gold = [replace(as_typed(sentence), tree=None) for sentences in running for sentence in sentences]

    def splitting(candidate: ModelFile) -> float:
        parser = Parser(candidate)
        scores = evaluate(raw_gold, [sentence for text in raw for sentence in parser.split(text)])
        margin = 100 / math.sqrt(len(raw_gold)) if candidate is models[0] else 0
        return float(5 * scores["Words"] + scores["Sentences"]) - margin

    model = max(models, key=splitting) if earlier else models[0]
    parser = Parser(model)
    found = {
        "gold tokens": dev_scores(gold, lambda some, trees: parser(map(words_of, some), constituents=trees)),
        "raw text": evaluate(raw_gold, parser.pipe(raw)) if any(headed) else {},
    }
    for setting, scores in found.items():
        if scores:
            model.about[f"dev scores from {setting}"] = {name: round(value, 2) for name, value in scores.items()}
            shown = "  ".join(f"{name} {scores[name]:.2f}" for name in _SHOWN if name in scores)
            _log.info("dev scores from %s: %s", setting, shown)
    return model


def _tokenizer_arrays(model: ModelFile) -> dict[str, Array]:
    return {name: array for name, array in model.arrays.items() if name not in ("vocabulary", "weights", "encoder")}
