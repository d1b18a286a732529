"""A sentence's printed form, which is CoNLL-U."""

from arcspan.syntax.sentence import BLANK, Sentence
from arcspan.syntax.tree_comment import KEY, updated

_NUMERALS: dict[int | None, str] = {None: BLANK} | {number: str(number) for number in range(256)}


def format_sentence(sentence: Sentence, offsets: bool = False) -> str:
    """The comments and rows, and the blank line that ends them."""
    s = sentence
    numerals = _NUMERALS if len(s.forms) < 256 else _NUMERALS | {n: str(n) for n in range(len(s.forms) + 1)}
    ids = map(numerals.__getitem__, range(1, len(s.forms) + 1))
    heads = map(numerals.__getitem__, s.heads)
    misc = map(_with_range, s.misc, s.starts, s.ends) if offsets else s.misc
    rows = list(map("\t".join, zip(ids, s.forms, s.lemmas, s.upos, s.xpos, s.feats, heads, s.deprels, s.deps, misc)))
    for first, last, form, token_misc, feats in s.multiwords:
        if offsets:
            token_misc = _with_range(token_misc, s.starts[first - 1], s.ends[last - 1])
        rows[first - 1] = f"{first}-{last}\t{form}\t_\t_\t_\t{feats}\t_\t_\t_\t{token_misc}\n{rows[first - 1]}"
    for after, row in reversed(s.empty_nodes):
        rows.insert(after, row)
    comments = s.comments
    if s.tree is not None or KEY in "".join(comments):
        comments = updated(comments, s.forms, s.tree)
    return "\n".join([*comments, *rows, "\n"])


def _with_range(misc: str, start: int | None, end: int | None) -> str:
    if start is None or end is None or "TokenRange=" in misc:
        return misc
    return f"TokenRange={start}:{end}" if misc == BLANK else f"{misc}|TokenRange={start}:{end}"
