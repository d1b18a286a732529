"""Trees in LaTeX, for the packages tikz-dependency and forest."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from arcspan.draw.figure import Entry, Figure, Node, arcs_of, mirrored
from arcspan.draw.markup import markup_for

_MARKS = {"system": "red!80!black", "gold": "green!50!black", None: "black"}
_DOUBT = "orange!70!black"
_INDENTS = ["\n" + " " * depth for depth in range(41)]

# Under LuaLaTeX, babel turns to a font only when it meets a letter of that script.
_SCRIPT_FONTS = {
    "arabic": "Noto Naskh Arabic",
    "chinese": "Noto Serif CJK SC",
    "greek": "Noto Serif",
    "hebrew": "Noto Serif Hebrew",
    "hindi": "Noto Serif Devanagari",
    "russian": "Noto Serif",
}
PAGE = (
    "% For scripts other than Latin, compile with lualatex.\n"
    "\\documentclass[multi=arcspan,border=6pt]{standalone}\n"
    "\\usepackage{iftex}\n\\ifluatex\n\\usepackage[english,bidi=basic]{babel}\n"
    + "".join(
        f"\\babelprovide[import,onchar=ids fonts]{{{language}}}"
        f"\\babelfont[{language}]{{rm}}[Renderer=HarfBuzz]{{{font}}}\n"
        for language, font in _SCRIPT_FONTS.items()
    )
    + "\\else\n\\usepackage[T1]{fontenc}\n\\usepackage{lmodern}\n\\fi\n"
    "\\usepackage{tikz-dependency}\n\\usepackage{forest}\n\\newenvironment{arcspan}{}{}\n\\begin{document}\n",
    "\\end{document}\n",
)


def pictures_of(figure: Figure) -> list[str]:
    mark, flips = _MARKS[figure.side], figure.is_right_to_left
    comment = f"% {markup_for('text').text(figure.title)}\n" if figure.title else ""
    pictures = []
    if figure.entries:
        pictures.append(comment + _dependencies(mirrored(figure.entries) if flips else figure.entries, mark))
    if figure.nodes:
        pictures.append(comment + _constituents(figure.nodes, mark, flips))
    return pictures


@lru_cache(maxsize=1 << 13)
def _text(text: str, colour: str | None = None) -> str:
    """tikz-dependency takes \\& for the end of a cell."""
    escaped = markup_for("latex").text(unicodedata.normalize("NFC", text)).replace(r"\&", r"\symbol{38}")
    return rf"\textcolor{{{colour}}}{{\textbf{{{escaped}}}}}" if colour else escaped


def _dependencies(entries: list[Entry], mark: str) -> str:
    def row(cells: list[str], gaps: list[str]) -> str:
        return "".join(cell + gap for cell, gap in zip(cells, [*gaps, r" \\"]))

    # Neighbours that an arc joins stand far enough apart for its label.
    gaps = []
    for word, (left, right) in enumerate(pairwise(entries), 1):
        label = left.arc_text if left.head == word + 1 else right.arc_text if right.head == word else ""
        lack = len(label) + 3 - (len(left.form) + len(right.form)) // 2
        gaps.append(rf" \&[{0.35 * lack:.1f}em] " if label and lack > 0 else r" \& ")
    lines = [r"\begin{dependency}", r"\begin{deptext}[column sep=0.4em]"]
    lines.append(row([f"{{{_text(entry.form)}}}" for entry in entries], gaps))
    if any(entry.tag for entry in entries):
        tags = [rf"{{\scriptsize {_text(entry.tag, mark if entry.tag_differs else None)}}}" for entry in entries]
        lines.append(row(tags, [r" \& "] * len(gaps)))
    lines.append(r"\end{deptext}")
    levels = {word: level for _, _, word, level in arcs_of(entries)}
    for word, entry in enumerate(entries, 1):
        if entry.head is not None:
            colour = mark if entry.arc_differs else _DOUBT if entry.doubt is not None else None
            style = ", ".join(filter(None, [colour, "dashed" * (entry.doubt is not None), "thick" * entry.arc_differs]))
            options = f"edge height={3 * levels[word]}ex"
            options += f", edge style={{{style}}}, label style={{text={colour}}}" if colour else ""
            options += "" if entry.arc_text else ", hide label"
            arc = rf"\depedge[{options}]{{{entry.head}}}" if entry.head else rf"\deproot[{options}]"
            lines.append(f"{arc}{{{word}}}{{{_text(entry.arc_text)}}}")
    return "\n".join([*lines, r"\end{dependency}"]) + "\n"


def _constituents(nodes: list[Node], mark: str, flips: bool) -> str:
    pieces, depth = [], -1
    for node in _right_to_left(nodes) if flips else nodes:
        closing = "]" * (depth + 1 - (depth := node.depth))
        start = " " if node.is_word else _INDENTS[depth if depth < len(_INDENTS) else -1]
        pieces.append(f"{closing}{start}[{{{_text(node.label, mark) if node.differs else _text(node.label)}}}")
    return f"\\begin{{forest}}{''.join(pieces)}{']' * (depth + 1)}\n\\end{{forest}}\n"


def _right_to_left(nodes: list[Node]) -> Iterator[Node]:
    pending = [0]
    while pending:
        yield (node := nodes[pending.pop()])
        pending += node.children
