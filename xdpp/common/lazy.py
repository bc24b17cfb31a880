"""Modules that are imported at their first use, because most commands never have one."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from xdpp.common.installation import COMPILER, CompilerMissing, has_compiler, load

__all__ = [
    "Lazy",
    "click",
    "ctypes",
    "ctypes_util",
    "difflib",
    "maxminddb",
    "np",
    "preload",
    "rich_console",
    "rich_progress",
]

_deferred: list[str] = []


class Lazy:
    """Stands in for a module. Import the real one under TYPE_CHECKING, for mypy and the layers."""

    def __init__(self, module: str) -> None:
        self._module = module
        _deferred.append(module)

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(load(self._module), name))


def preload(*commands: str) -> None:
    """Imports these modules of `xdpp.commands`, and all of xdpp that was put off.

    A command that stays calls it first. An upgrade may then replace or remove the files, and the
    process still runs one version.
    """
    if not has_compiler():
        sys.modules[COMPILER] = None  # type: ignore[assignment]  # nor one that comes later
    _deferred.extend(f"xdpp.commands.{each}" for each in commands)
    for module in _deferred:  # which grows meanwhile
        if module.startswith("xdpp."):
            with suppress(CompilerMissing):
                load(module)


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
