"""What the commands take and return. Naming these loads no command."""

import os
from dataclasses import dataclass
from typing import Any

from xdpp.common.diagnostics import Diagnostic
from xdpp.model.difference import DiffResult
from xdpp.runtime.datapaths.results import Attachment

StrPath = str | os.PathLike[str]
ENGINES = ("reference", "xdp", "iptables")


@dataclass(frozen=True)
class ListReport:
    path: str
    entries: int
    shape: str  # how it was read


@dataclass(frozen=True)
class CheckResult:
    rules: int
    tests: int
    assertions: int
    lists: tuple[ListReport, ...]
    warnings: tuple[Diagnostic, ...]
    notes: tuple[Diagnostic, ...] = ()


@dataclass(frozen=True)
class CompileResult:
    directory: str
    files: tuple[str, ...]
    summary: dict[str, Any]
    warnings: tuple[Diagnostic, ...]
    note: str | None = None  # why the program is not optimized


@dataclass(frozen=True)
class TraceStep:
    rule: str
    text: str
    place: str | None  # FILE:LINE
    result: str
    because: tuple[str, ...]  # for a rule that fired, the set entries that the packet is in


@dataclass(frozen=True)
class Explanation:
    packet: str
    verdict: str
    rule: str
    trace: tuple[TraceStep, ...]


@dataclass(frozen=True)
class FrameResult:
    """`verdict` is "unknown", and `rule` "truncated", if the capture lacks some of the headers."""

    frame: int  # its number in the capture, from 1
    verdict: str
    rule: str


class Listener:
    """Hears of an apply as it goes."""

    def caution(self, message: str, fix: str = "") -> None:
        """Before anything is changed."""

    def difference(self, interfaces: list[str], result: DiffResult) -> None:
        """Against what is live on them."""


@dataclass
class Installed:
    attachments: list[Attachment]
    warnings: list[str]  # of the outcome
    engine: str | None = None  # that accepted a dry run
