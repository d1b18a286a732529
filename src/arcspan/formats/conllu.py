"""Reading CoNLL-U and CoNLL-X."""

import re
from collections.abc import Iterable, Iterator

from arcspan.errors import InputError
from arcspan.files import BYTE_ORDER_MARK
from arcspan.syntax.sentence import BLANK, EmptyNode, Sentence, Token
from arcspan.syntax.tree_comment import tree_in

COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")

_ID = re.compile(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?")
_TOKEN_RANGE = re.compile(r"(?:^|\|)TokenRange=([0-9]{1,18}):([0-9]{1,18})(?:\||$)")
_OPENS_SENTENCE = re.compile(r"#\s*(?:sent_id|text)\s*=")  # Other comments may end a file, and are dropped.
_PADDING = " \t\r\n\u00a0" + BYTE_ORDER_MARK


def read_conllu(lines: Iterable[str], source: str | None = None) -> Iterator[Sentence]:
    """The ids say where a sentence ends, so stray or missing blank lines change nothing."""
    block = _Block(source)
    for number, line in enumerate(lines, 1):
        line = line.strip(_PADDING)
        if not line:
            continue
        if line[0] == "#":
            if block.rows:
                yield block.finish()
                block = _Block(source)
            block.comments.append(line)
        else:
            row = line.split("\t")
            if len(row) != 10 or "" in row or " \t" in line or "\t " in line:
                row = _untidy_row(line, source, number)
            if block.rows and (row[0] == "1" or row[0] == "0.1" or row[0][:2] == "1-"):
                yield block.finish()
                block = _Block(source)
            if row[0] == str(len(block.rows) + 1):
                block.rows.append(row)
                block.row_lines.append(number)
            else:
                block.add_other(row, number)
        block.line = block.line or number
    if block.rows or block.multiwords or block.empty_nodes or any(map(_OPENS_SENTENCE.match, block.comments)):
        yield block.finish()


def _untidy_row(line: str, source: str | None, number: int) -> list[str]:
    """The ten cells of a row that is padded, or has spaces for tabs."""
    for separator in ("\t+", r"\t+| {2,}", r"[ \t]+"):
        row = [cell.strip(" ") for cell in re.split(separator, line)]
        # A short row with a space in its form splits into ten too, but then HEAD has moved.
        if len(row) == 10 and "" not in row and (separator == "\t+" or _head_is_in_place(row, line)):
            return row
    row = [cell.strip(" ") for cell in line.split("\t")]
    if len(row) == 10:
        cause = f"{COLUMNS[row.index('')]} is empty; write _ for no value"
    else:
        cause = f"a CoNLL-U row has 10 columns parted by tabs, but this has {len(row)}: {line[:60]!r}"
    raise InputError(cause, source, number)


def _head_is_in_place(row: list[str], line: str) -> bool:
    return line.count("\t") != 9 and not row[7].isdigit() and (row[6].isdigit() or "\t" not in line)


class _Block:
    """The lines of one sentence, as they are read."""

    def __init__(self, source: str | None) -> None:
        self.source = source
        self.line = 0
        self.comments: list[str] = []
        self.rows: list[list[str]] = []
        self.row_lines: list[int] = []
        self.multiwords: list[Token] = []
        self.multiword_line = 0
        self.empty_nodes: list[EmptyNode] = []

    def add_other(self, row: list[str], line: int) -> None:
        """Take a row that is not the next word: a range or an empty node."""
        match, expected = _ID.fullmatch(row[0]), len(self.rows) + 1
        if match and match[2] == "." and int(match[1]) == expected - 1:
            self.empty_nodes.append(EmptyNode(expected - 1, "\t".join(row)))
        elif match and match[2] == "-" and int(match[1]) == expected:
            if int(match[3]) < expected or (self.multiwords and self.multiwords[-1].last >= expected):
                raise InputError(f"the range {row[0]} is backwards or overlaps another", self.source, line)
            self.multiwords.append(Token(expected, int(match[3]), row[1], row[9], row[5]))
            self.multiword_line = line
        else:
            advice = "; save the file without quotes around its cells" * row[0].startswith('"')
            raise InputError(f"the ID is {row[0][:20]!r} where word {expected} should be{advice}", self.source, line)

    def finish(self) -> Sentence:
        size = len(self.rows)
        if not size:
            raise InputError("the file ends before this sentence has any words", self.source, self.line)
        if self.multiwords and self.multiwords[-1].last > size:
            raise InputError(f"the range runs past the last word, {size}", self.source, self.multiword_line)
        ids, forms, lemmas, upos, xpos, feats, heads, deprels, deps, misc = map(list, zip(*self.rows))
        numbers: dict[str, int | None] = {BLANK: None, "0": 0, **dict(zip(ids, range(1, size + 1)))}
        for head, line in zip(heads, self.row_lines):
            if head not in numbers:
                raise InputError(f"HEAD is {head[:20]!r}, not _ or a number from 0 to {size}", self.source, line)
        starts: list[int | None] = [None] * size
        ends = starts[:]
        if "TokenRange=" in misc[0] or "TokenRange=" in misc[-1]:
            for index, match in enumerate(map(_TOKEN_RANGE.search, misc)):
                if match:
                    starts[index], ends[index] = int(match[1]), int(match[2])
        return Sentence(
            *(forms, lemmas, upos, xpos, feats, [numbers[head] for head in heads], deprels, deps, misc),
            *(starts, ends, self.comments, self.multiwords, self.empty_nodes, self.source, self.line),
            tree_in(self.comments, forms),
        )
