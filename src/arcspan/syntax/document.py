"""The sentences of one text or file."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from arcspan.errors import missing_extra
from arcspan.syntax.conllu import format_sentence
from arcspan.syntax.sentence import Sentence, Word
from arcspan.syntax.table import COLUMN_TYPES, word_columns

if TYPE_CHECKING:
    import pandas


@dataclass(slots=True, repr=False)
class Document:
    sentences: list[Sentence] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.sentences)

    def __iter__(self) -> Iterator[Sentence]:
        return iter(self.sentences)

    def __repr__(self) -> str:
        return f"<Document of {len(self)} sentences and {sum(map(len, self.sentences))} words>"

    @property
    def words(self) -> list[Word]:
        return [word for sentence in self.sentences for word in sentence.words]

    def to_conllu(self, offsets: bool = False) -> str:
        """The document as CoNLL-U. `offsets` adds `TokenRange=start:end` to MISC."""
        return "".join([format_sentence(sentence, offsets) for sentence in self.sentences if sentence.forms])

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each word, with its CoNLL-U columns, its offsets, its head's word and its sentence."""
        try:
            import pandas
        except ImportError:
            raise missing_extra("pandas", "to_pandas") from None
        columns = word_columns(self.sentences)
        return pandas.DataFrame({name: pandas.array(columns[name], kind) for name, kind in COLUMN_TYPES.items()})

    def _repr_html_(self) -> str | None:
        from arcspan.draw.pictures import for_notebook

        return for_notebook(self.sentences, "html")
