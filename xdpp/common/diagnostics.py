"""Errors and warnings as data, and their rendering."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from typing import Any

from xdpp.common.wording import printable

_EXCERPT_WIDTH = 120


class Code(Enum):
    """Codes are stable. docs/diagnostics.md explains each."""

    UNREADABLE_FILE = "E0101"
    NOT_TEXT = "E0102"
    SYNTAX = "E0103"
    BAD_STRING = "E0104"
    LIMIT = "E0105"
    UNSUPPORTED = "E0106"
    EMPTY_POLICY = "W0101"

    UNKNOWN_NAME = "E0201"
    DUPLICATE = "E0202"
    RESERVED_NAME = "E0203"
    CYCLE = "E0204"
    WRONG_KIND = "E0205"

    BAD_ADDRESS = "E0301"
    BAD_NUMBER = "E0302"
    MIXED_SET = "E0303"
    BAD_COMPARISON = "E0304"
    BAD_PAYLOAD = "E0305"
    BAD_DURATION = "E0306"
    HOST_BITS = "W0301"
    IGNORED_FLAG = "W0302"
    THOUSANDS_SEPARATOR = "W0303"

    BAD_METER = "E0401"
    BAD_ACTION = "E0402"
    TINY_BURST = "W0401"

    BAD_LIST_ENTRY = "E0501"
    EMPTY_LIST = "E0502"
    SHORT_LIST = "E0503"
    AMBIGUOUS_LIST = "E0504"
    BAD_LIST_CLAUSE = "E0505"
    SKIPPED_LINES = "W0501"
    ONLY_COMMENTS = "W0502"
    BROAD_LIST = "W0503"

    BAD_PACKET = "E0601"
    TEST_FAILED = "E0602"
    ASSERTION_FAILED = "E0603"
    ASSERTION_UNPROVED = "E0604"
    EMPTY_ASSERTION = "W0601"
    LINK_PASSES_FIRST = "N0601"

    TOO_LARGE_TO_LOAD = "E0701"

    NEVER_FIRES = "W0801"
    CHANGES_NOTHING = "W0802"
    UNUSED_SET = "W0803"
    NEVER_TESTED = "W0804"
    DROPS_NEIGHBOUR_DISCOVERY = "W0805"
    DROPS_PACKET_TOO_BIG = "W0806"
    DROPS_DHCP = "W0807"
    DROPS_FRAGMENTS = "W0808"
    DROPS_REPLIES = "W0809"
    PRIVATE_IN_LIST = "W0810"
    PASS_OVER = "W0811"
    FORGEABLE_BAN = "W0812"
    ANALYSIS_INCOMPLETE = "W0813"
    UNKNOWN_WARNING = "W0814"
    STRANDS_PACKET_TOO_BIG = "W0815"
    FRAGMENT_BYPASS = "W0816"
    SYNPROXY_NOT_TCP = "W0817"

    BAD_RULESET = "E0901"
    NOT_EXACT = "W0901"
    IMPORT_NOTE = "N0901"

    @property
    def slug(self) -> str:
        """What `# xdpp: allow` calls it."""
        return self.name.lower().replace("_", "-")


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of one line. Lines and columns count from 1; line 0 means the whole file."""

    path: str
    line: int = 0
    column: int = 1
    width: int = 1
    line_text: str = ""

    def to(self, end: Span) -> Span:
        """Up to the end of `end`, or of this line if `end` is on another."""
        stop = end.column + end.width if end.line == self.line else len(self.line_text) + 1
        return Span(self.path, self.line, self.column, stop - self.column, self.line_text)

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}" if self.line else self.path


@dataclass(frozen=True)
class Label:
    """A second place that explains a diagnostic."""

    span: Span
    text: str


