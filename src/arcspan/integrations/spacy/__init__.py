"""`nlp.add_pipe("arcspan")`. spaCy imports this for every pipeline, so the parser is imported only when it is added."""

from typing import TYPE_CHECKING, Any

from arcspan.errors import missing_extra

try:
    from spacy.language import Language
    from spacy.tokens import Span, Token
except ImportError:
    raise missing_extra("spacy", "the spaCy component") from None

if TYPE_CHECKING:
    from arcspan.syntax.tree import Tree

_ASSIGNS = ["token.tag", "token.pos", "token.morph", "token.lemma", "token.head", "token.dep", "token.is_sent_start"]


@Language.factory(
    "arcspan",
    assigns=[*_ASSIGNS, "doc.sents", "span._.tree"],
    default_config={"model": None, "tokenize": None, "constituents": False, "options": {}},
)
def make_component(
    nlp: Language, name: str, model: str | None, tokenize: bool | None, constituents: bool, options: dict[str, Any]
) -> Any:
    from arcspan.integrations.spacy.component import Component

    return Component(nlp, model, tokenize, constituents, options)


def _tree(span: Span) -> "Tree | None":
    from arcspan.integrations.spacy.component import tree_of

    return tree_of(span)


if not Span.has_extension("tree"):
    Span.set_extension("tree", getter=_tree)
if not Token.has_extension("words"):
    Token.set_extension("words", default=None)
