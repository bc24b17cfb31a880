"""What `diff` returns."""

from dataclasses import dataclass, field
from enum import StrEnum

from xdpp.common.diagnostics import Diagnostic, Span
from xdpp.model import fields

Size = dict[str, int]  # how many values of some of these fields occur among some packets
MEASURED = {
    "src_ipv4": fields.SRC4,
    "src_ipv6": fields.SRC6,
    "sport": fields.SPORT,
    "dst_ipv4": fields.DST4,
    "dst_ipv6": fields.DST6,
    "dport": fields.DPORT,
    "icmp_type": fields.ICMP_TYPE,
    "icmp6_type": fields.ICMP6_TYPE,
    "proto": fields.PROTO,
}


class Kind(StrEnum):
    """In the order of a report."""

    PASSED = "passed"
    DROPPED = "dropped"
    FORWARDED = "forwarded"
    UNFORWARDED = "unforwarded"
    TARGET = "target"
    ACTION = "action"
    METER = "meter"
    LOG = "log"
    NOTRACK = "notrack"
    DYNAMIC_SET = "dynamic-set"
    REPLIES = "replies"


class Edit(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"
    MOVED = "moved"
    WEAKENED = "weakened"
    REVERSED = "reversed"
    MADE_STATIC = "made-static"
    UNDECIDED = "undecided"  # an assertion that may be weakened


@dataclass(frozen=True)
class Cause:
    subject: str  # "rule", "set", "let", "dynamic-set", "notrack" or "track-replies"
    name: str | None
    edit: Edit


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
    cause: Cause | None = None
    size: Size | None = field(default=None, hash=False)  # None past the budget


@dataclass(frozen=True)
class Quote:
    text: str
    place: str  # FILE:LINE

    @staticmethod
    def at(text: str, span: Span, label: str = "") -> "Quote":
        return Quote(text, f"{label}{span.path}:{span.line}")


@dataclass(frozen=True)
class LostExpectation:
    old: Quote
    new: Quote | None  # what the test says of that packet now


@dataclass(frozen=True)
class Loss:
    """A safeguard that the old version had and the new one lacks, in whole or in part."""

    subject: str  # "assertion", "test" or "dynamic-set"
    name: str  # an assertion's text, or a test's title
    edit: Edit
    old: Quote
    new: Quote | None = None
    expectations: tuple[LostExpectation, ...] = ()
    # The packets of which no assertion now claims the same:
    traffic: str | None = None
    size: Size | None = field(default=None, hash=False)
    example: str | None = None
    when: tuple[str, ...] = ()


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
    losses: tuple[Loss, ...] = ()  # they have no bearing on `equivalent`
    renamed_from: str | None = None


class FileStatus(StrEnum):
    ADDED = "added"
    DELETED = "deleted"
    RENAMED = "renamed"
    MODIFIED = "modified"  # itself, or an include or a list


@dataclass(frozen=True)
class PolicyDiff:
    path: str
    status: FileStatus
    result: DiffResult | None  # None if a version has errors
    diagnostics: tuple[Diagnostic, ...] = ()


@dataclass(frozen=True)
class RepositoryDiff:
    """Each policy that a change touches."""

    policies: tuple[PolicyDiff, ...]

    @property
    def equivalent(self) -> bool | None:
        answers = [each.result and each.result.equivalent for each in self.policies]
        return None if None in answers else all(answers)

    @property
    def complete(self) -> bool:
        return all(each.result and each.result.complete for each in self.policies)
