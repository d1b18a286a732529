"""How the same content is written for the terminal, in HTML and in LaTeX."""

import html
import math
import re
from decimal import Decimal
from typing import Literal

from arcspan.errors import OptionError

Style = Literal["text", "html", "latex"]

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
# Also what reorders the text after it, and what XML or UTF-8 cannot hold.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "#$%&_{}"},
        **{character: "{" + character + "}" for character in "[]*-!?,"},  # No options or ligatures.
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "'": r"\textquotesingle{}",
        "`": r"\textasciigrave{}",
        "→": r"$\rightarrow$",
        "ε": r"$\varepsilon$",
        "…": r"\dots{}",
    }
)


def plain_probability(log_prob: float, digits: int = 6) -> str:
    """The probability itself, also where a float would underflow."""
    if log_prob > -700 or log_prob == -math.inf:
        return f"{math.exp(log_prob):.{digits}g}"
    return f"{Decimal(log_prob).exp():.{digits}g}"


class Markup:
    """Plain text. The other styles override what differs."""

    page = ("", "")  # What comes before and after the pictures in a file of their own.

    def text(self, text: str) -> str:
        return text if text.isprintable() else _CONTROLS.sub("\ufffd", text)

    def strong(self, text: str) -> str:
        return self.text(text)

    def subscript(self, number: int) -> str:
        return str(number).translate(_SUBSCRIPTS)


class _Html(Markup):
    page = ('<!DOCTYPE html>\n<meta charset="utf-8">\n<title>arcspan</title>\n', "")

    def text(self, text: str) -> str:
        # Notebooks look for mathematics between dollar signs within one element.
        return html.escape(super().text(text)).replace("$", "<span>$</span>")

    def strong(self, text: str) -> str:
        return f"<b>{self.text(text)}</b>"

    def subscript(self, number: int) -> str:
        return f"<sub>{number}</sub>"


class _Latex(Markup):
    page = (
        "\\documentclass{article}\n\\usepackage[landscape,margin=15mm]{geometry}\n"
        "\\usepackage{graphicx}\n\\pagestyle{empty}\n\\setlength{\\parindent}{0pt}\n\\begin{document}\n",
        "\\end{document}\n",
    )

    def text(self, text: str) -> str:
        return _CONTROLS.sub("?", text).translate(_LATEX)

    def strong(self, text: str) -> str:
        return rf"\textbf{{{self.text(text)}}}"

    def subscript(self, number: int) -> str:
        return f"$_{{{number}}}$"


_MARKUPS = {"text": Markup(), "html": _Html(), "latex": _Latex()}


def markup_for(style: Style) -> Markup:
    if style not in _MARKUPS:
        raise OptionError(f"the style is one of {', '.join(_MARKUPS)}, not {style!r}")
    return _MARKUPS[style]
