"""A sentence, stored column by column as in CoNLL-U, and the view of one of its words."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from arcspan.errors import InputError
from arcspan.syntax.heads import children_of, tree_fault
from arcspan.syntax.tree import Tree

if TYPE_CHECKING:
    from arcspan.draw.pictures import PictureStyle

BLANK = "_"
NO_SPACE_AFTER = "SpaceAfter=No"
MAX_WORDS = 2000  # The longest sentence that is parsed.

Value = TypeVar("Value")


def attributes(column: str) -> dict[str, str]:
    """The `Name=Value` pairs of a FEATS or MISC column."""
    return {} if column == BLANK else dict(pair.partition("=")[::2] for pair in column.split("|"))


class Token(NamedTuple):
    """A stretch of the text that holds the words with ids `first` to `last`."""

    first: int
    last: int
    form: str
    misc: str = BLANK
    feats: str = BLANK


class EmptyNode(NamedTuple):
    """A row of the enhanced graph, kept as it was read. It follows the word with id `after`."""

    after: int
    row: str


@dataclass(slots=True, repr=False)
class Sentence:
    """One list for each column, with `_` (None, for numbers) where a value is unknown."""

    forms: list[str]
    lemmas: list[str]
    upos: list[str]
    xpos: list[str]
    feats: list[str]
    heads: list[int | None]
    deprels: list[str]
    deps: list[str]
    misc: list[str]
    starts: list[int | None]
    ends: list[int | None]
    comments: list[str] = field(default_factory=list)  # Whole lines, with their "#".
    multiwords: list[Token] = field(default_factory=list)
    empty_nodes: list[EmptyNode] = field(default_factory=list)
    source: str | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)
    tree: Tree | None = None  # Its preterminals are XPOS tags over the words. Copies share it.

    @classmethod
    def from_forms(cls, forms: list[str]) -> Sentence:
        """A sentence of which only the words are known."""
        blank = [BLANK] * len(forms)
        unknown: list[int | None] = [None] * len(forms)
        return cls(
            forms, blank, blank[:], blank[:], blank[:], unknown, blank[:], blank[:], blank[:], unknown[:], unknown[:]
        )

    def copy(self) -> Sentence:
        values: list[Any] = [*map(list.copy, _lists_of(self)), self.source, self.line, self.tree]
        return Sentence(*values)

    def __len__(self) -> int:
        return len(self.forms)

    def __iter__(self) -> Iterator[Word]:
        return iter(self.words)

    def __repr__(self) -> str:
        return f"Sentence({self.text!r})"

    @property
    def words(self) -> list[Word]:
        return [Word(self, number) for number in range(1, len(self.forms) + 1)]

    @property
    def root(self) -> Word | None:
        return Word(self, self.heads.index(0) + 1) if 0 in self.heads else None

    @property
    def tokens(self) -> list[Token]:
        """The surface tokens: `won't` is one token of two words."""
        multiwords = {token.first: token for token in self.multiwords}
        tokens: list[Token] = []
        number = 1
        while number <= len(self.forms):
            token = multiwords.get(number) or Token(number, number, self.forms[number - 1], self.misc[number - 1])
            tokens.append(token)
            number = token.last + 1
        return tokens

    @property
    def has_heads(self) -> bool:
        """Whether any word has a head."""
        return self.heads.count(None) < len(self.heads)

    def comment(self, key: str) -> str | None:
        """The value of the comment `# key = value`."""
        for line in self.comments:
            if key in line:
                name, equals, value = line[1:].partition("=")
                if equals and name.strip() == key:
                    return value.strip()
        return None

    @property
    def id(self) -> str | None:
        return self.comment("sent_id")

    @property
    def text(self) -> str:
        return self.comment("text") or self.spaced_tokens()

    def spaced_tokens(self) -> str:
        """The text, rebuilt from the tokens and their `SpaceAfter`."""
        return "".join(t.form if NO_SPACE_AFTER in t.misc else t.form + " " for t in self.tokens).rstrip(" ")

    @property
    def starts_paragraph(self) -> bool:
        return any(line[1:].lstrip().startswith(("newpar ", "newdoc ")) for line in map("{} ".format, self.comments))

    def draw(self, style: PictureStyle = "text") -> str:
        """The picture, as "text", "svg", "html" or "latex". `arcspan.draw.picture` has more options."""
        from arcspan.draw.pictures import picture

        return picture(self, style)

    def _repr_html_(self) -> str | None:
        from arcspan.draw.pictures import for_notebook

        return for_notebook(self, "html")

    def _repr_svg_(self) -> str | None:
        from arcspan.draw.pictures import for_notebook

        return for_notebook(self, "svg")

    def error(self, cause: str) -> InputError:
        """An error that says where this sentence is."""
        name = self.id or repr(" ".join(self.forms[:5])[:50] + (" …" if len(self) > 5 else ""))
        return InputError(f"sentence {name}: {cause}", self.source, self.line)

    def check_tree(self) -> None:
        """Raise if the known heads cannot be part of a tree."""
        if fault := tree_fault(self.heads):
            raise self.error(fault)


_lists_of = attrgetter(*Sentence.__match_args__[:-3])


class _Column(Generic[Value]):
    """Reads and writes a word's cell in one of its sentence's lists."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, word: Word, owner: Any = None) -> Value:
        column: list[Value] = getattr(word.sentence, self.name)
        return column[word.id - 1]

    def __set__(self, word: Word, value: Value) -> None:
        getattr(word.sentence, self.name)[word.id - 1] = value


class Word:
    """A view of one word. Setting a column changes the sentence. Ids count from 1; head 0 is the root."""

    __slots__ = ("id", "sentence")

    form = _Column[str]("forms")
    lemma = _Column[str]("lemmas")
    upos = _Column[str]("upos")
    xpos = _Column[str]("xpos")
    feats = _Column[str]("feats")
    head = _Column[int | None]("heads")
    deprel = _Column[str]("deprels")
    deps = _Column[str]("deps")
    misc = _Column[str]("misc")
    start = _Column[int | None]("starts")
    end = _Column[int | None]("ends")

    def __init__(self, sentence: Sentence, id: int) -> None:
        self.sentence = sentence
        self.id = id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Word) and other.sentence is self.sentence and other.id == self.id

    def __hash__(self) -> int:
        return hash((id(self.sentence), self.id))

    def __repr__(self) -> str:
        return f"Word({self.id}, {self.form!r}, upos={self.upos!r}, head={self.head}, deprel={self.deprel!r})"

    @property
    def features(self) -> dict[str, str]:
        return attributes(self.feats)

    @property
    def parent(self) -> Word | None:
        return Word(self.sentence, self.head) if self.head else None

    @property
    def children(self) -> list[Word]:
        return [Word(self.sentence, number) for number, head in enumerate(self.sentence.heads, 1) if head == self.id]

    @property
    def subtree(self) -> list[Word]:
        """This word and all below it, in the order of the sentence."""
        children = children_of(self.sentence.heads)
        found = [self.id]
        for number in found:
            found += [child for child in children[number] if child != self.id]
        return [Word(self.sentence, number) for number in sorted(found)]
