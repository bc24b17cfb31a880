"""Compiles packet-filtering policy to XDP. These names are the public API; see docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING

from xdpp.common import installation as _installation

__all__ = [
    "Attachment",
    "CheckResult",
    "CompileResult",
    "Diagnostic",
    "DiffResult",
    "Explanation",
    "FrameResult",
    "PolicyError",
    "RepositoryDiff",
    "RuleStatus",
    "Status",
    "XdppError",
    "XdppWarning",
    "apply",
    "check",
    "compile",
    "confirm",
    "detach",
    "diff",
    "expand",
    "explain",
    "replay",
    "status",
]

_installation.use_carried_libraries(__path__[0])

if TYPE_CHECKING:
    from xdpp.api import (
        apply,
        check,
        compile,
        confirm,
        detach,
        diff,
        expand,
        explain,
        replay,
        status,
    )
    from xdpp.commands.results import CheckResult, CompileResult, Explanation, FrameResult
    from xdpp.common.diagnostics import Diagnostic, PolicyError
    from xdpp.common.errors import XdppError, XdppWarning
    from xdpp.model.difference import DiffResult, RepositoryDiff
    from xdpp.runtime.datapaths.results import Attachment, RuleStatus, Status
else:  # every command imports this file, and none needs the API
    _HOMES = (
        "api",
        "commands.results",
        "common.diagnostics",
        "common.errors",
        "runtime.datapaths.results",
    )

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        homes = (vars(import_module(f"{__name__}.{home}")) for home in _HOMES)
        return globals().setdefault(name, next(each[name] for each in homes if name in each))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
