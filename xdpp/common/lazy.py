"""Large libraries, each imported at its first use: most commands never have one."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["np", "rich_console", "rich_progress"]


class _Lazy:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(import_module(self._module), name))


if TYPE_CHECKING:
    import numpy as np
    import rich.console as rich_console
    import rich.progress as rich_progress
else:
    np, rich_console, rich_progress = map(_Lazy, ("numpy", "rich.console", "rich.progress"))
