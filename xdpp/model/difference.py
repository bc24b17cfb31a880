"""What `diff` returns."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    DROPPED = "dropped"
    PASSED = "passed"
    FORWARDED = "forwarded"
    UNFORWARDED = "unforwarded"
    TARGET = "target"
    ACTION = "action"
    METER = "meter"
    LOG = "log"
    NOTRACK = "notrack"
    DYNAMIC_SET = "dynamic-set"
    REPLIES = "replies"


@dataclass(frozen=True)
class Side:
    """What one version does with the example, and its line that the change is about."""

    verdict: str
    rule: str
    text: str | None  # None if this version has no such line
    place: str | None  # FILE:LINE


@dataclass(frozen=True)
class Change:
    kind: Kind
    traffic: str  # a condition
    unless: tuple[str, ...]  # earlier rules that decide a part of that traffic first
    example: str
    when: tuple[str, ...]  # the state that the example needs
    old: Side
    new: Side


@dataclass(frozen=True)
class SetChange:
    """Counted in the fewest prefixes that make up the difference."""

    name: str
    added: int
    removed: int
    largest_added: tuple[str, ...]
    largest_removed: tuple[str, ...]


@dataclass(frozen=True)
class CaptureChange:
    old_verdict: str
    old_rule: str
    new_verdict: str
    new_rule: str
    packets: int
    first_frame: int


@dataclass(frozen=True)
class CaptureReport:
    frames: int
    changed: int
    truncated: int
    changes: tuple[CaptureChange, ...]
    warnings: tuple[str, ...]


class Reason(StrEnum):
    UNTRACKED = "untracked"
    OUTSIDE = "outside"
    UNFETCHED = "unfetched"


@dataclass(frozen=True)
class StandIn:
    """A file whose contents at the base cannot be known, so that the current ones were read."""

    path: str
    reason: Reason


@dataclass(frozen=True)
class DiffResult:
    equivalent: bool | None  # True only with a proof, which takes `stand_ins` as unchanged
    changes: tuple[Change, ...]
    complete: bool  # whether `changes` has them all
    sets: tuple[SetChange, ...] = ()
    untracked: tuple[str, ...] = ()  # the paths of `stand_ins`
    code: dict[str, str] | None = None  # a unified diff for each generated file that differs
    capture: CaptureReport | None = None
    stand_ins: tuple[StandIn, ...] = ()
