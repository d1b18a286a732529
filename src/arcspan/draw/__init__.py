"""Pictures for the terminal, for the web and for print. They are imported on first use, which spares the parser."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from arcspan.draw.pictures import picture, save

__all__ = ["picture", "save"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'arcspan.draw' has no attribute {name!r}")
    return getattr(import_module("arcspan.draw.pictures"), name)
