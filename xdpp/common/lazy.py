"""Modules that are imported at their first use, because most commands never have one."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = [
    "Lazy",
    "click",
    "ctypes",
    "ctypes_util",
    "difflib",
    "maxminddb",
    "np",
    "rich_console",
    "rich_progress",
]


class Lazy:
    """Stands in for a module. Import the real one under TYPE_CHECKING, for mypy and the layers."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(import_module(self._module), name))


if TYPE_CHECKING:
    import ctypes
    import ctypes.util as ctypes_util
    import difflib

    import click
    import maxminddb
    import numpy as np
    import rich.console as rich_console
    import rich.progress as rich_progress
else:
    click, ctypes, ctypes_util, difflib = map(Lazy, ("click", "ctypes", "ctypes.util", "difflib"))
    maxminddb = Lazy("maxminddb")
    np, rich_console, rich_progress = map(Lazy, ("numpy", "rich.console", "rich.progress"))
