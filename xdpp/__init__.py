"""Compiles packet-filtering policy to XDP. These names are the public API; see docs/python.md."""

from xdpp.api import apply, check, compile, confirm, detach, diff, expand, explain, replay, status
from xdpp.commands.results import CheckResult, CompileResult, Explanation, FrameResult
from xdpp.common.diagnostics import Diagnostic, PolicyError
from xdpp.common.errors import XdppError, XdppWarning
from xdpp.model.difference import DiffResult
from xdpp.runtime.datapaths.results import Attachment, RuleStatus, Status

__all__ = [
    "Attachment",
    "CheckResult",
    "CompileResult",
    "Diagnostic",
    "DiffResult",
    "Explanation",
    "FrameResult",
    "PolicyError",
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
