"""A CYK chart as a staircase: columns are span starts, rows from the bottom are span ends.

Each word stands under the cell that covers it alone, and X marks an empty cell.
"""

import re
from typing import NamedTuple

from rich.cells import cell_len

from arcspan.draw.markup import Markup, Style, markup_for, plain_probability

_FACTORS_A_LINE = 9
_BLANK_LINES, _BLANK_WIDTH = 3, 10

_Box = list[str]  # The lines of one cell, already marked up.


class Entry(NamedTuple):
    """One category in a cell."""

    label: str
    log_prob: float | None  # Of its best tree.
    factors: list[int]  # The numbers of that tree's rules.
    analyses: list[tuple[list[str], list[int]]]  # Right sides with their split points, best first.
    has_more: bool = False  # Whether analyses were left out.


class ChartTable(NamedTuple):
    words: list[str]
    cells: dict[tuple[int, int], list[Entry]] | None  # None for a blank chart.
    rules: dict[int, tuple[str, list[str], float]]  # By factor: left side, right side, log probability.

    def draw(self, style: Style) -> str:
        markup, length = markup_for(style), len(self.words)
        if not length:
            return ""
        # The row of an end holds the cells that end there, and then the word that starts there.
        rows = [[self._box(markup, start, end) for start in range(end)] for end in range(length, -1, -1)]
        words = [markup.text(word) for word in self.words]
        layout = {"text": _as_text, "html": _as_html, "latex": _as_latex}[style]
        return layout(rows, words, self._notes(markup), self.cells is None)

    def _box(self, markup: Markup, start: int, end: int) -> _Box:
        if self.cells is None:
            return [""] * _BLANK_LINES
        return [line for entry in self.cells[start, end] for line in _entry_lines(markup, entry)] or ["X"]

    def _notes(self, markup: Markup) -> list[str]:
        entries = [entry for entries in (self.cells or {}).values() for entry in entries]
        notes = []
        if any(entry.log_prob is not None for entry in entries):
            notes.append("Each probability is that of the best subtree.")
        if any(points for entry in entries for _, points in entry.analyses):
            notes.append(f"A {markup.subscript(2)} B: A ends and B begins after word 2. The best comes first.")
        for number, (lhs, rhs, log_prob) in self.rules.items():
            rule = markup.text(f"{lhs} → {' '.join(rhs) or 'ε'}")
            notes.append(f"p{markup.subscript(number)} = {plain_probability(log_prob)}: {rule}")
        return notes


def _entry_lines(markup: Markup, entry: Entry) -> list[str]:
    lines = [markup.strong(entry.label)]
    if entry.log_prob is not None:
        lines = [f"{lines[0]} {plain_probability(entry.log_prob, 3)}", f" ln {entry.log_prob:.3f}"]
    for first in range(0, len(entry.factors), _FACTORS_A_LINE):
        lines.append(" " + "".join(f"p{markup.subscript(n)}" for n in entry.factors[first:][:_FACTORS_A_LINE]))
    for names, points in entry.analyses:
        rest = "".join(f" {markup.subscript(point)} {markup.text(name)}" for point, name in zip(points, names[1:]))
        lines.append(markup.text(f" → {names[0]}") + rest)
    return lines + [markup.text(" → …")] * entry.has_more


def _as_text(rows: list[list[_Box]], words: list[str], notes: list[str], blank: bool) -> str:
    widths = [
        max(
            cell_len(word), blank * _BLANK_WIDTH, *(cell_len(line) for row in rows[: -1 - start] for line in row[start])
        )
        for start, word in enumerate(words)
    ]
    margin = len(str(len(words)))

    def rule(count: int, left: str, joint: str, right: str) -> str:
        return " " * (margin + 1) + left + joint.join("─" * (width + 2) for width in widths[:count]) + right

    lines = [" " * (margin + 1) + "".join(str(start).ljust(width + 3) for start, width in enumerate(widths))]
    lines.append(rule(len(words), "┌", "┬", "┐"))
    for row in rows:
        end = len(row)
        for depth in range(max(map(len, row), default=1)):
            texts = [box[depth] if depth < len(box) else "" for box in row]
            line = "".join(f"│ {text}{' ' * (width - cell_len(text))} " for text, width in zip(texts, widths))
            label, word = (str(end or ""), "".join(words[end : end + 1])) if depth == 0 else ("", "")
            lines.append(f"{label:>{margin}} {line}{'│' if row else ' '} {word}")
        if end > 1:
            lines.append(rule(end, "├", "┼", "┘"))
        elif end:
            lines.append(rule(1, "└", "", "┘"))
    return "\n".join(line.rstrip() for line in [*lines, *[""] * bool(notes), *notes]) + "\n"


def _as_html(rows: list[list[_Box]], words: list[str], notes: list[str], blank: bool) -> str:
    plain = "text-align:left;vertical-align:top;padding:.3em .6em;white-space:pre"
    boxed = f"{plain};border:1px solid #888" + ";min-width:6em;height:4em" * blank
    header = "".join(f'<th style="{plain}">{start}</th>' for start in range(len(words)))
    lines = ['<table class="arcspan-chart" style="border-collapse:collapse">', f"<tr><th></th>{header}</tr>"]
    for row in rows:
        end = len(row)
        cells = [f'<td style="{boxed}">{"<br/>".join(box)}</td>' for box in row]
        cells += [f'<td style="{plain}"><i>{word}</i></td>' for word in words[end : end + 1]]
        lines.append(f'<tr style="background:none"><th style="{plain}">{end or ""}</th>{"".join(cells)}</tr>')
    lines.append("</table>")
    if notes:
        lines.append(f"<p>{'<br/>'.join(notes)}</p>")
    return "\n".join(["<div>", *lines, "</div>"]) + "\n"


def _as_latex(rows: list[list[_Box]], words: list[str], notes: list[str], blank: bool) -> str:
    count = len(words)
    header = "".join(f" & {start}" for start in range(count))
    shrink_to_fit = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    lines = [shrink_to_fit, rf"\begin{{tabular}}{{r{'l' * count}}}", rf"{header} \\ \cline{{2-{count + 1}}}"]
    for row in rows:
        end = len(row)
        cells = [str(end or "")]
        for start, box in enumerate(row):
            content = r" \\ ".join(re.sub("^ ", "~", line) or r"\hspace{5em}" for line in box)
            stack = rf"\begin{{tabular}}[t]{{@{{}}l@{{}}}}{content}\end{{tabular}}"
            cells.append(rf"\multicolumn{{1}}{{{'l|' if start else '|l|'}}}{{{stack}}}")
        cells += [rf"\textit{{{word}}}" for word in words[end : end + 1]]
        lines.append(" & ".join(cells) + r" \\" + (rf" \cline{{2-{end + 1}}}" if end else ""))
    lines += [r"\end{tabular}}", r"\par\medskip", *(note + r"\par" for note in notes), r"\bigskip"]
    return "\n".join(lines) + "\n"
