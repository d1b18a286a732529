"""Between spaCy's tokens and arcspan's words. A Doc also has tokens of white space, and never respells its text."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from spacy.attrs import IDX, ORTH, SENT_START
from spacy.language import Language, create_tokenizer
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc

from arcspan.files import BYTE_ORDER_MARK
from arcspan.parser import Parser
from arcspan.syntax.sentence import Sentence
from arcspan.syntax.spacing import collapse_spaces

_PATTERNS = ("prefix_search", "suffix_search", "infix_finditer", "token_match", "url_match")


def token_key(name: str, character: int) -> Any:
    """Where `doc.user_data` holds a token's extension. Values under such keys follow it when Docs are joined."""
    return "._.", name, character, None


def has_stock_tokenizer(nlp: Language) -> bool:
    def settings(tokenizer: Any) -> list[object]:
        finders = [getattr(tokenizer, name) for name in _PATTERNS]
        return [tokenizer.rules, *(getattr(finder, "__self__", finder) for finder in finders)]

    return type(nlp.tokenizer) is Tokenizer and settings(nlp.tokenizer) == settings(create_tokenizer()(nlp))


class ModelTokenizer:
    """Stands in for a pipeline's tokenizer, which it keeps so that a saved pipeline is an ordinary one."""

    __slots__ = ("_parser", "replaced", "vocab")

    def __init__(self, nlp: Language, parser: Callable[[], Parser]) -> None:
        self.replaced, self.vocab, self._parser = nlp.tokenizer, nlp.vocab, parser

    def __getattr__(self, name: str) -> Any:
        if name in ("to_disk", "from_disk", "to_bytes", "from_bytes"):
            return getattr(self.replaced, name)
        raise AttributeError(f"arcspan's tokenizer has no {name}; keep spaCy's with config={{'tokenize': False}}")

    def pipe(self, texts: Any, batch_size: int = 0) -> Any:
        return map(self, texts)

    def __call__(self, text: str) -> Doc:
        words: list[str] = []
        spaces: list[bool] = []
        firsts, user_data, position = [], {}, 0
        for sentence in self._parser().split(BYTE_ORDER_MARK + text):  # The parser drops one mark.
            spans: list[Any] = list(zip(sentence.starts, sentence.ends))
            for first, last, *_ in reversed(sentence.multiwords):
                if spans[first - 1] == spans[last - 1]:  # Its words are not parts of it, as with "du".
                    del spans[first:last]
                    user_data[token_key("words", spans[first - 1][0])] = tuple(sentence.forms[first - 1 : last])
            _add_gap(text[position : spans[0][0]], words, spaces)
            position = spans[0][0]
            firsts.append(len(words))
            for start, end in spans:
                if start == position + 1 and text[position] == " ":
                    spaces[-1] = True
                elif start != position:
                    _add_gap(text[position:start], words, spaces)
                words.append(text[start:end])
                spaces.append(False)
                position = end
        _add_gap(text[position:], words, spaces)
        doc = Doc(self.vocab, words, spaces, user_data=user_data)
        set_sentences(doc, firsts)
        return doc


def set_sentences(doc: Doc, firsts: Any) -> None:
    """From each sentence's first token. White space at the start of the Doc joins the first sentence."""
    starts: Any = np.full(len(doc), -1, np.int64)
    starts[:1] = starts[firsts[1:]] = 1
    doc.from_array([SENT_START], starts.view(np.uint64))


def _add_gap(gap: str, words: list[str], spaces: list[bool]) -> None:
    """As in spaCy, one plain space belongs to the token before, and the rest is a token."""
    if words and gap[:1] == " ":
        spaces[-1], gap = True, gap[1:]
    if gap:
        words.append(gap)
        spaces.append(False)


class Words(NamedTuple):
    """A Doc's sentences, ready to parse."""

    sentences: list[Sentence]
    tokens: list[int]  # For each word of them all, its token.
    characters: list[int]  # For each token, where it starts.


def words_of(doc: Doc, parser: Parser) -> Words:
    """The Doc's tokens and sentence starts stay. The model decides the starts that are not set."""
    hashes, characters, starts = doc.to_array([ORTH, IDX, SENT_START]).reshape(-1, 3).T
    characters, starts = characters.tolist(), starts.astype(np.int64)
    if not starts[1:].all():
        found = [sentence.starts[0] for sentence in parser.split(BYTE_ORDER_MARK + doc.text)]
        starts[(starts == 0) & np.isin(characters, np.array(found))] = 1
    forms: list[Any] = list(map(doc.vocab.strings.__getitem__, hashes.tolist()))
    tokens = list(range(len(doc)))
    if doc.user_data or not (joined := "".join(forms)).isprintable() or " " in joined:
        several = {key[2]: words for key, words in doc.user_data.items() if _is_words_key(key)}
        expanded = [
            (token, word)
            for token, form in enumerate(forms)
            for word in several.get(characters[token]) or [form if form.isalnum() else collapse_spaces(form)]
            if word
        ]
        tokens, forms = [token for token, _ in expanded], [word for _, word in expanded]
    edges = sorted({0, *np.searchsorted(tokens, np.flatnonzero(starts == 1)).tolist(), len(forms)})
    return Words([Sentence.from_forms(forms[start:end]) for start, end in pairwise(edges)], tokens, characters)


def _is_words_key(key: object) -> bool:
    return isinstance(key, tuple) and key[:2] == ("._.", "words")
