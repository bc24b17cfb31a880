"""What the commands that need no interface return."""

from dataclasses import dataclass
from typing import Any

from xdpp.common.diagnostics import Diagnostic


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