@dataclass(frozen=True)
class Diagnostic:
    code: Code
    message: str
    span: Span
    hint: str
    labels: tuple[Label, ...] = ()
    example: str | None = None  # a packet that shows it
    when: tuple[str, ...] = ()  # the state that the example needs

    @property
    def notes(self) -> list[str]:
        example = [f"example: {self.example}"] if self.example else []
        when = [f"when: {' and '.join(self.when)}"] if self.when else []
        return [*example, *when, f"hint: {self.hint}"]

    @property
    def is_error(self) -> bool:
        return self.code.value.startswith("E")

    @property
    def severity(self) -> str:
        return {"E": "error", "W": "warning", "N": "note"}[self.code.value[0]]

    def to_json(self) -> dict[str, Any]:
        return {
            "severity": self.severity,
            "code": self.code.value,
            "message": self.message,
            **_place_json(self.span),
            "hint": self.hint,
            "labels": [{"message": label.text, **_place_json(label.span)} for label in self.labels],
            **({"example": self.example, "when": list(self.when)} if self.example else {}),
        }

    def __str__(self) -> str:
        spans = [self.span, *(label.span for label in self.labels)]
        margin = " " * max(len(str(span.line)) for span in spans)
        lines = [f"{self.severity}[{self.code.value}]: {self.message}"]
        lines += _excerpt(self.span, margin, "^", "")
        for label in self.labels:
            lines += _excerpt(label.span, margin, "-", label.text)
        lines += [f"{margin} = {note}" for note in self.notes]
        return "\n".join(printable(line).rstrip() for line in lines)


class PolicyError(Exception):
    """The policy is wrong. `diagnostics` says where and why, warnings included."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


def error(code: Code, message: str, span: Span, hint: str, *labels: Label) -> PolicyError:
    return PolicyError(Diagnostic(code, message, span, hint, labels))


class Reporter:
    """Collects diagnostics, so that one run can show many."""

    def __init__(self, is_silenced: Callable[[Diagnostic], bool] = lambda _: False) -> None:
        self._is_silenced = is_silenced
        self._found: dict[Diagnostic, None] = {}
        self.failed = False

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """By file, in order of first mention, and then by place."""
        mentioned = dict.fromkeys(found.span.path for found in self._found)
        paths = {path: number for number, path in enumerate(mentioned)}

        def place(found: Diagnostic) -> tuple[int, int, int]:
            return paths[found.span.path], found.span.line, found.span.column

        return tuple(sorted(self._found, key=place))

    def add(self, diagnostic: Diagnostic) -> None:
        if diagnostic.is_error or not self._is_silenced(diagnostic):
            self._found[diagnostic] = None
        self.failed |= diagnostic.is_error

    def warn(self, code: Code, message: str, span: Span, hint: str, *labels: Label) -> None:
        self.add(Diagnostic(code, message, span, hint, labels))

    @contextmanager
    def recovering(self) -> Iterator[None]:
        """Records a `PolicyError` from the block, and goes on after it."""
        try:
            yield
        except PolicyError as failure:
            self.failed = True
            for diagnostic in failure.diagnostics:
                self.add(diagnostic)

    def failure(self) -> PolicyError:
        return PolicyError(*self.diagnostics)

    def stop_if_failed(self) -> None:
        if self.failed:
            raise self.failure()


def _place_json(span: Span) -> dict[str, Any]:
    return {"file": span.path, "line": span.line, "column": span.column}


def _excerpt(span: Span, margin: str, mark: str, label: str) -> list[str]:
    if not span.line:
        return [f"{margin}--> {span}  {label}"]
    start = span.column - 1
    skipped = max(0, start - _EXCERPT_WIDTH // 2) if len(span.line_text) > _EXCERPT_WIDTH else 0
    stop = skipped + _EXCERPT_WIDTH
    before = ("..." if skipped else "") + _shown(span.line_text[skipped:start])
    marked = _shown(span.line_text[start : min(start + span.width, stop)])
    after = _shown(span.line_text[start + span.width : stop])
    after += "..." if len(span.line_text) > stop else ""
    return [
        f"{margin}--> {span}",
        f"{margin} |",
        f"{span.line:>{len(margin)}} | {before}{marked}{after}",
        f"{margin} | {' ' * _cells(before)}{mark * max(1, _cells(marked))} {label}",
    ]


def _shown(text: str) -> str:
    return printable(text.replace("\t", "    "))


def _cells(text: str) -> int:
    """How wide the text is on a terminal."""
    spacing = (char for char in text if not unicodedata.combining(char))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)
