"""arcspan: text in, trees out. Names are imported on first use, so `import arcspan` is instant."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from arcspan.errors import ArcspanError, InputError, LimitError, ModelError, OptionError, OutputError

if TYPE_CHECKING:
    from arcspan.chart.decode import decode
    from arcspan.corpus import parse_files
    from arcspan.evaluation import evaluate
    from arcspan.formats import read, write
    from arcspan.grammar.chart import Chart
    from arcspan.grammar.grammar import Grammar
    from arcspan.parser import Parser, load
    from arcspan.syntax.document import Document
    from arcspan.syntax.sentence import Sentence, Word
    from arcspan.syntax.tree import Tree
    from arcspan.training import train

__version__ = "0.2.0"

# Unless this is set before it loads, ONNX Runtime keeps a device id in the home folder and reports to its makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = [
    "ArcspanError",
    "Chart",
    "Document",
    "Grammar",
    "InputError",
    "LimitError",
    "ModelError",
    "OptionError",
    "OutputError",
    "Parser",
    "Sentence",
    "Tree",
    "Word",
    "decode",
    "evaluate",
    "load",
    "parse_files",
    "read",
    "train",
    "write",
]

_MODULES = {
    "Chart": "grammar.chart",
    "Document": "syntax.document",
    "Grammar": "grammar.grammar",
    "Parser": "parser",
    "Sentence": "syntax.sentence",
    "Tree": "syntax.tree",
    "Word": "syntax.sentence",
    "decode": "chart.decode",
    "evaluate": "evaluation",
    "load": "parser",
    "parse_files": "corpus",
    "read": "formats",
    "train": "training",
    "write": "formats",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'arcspan' has no attribute {name!r}")
    return getattr(import_module(f"arcspan.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
