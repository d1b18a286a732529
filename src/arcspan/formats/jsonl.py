"""JSON Lines: one sentence a line, with everything that CoNLL-U holds and the offsets."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import msgspec

from arcspan.errors import InputError
from arcspan.files import BYTE_ORDER_MARK
from arcspan.syntax.sentence import BLANK, EmptyNode, Sentence, Token
from arcspan.syntax.spacing import collapse_spaces
from arcspan.syntax.tree import Tree
from arcspan.syntax.tree_comment import fits, tree_in, updated

_Cell = Annotated[str, msgspec.Meta(pattern=r"\A *+[^\t\r\n]+\Z")]
_Count = Annotated[int, msgspec.Meta(ge=0)]


class _Word(msgspec.Struct, gc=False):
    id: int
    form: _Cell
    lemma: _Cell = BLANK
    upos: _Cell = BLANK
    xpos: _Cell = BLANK
    feats: _Cell = BLANK
    head: _Count | None = None
    deprel: _Cell = BLANK
    deps: _Cell = BLANK
    misc: _Cell = BLANK
    start: _Count | None = None
    end: _Count | None = None


_TEXT_COLUMNS = [place for place, field in enumerate(msgspec.structs.fields(_Word)) if field.type == _Cell]


class _Multiword(msgspec.Struct):
    first: int
    last: int
    form: _Cell
    misc: _Cell = BLANK
    feats: _Cell = BLANK


class _EmptyNode(msgspec.Struct):
    after: _Count
    row: Annotated[str, msgspec.Meta(pattern=r"\A[0-9]+\.[0-9]+(\t[^\t\r\n]+){9}\Z")]


class _Sentence(msgspec.Struct, kw_only=True):
    sent_id: str | None = None
    text: str | None = None
    tree: str | msgspec.UnsetType | None = msgspec.UNSET
    words: Annotated[list[_Word], msgspec.Meta(min_length=1)]
    multiwords: list[_Multiword] = []
    empty_nodes: list[_EmptyNode] = []
    comments: list[Annotated[str, msgspec.Meta(pattern=r"\A#[^\r\n]*\Z")]] = []


def format_jsonl(sentence: Sentence) -> str:
    s = sentence
    columns = (s.forms, s.lemmas, s.upos, s.xpos, s.feats, s.heads, s.deprels, s.deps, s.misc, s.starts, s.ends)
    record = _Sentence(
        sent_id=s.id,
        text=s.text,
        tree=msgspec.UNSET if s.tree is None else str(s.tree),
        words=list(map(_Word, range(1, len(s) + 1), *columns)),
        multiwords=[_Multiword(*token) for token in s.multiwords],
        empty_nodes=[_EmptyNode(*node) for node in s.empty_nodes],
        comments=updated(s.comments, s.forms, s.tree, adds=False),
    )
    return msgspec.json.encode(record).decode() + "\n"


def read_jsonl(lines: Iterable[str], source: str | None = None) -> Iterator[Sentence]:
    decoder = msgspec.json.Decoder(_Sentence, strict=False)  # Data frames write 12 as 12.0 or "12".
    for number, line in enumerate(lines, 1):
        if line := line.lstrip(BYTE_ORDER_MARK).strip():
            try:
                record = decoder.decode(line)
            except (msgspec.DecodeError, RecursionError) as error:
                raise InputError(f"not a sentence in arcspan's JSON Lines: {error}", source, number) from None
            if fault := _numbering_fault(record):
                raise InputError(fault, source, number)
            columns: list[Any] = list(map(list, zip(*map(msgspec.structs.astuple, record.words))))
            for place in _TEXT_COLUMNS:
                columns[place] = [cell.strip(" ") for cell in columns[place]]
            sentence = Sentence(*columns[1:])
            sentence.source, sentence.line, sentence.comments = source, number, record.comments[:]
            sentence.multiwords = [Token(*msgspec.structs.astuple(token)) for token in record.multiwords]
            sentence.empty_nodes = [EmptyNode(node.after, node.row) for node in record.empty_nodes]
            if record.sent_id and not sentence.id:
                sentence.comments.append(f"# sent_id = {collapse_spaces(record.sent_id)}")
            if record.text and not sentence.comment("text") and (not record.comments or record.text != sentence.text):
                sentence.comments.append(f"# text = {collapse_spaces(record.text)}")
            sentence.tree = _tree(record.tree, sentence) if record.tree else tree_in(sentence.comments, sentence.forms)
            yield sentence


def _tree(text: str, sentence: Sentence) -> Tree:
    try:
        tree = Tree.from_text(text)
    except InputError as error:
        raise sentence.error(error.cause) from None
    if not fits(tree, sentence.forms):
        raise sentence.error("the leaves of its tree are not its words")
    return tree


def _numbering_fault(record: _Sentence) -> str | None:
    size, covered = len(record.words), 0
    for number, word in enumerate(record.words, 1):
        if word.id != number or (word.head or 0) > size:
            return f"word {number} of {size} has id {word.id} and head {word.head}"
    for token in record.multiwords:
        if not covered < token.first <= token.last <= size:
            return f"the multiword token {token.first}-{token.last} does not fit the words"
        covered = token.last
    return None
