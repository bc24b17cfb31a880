"""A policy as it was written: no name resolved, no value checked."""

from __future__ import annotations

from dataclasses import dataclass

from xdpp.common.diagnostics import Span


@dataclass(frozen=True, slots=True)
class Word:
    """One token, or a few that read as one, such as `192.0.2.0/24`. A string keeps its quotes."""

    text: str
    span: Span

    @property
    def keyword(self) -> str:
        return self.text.lower()

    @property
    def is_name(self) -> bool:
        return self.text[0].isalpha() and ":" not in self.text

    @property
    def is_address(self) -> bool:
        return not self.is_name and ("." in self.text or ":" in self.text)

    @property
    def is_string(self) -> bool:
        return self.text.startswith('"')


@dataclass(frozen=True)
class Literal:
    items: tuple[Word, ...]
    span: Span


@dataclass(frozen=True)
class ListFilter:
    key: Word
    operator: Word
    value: Word


@dataclass(frozen=True)
class ListFile:
    path: Word
    fields: tuple[Word, ...]
    filters: tuple[ListFilter, ...]
    minimums: tuple[Word, ...]
    lenient: bool
    span: Span


@dataclass(frozen=True)
class Combination:
    first: SetExpression
    rest: tuple[tuple[Word, SetExpression], ...]  # each after its `+` or `except`


SetExpression = Word | Literal | ListFile | Combination


@dataclass(frozen=True)
class Data:
    string: Word
    is_hex: bool


@dataclass(frozen=True)
class Comparison:
    subject: Word
    operator: Word  # a comparator, or `has`
    values: tuple[Word, ...]  # several only for flags


@dataclass(frozen=True)
class Membership:
    subject: Word
    members: Word | Literal
    is_negated: bool


@dataclass(frozen=True)
class PayloadComparison:
    offset: Word
    operator: Word
    value: Data
    mask: Data | None


@dataclass(frozen=True)
class Negation:
    term: Condition


@dataclass(frozen=True)
class Group:
    """Parentheses."""

    term: Condition


@dataclass(frozen=True)
class Junction:
    is_and: bool
    terms: tuple[Condition, ...]


Condition = Word | Comparison | Membership | PayloadComparison | Negation | Group | Junction


@dataclass(frozen=True)
class Action:
    word: Word
    target: Word | Literal | None = None  # a set, an interface or CPUs
    duration: Word | None = None
    always: bool = False
    sample: Word | None = None
    hold: Word | None = None
    spread: Word | None = None
    queue: Word | None = None


@dataclass(frozen=True)
class MeterKey:
    name: Word
    lengths: tuple[Word, ...]


@dataclass(frozen=True)
class Meter:
    direction: Word
    amount: Word
    period: Word | None  # of a rate
    burst: Word | None
    window: Word | None  # of a scan
    keys: tuple[MeterKey, ...]
    track: Word | None
    span: Span


@dataclass(frozen=True)
class Endpoint:
    address: Word
    port: Word | None


@dataclass(frozen=True)
class Packet:
    protocol: Word
    source: Endpoint
    destination: Endpoint
    details: tuple[Word | Data, ...]
    span: Span


@dataclass(frozen=True)
class Expect:
    packet: Packet
    times: Word | None
    verdict: Word
    rule: Word | None
    span: Span


@dataclass(frozen=True)
class Add:
    set_name: Word
    item: Word
    duration: Word | None
    span: Span


@dataclass(frozen=True)
class Wait:
    duration: Word


@dataclass(frozen=True)
class Include:
    path: Word


@dataclass(frozen=True)
class StaticSet:
    name: Word
    value: SetExpression


@dataclass(frozen=True)
class DynamicSet:
    name: Word
    size: Word | None


@dataclass(frozen=True)
class Let:
    name: Word
    condition: Condition


@dataclass(frozen=True)
class Rule:
    name: Word
    action: Action
    condition: Condition | None
    meter: Meter | None
    log: bool
    span: Span


@dataclass(frozen=True)
class Default:
    verdict: Word
    log: bool
    span: Span


@dataclass(frozen=True)
class NoTrack:
    condition: Condition
    span: Span


@dataclass(frozen=True)
class Assertion:
    text: Word
    verdict: Word
    condition: Condition | None
    span: Span


@dataclass(frozen=True)
class Test:
    title: Word
    steps: tuple[Expect | Add | Wait, ...]


@dataclass(frozen=True)
class Broken:
    """A declaration with a syntax error. Its name stays known, so that uses of it stay quiet."""

    name: Word


Statement = (
    Include | StaticSet | DynamicSet | Let | Rule | Default | NoTrack | Assertion | Test | Broken
)
