"""Sentences and trees as pictures, in a string or in a file."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Literal, get_args

from arcspan.draw import latex, svg
from arcspan.draw.differences import differing_figures
from arcspan.draw.figure import Figure, Trees, figure_of
from arcspan.draw.markup import markup_for
from arcspan.draw.terminal import as_text
from arcspan.errors import ArcspanError, InputError, LimitError, OptionError
from arcspan.files import FilePath, format_suffix, open_output
from arcspan.syntax.sentence import Sentence
from arcspan.syntax.transforms import words_and_tags
from arcspan.syntax.tree import Tree

PictureStyle = Literal["text", "svg", "html", "latex"]
Drawable = Sentence | Tree | Iterable[Sentence | Tree]

MAX_SVG_SENTENCES = 500
_NOTEBOOK_SENTENCES = 20
_STYLES, _TREES = get_args(PictureStyle), get_args(Trees)
_SUFFIXES: dict[str, PictureStyle] = {".svg": "svg", ".html": "html", ".htm": "html", ".tex": "latex"}


def picture(
    given: Drawable,
    style: PictureStyle = "text",
    *,
    trees: Trees = "both",
    against: Sentence | Iterable[Sentence] | None = None,
    standalone: bool = False,
) -> str:
    """A sentence, a tree, or a document or list of them, as "text", "svg", "html" or "latex".

    With `against`, a gold analysis of the same text, it shows both wherever they differ. HTML and LaTeX are
    fragments unless `standalone`.
    """
    return "".join(rendered(figures_of(given, trees, against), style, standalone))


def save(
    given: Drawable,
    path: FilePath,
    style: PictureStyle | None = None,
    *,
    trees: Trees = "both",
    against: Sentence | Iterable[Sentence] | None = None,
) -> None:
    """Write a standalone picture, by default in the style of the file's suffix."""
    write_figures(figures_of(given, trees, against), path, style)


def write_figures(figures: Iterable[list[Figure]], path: FilePath, style: PictureStyle | None = None) -> None:
    if style is None and (suffix := format_suffix(path)) in (".png", ".pdf", ".jpg", ".jpeg"):
        raise OptionError(f"a picture is written as text, .svg, .html or .tex, not as {suffix}")
    pieces = rendered(figures, style or _SUFFIXES.get(format_suffix(path), "text"), standalone=True)
    with open_output(path) as stream:
        stream.writelines(piece.encode() for piece in pieces)


def figures_of(
    given: Drawable, trees: Trees = "both", against: Sentence | Iterable[Sentence] | None = None
) -> Iterator[list[Figure]]:
    """The figures of each sentence, or of each difference."""
    _check("trees", trees, _TREES)
    if against is None:
        return ([figure_of(item, trees)] for item in _items(given))
    return differing_figures(map(_sentence, _items(given)), map(_sentence, _items(against)), trees)


def rendered(groups: Iterable[list[Figure]], style: PictureStyle, standalone: bool = False) -> Iterator[str]:
    """The picture, piece by piece. Only SVG, which starts with its size, holds all the figures at once."""
    _check("style", style, _STYLES)
    if style == "svg":
        held = list(islice(groups, MAX_SVG_SENTENCES + 1))
        if len(held) > MAX_SVG_SENTENCES:
            raise LimitError(f"one SVG holds at most {MAX_SVG_SENTENCES} sentences; draw fewer, or write HTML")
        figures = list(chain.from_iterable(held))
        parts = (part for figure in figures for part in svg.parts_of(figure, titled=len(figures) > 1))
        yield svg.stacked(parts, figures[0].text if len(held) == 1 else "")
        return
    opening, closing = ("", "") if not standalone else latex.PAGE if style == "latex" else markup_for(style).page
    yield opening
    for figure in chain.from_iterable(groups):
        if style == "latex":
            frame = "\\begin{{arcspan}}\n{}\\end{{arcspan}}\n\n" if standalone else "{}\n"
            yield from map(frame.format, latex.pictures_of(figure))
        else:
            yield _as_html(figure) if style == "html" else as_text(figure)
    yield closing


def for_notebook(given: Sentence | Tree | list[Sentence], style: Literal["svg", "html"]) -> str | None:
    """The first few sentences. None, which makes a notebook show the plain text, if they cannot be drawn."""
    items = given if isinstance(given, list) else [given]
    left_out = len(items) - _NOTEBOOK_SENTENCES
    try:
        shown = picture(items[:_NOTEBOOK_SENTENCES], style)
        return f"{shown}<p>… and {left_out:,} more</p>\n" if left_out > 0 else shown or None
    except ArcspanError:
        return None


def _as_html(figure: Figure) -> str:
    """A wide picture scrolls, from the side where reading starts. The classes keep MathJax away from dollar signs."""
    text, direction = markup_for("html").text, "rtl" if figure.is_right_to_left else "ltr"
    title = f'<bdi style="color:#788392">{text(name)}</bdi> &#160;' if (name := figure.title) else ""
    pictures = "".join([svg.stacked([part], figure.text) for part in svg.parts_of(figure, titled=False)])
    return (
        f'<div class="arcspan-tree tex2jax_ignore mathjax_ignore" dir="{direction}" style="margin:1em 0">\n'
        f'<div style="font-family:system-ui,sans-serif">{title}<bdi dir="{direction}">{text(figure.text)}</bdi></div>\n'
        '<div style="overflow-x:auto"><div style="display:grid;width:max-content">\n'
        f"{pictures}</div></div>\n</div>\n"
    )


def _check(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise OptionError(f"{name} is one of {', '.join(choices)}, not {value!r}")


def _items(given: Drawable) -> Iterator[Sentence | Tree]:
    for item in [given] if isinstance(given, Sentence) or not isinstance(given, Iterable) else given:
        if not isinstance(item, Sentence | Tree):
            raise InputError(f"expected sentences or trees, not {type(item).__name__}; parse or read them first")
        yield item


def _sentence(item: Sentence | Tree) -> Sentence:
    if isinstance(item, Sentence):
        return item
    sentence = Sentence.from_forms(words_and_tags(item)[0])
    sentence.tree = item
    return sentence
