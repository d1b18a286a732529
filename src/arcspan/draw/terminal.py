"""Trees in the terminal. Each word has a line of its own, so a long sentence grows downwards, in any script."""

from rich.cells import cell_len

from arcspan.draw.figure import Entry, Figure, Node
from arcspan.draw.markup import markup_for
from arcspan.syntax.heads import children_of

_text = markup_for("text").text
_WIDEST_COLUMN = 24  # A longer word pushes only its own line out.
_MARKS = {"system": "✗", "gold": "✓", None: ""}

# Where a head's vertical line meets the line of a word, by whether it goes on (up, down).
_DEPENDENT_JOINTS = {(False, True): "╭", (True, True): "├", (True, False): "╰"}
_HEAD_JOINTS = {(False, True): "┬", (True, True): "┼", (True, False): "┴"}


def as_text(figure: Figure) -> str:
    mark = _MARKS[figure.side]
    caption = _text(f"{figure.title}: {figure.text}" if figure.title else figure.text)
    blocks = [_dependency_lines(figure.entries, mark), _constituent_lines(figure.nodes, mark)]
    return "\n\n".join([caption, *("\n".join(lines) for lines in blocks if lines)]) + "\n\n"


def _dependency_lines(entries: list[Entry], mark: str) -> list[str]:
    forms = _padded([_text(entry.form) for entry in entries])
    tags = _padded([_text(entry.tag) + mark * entry.tag_differs for entry in entries])
    margin = len(str(len(entries)))
    lines = []
    for number, (entry, arcs, form, tag) in enumerate(zip(entries, _arc_rows(entries), forms, tags), 1):
        label = _text(entry.arc_text) + f" {mark}" * entry.arc_differs
        lines.append(f"{number:>{margin}} {arcs} {form}  {tag}  {label}".rstrip())
    return lines


def _padded(texts: list[str]) -> list[str]:
    widths = [len(text) if text.isascii() else cell_len(text) for text in texts]
    width = min(max(widths, default=0), _WIDEST_COLUMN)
    return [text + " " * (width - own) for text, own in zip(texts, widths)]


def _arc_rows(entries: list[Entry]) -> list[str]:
    """Each head has a vertical line, further from the words than those of its dependents, which branch off it."""
    children = children_of([entry.head for entry in entries])
    order = [word for word, entry in enumerate(entries, 1) if not entry.head]
    for word in order:
        order += children[word]
    columns, reaches = [0] * len(children), {}  # Columns count from the words outwards.
    taken = [0] * (len(children) + 1)  # The rows in use in each column, as bits.
    for head in reversed(order):
        if own := children[head]:
            top, bottom = reaches[head] = min(own[0], head), max(own[-1], head)
            rows = (2 << bottom) - (1 << top)
            column = max(columns[child] for child in own) + 1
            while taken[column] & rows:
                column += 1
            taken[column] |= rows
            columns[head] = column
    columns[0] = max(columns) + 1
    grid = [["  "] * (columns[0] + 1) for _ in children]
    for head, (top, bottom) in reaches.items():
        for row in grid[top : bottom + 1]:
            row[columns[head]] = "│ "
    for word, entry in enumerate(entries, 1):
        row, line = grid[word], "─" if entry.doubt is None else "╌"
        start = columns[word if entry.head is None else entry.head]
        row[: start + 1] = [line * 2] * (start + 1) if start else ["  "]  # It passes over the lines that it crosses.
        for head, joints in ((entry.head or 0, _DEPENDENT_JOINTS), (word, _HEAD_JOINTS)):
            if head in reaches:
                row[columns[head]] = joints[word > reaches[head][0], word < reaches[head][1]] + line
        row[0] = " " if entry.head is None else "▸"
    return ["".join(reversed(row)) for row in grid[1:]]


def _constituent_lines(nodes: list[Node], mark: str) -> list[str]:
    lines = []
    pending = [(0, "", "")] if nodes else []  # A node, its line so far, and what its later lines start with.
    while pending:
        number, line, indent = pending.pop()
        node = nodes[number]
        label = _text(node.label) + mark * node.differs
        if node.is_word:
            lines.append(line + label)
            continue
        line, indent = f"{line}{label} ", indent + " " * (cell_len(label) + 1)
        first, *others = node.children
        for child in reversed(others):
            joint, below = ("╰ ", "  ") if child == others[-1] else ("├ ", "│ ")
            pending.append((child, indent + joint, indent + below))
        joint, below = ("┬ ", "│ ") if others else ("▸ " if nodes[first].is_word else "─ ", "  ")
        pending.append((first, line + joint, indent + below))
    return lines
