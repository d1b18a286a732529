"""Training for the grammar recipes, which is counting."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from arcspan.errors import InputError
from arcspan.grammar.counts import Counts, Symbols
from arcspan.grammar.lexicalised import count_events, head_contests
from arcspan.grammar.markov import automata_of
from arcspan.stages.treebank_grammar import GrammarSpec
from arcspan.syntax.head_rules import load_head_rules
from arcspan.syntax.sentence import Sentence
from arcspan.syntax.transforms import cleaned
from arcspan.training.recipe import LexicalisedRecipe, PcfgRecipe


def train_grammar(
    sentences: Sequence[Sentence], recipe: PcfgRecipe | LexicalisedRecipe
) -> tuple[GrammarSpec, dict[str, NDArray[Any]]]:
    head_rules = load_head_rules(recipe.head_rules) if isinstance(recipe, LexicalisedRecipe) else None
    trees = [tree for sentence in sentences if sentence.tree and (tree := cleaned(sentence.tree)).children]
    if not trees:
        raise InputError("a grammar needs trees in brackets, and there are none with words")
    symbols = Symbols.of(trees)
    counts = Counts.of(trees, symbols)
    spec = GrammarSpec(
        symbols.labels,
        symbols.tags,
        symbols.words,
        recipe.parent_annotation,
        recipe.markov_order if recipe.markovisation else -1,
        recipe.prune,
        head_rules.to_text() if head_rules else None,
    )
    try:
        automata_of(counts, symbols, spec.parent_annotation, spec.markov_order)
    except ValueError as error:  # Past a limit.
        raise InputError(str(error)) from None
    arrays: dict[str, NDArray[Any]] = {f"grammar_{name}": table for name, table in counts._asdict().items()}
    if head_rules:
        right_wins = arrays["grammar_right_wins"] = head_contests(counts, symbols, head_rules)
        arrays["grammar_events"] = count_events(trees, symbols, right_wins)
    return spec, arrays
