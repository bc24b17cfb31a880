"""A policy as it was written: no name resolved, no value checked."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from xdpp.common.diagnostics import Span


@dataclass(slots=True, unsafe_hash=True)  # not frozen, which would make it slow to make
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


class Literal(NamedTuple):
    items: tuple[Word, ...]
    span: Span


class ListFilter(NamedTuple):
    key: Word
    operator: Word
    value: Word


class ListFile(NamedTuple):
    path: Word
    fields: tuple[Word, ...]
    filters: tuple[ListFilter, ...]
    minimums: tuple[Word, ...]
    lenient: bool
    span: Span


class Combination(NamedTuple):
    first: SetExpression
    rest: tuple[tuple[Word, SetExpression], ...]  # each after its `+` or `except`


SetExpression = Word | Literal | ListFile | Combination


class Data(NamedTuple):
    string: Word
    is_hex: bool


class Comparison(NamedTuple):
    subject: Word
    operator: Word  # a comparator, or `has`
    values: tuple[Word, ...]  # several only for flags


class Membership(NamedTuple):
    subject: Word
    members: Word | Literal
    is_negated: bool


class PayloadComparison(NamedTuple):
    offset: Word
    operator: Word
    value: Data
    mask: Data | None


class PayloadSearch(NamedTuple):
    value: Data
    nocase: bool
    within: Word | None


class Negation(NamedTuple):
    term: Condition


class Group(NamedTuple):
    """Parentheses."""

    term: Condition


class Junction(NamedTuple):
    is_and: bool
    terms: tuple[Condition, ...]


_Test = Word | Comparison | Membership | PayloadComparison | PayloadSearch
Condition = _Test | Negation | Group | Junction


class Tunnel(NamedTuple):
    kind: Word
    id: Word | None
    option: Word | None
    value: Word | None


class Action(NamedTuple):
    word: Word
    target: Word | Literal | None = None  # a set, an interface or CPUs
    duration: Word | None = None
    always: bool = False
    sample: Word | None = None
    hold: Word | None = None
    spread: Word | None = None
    queue: Word | None = None
    mss: Word | None = None
    wscale: Word | None = None
    tunnel: Tunnel | None = None


class MeterKey(NamedTuple):
    name: Word
    lengths: tuple[Word, ...]


class Meter(NamedTuple):
    direction: Word
    amount: Word
    period: Word | None  # of a rate
    burst: Word | None
    window: Word | None  # of a scan
    keys: tuple[MeterKey, ...]
    track: Word | None
    span: Span


class Endpoint(NamedTuple):
    address: Word
    port: Word | None


class Packet(NamedTuple):
    protocol: Word
    source: Endpoint
    destination: Endpoint
    details: tuple[Word | Data, ...]
    span: Span


class Expect(NamedTuple):
    packet: Packet
    times: Word | None
    verdict: Word
    rule: Word | None
    span: Span


class Add(NamedTuple):
    set_name: Word
    item: Word
    duration: Word | None
    span: Span


class Wait(NamedTuple):
    duration: Word


class Include(NamedTuple):
    path: Word


class StaticSet(NamedTuple):
    name: Word
    value: SetExpression


class DynamicSet(NamedTuple):
    name: Word
    size: Word | None


class Let(NamedTuple):
    name: Word
    condition: Condition


class Rule(NamedTuple):
    name: Word
    action: Action
    condition: Condition | None
    meter: Meter | None
    log: bool
    span: Span


class Default(NamedTuple):
    verdict: Word
    log: bool
    span: Span


class NoTrack(NamedTuple):
    condition: Condition
    span: Span


class TrackReplies(NamedTuple):
    size: Word
    span: Span


class Assertion(NamedTuple):
    text: Word
    verdict: Word
    condition: Condition | None
    span: Span


class Test(NamedTuple):
    title: Word
    steps: tuple[Expect | Add | Wait, ...]


class Broken(NamedTuple):
    """A declaration with a syntax error. Its name stays known, so that uses of it stay quiet."""

    name: Word


Declaration = StaticSet | DynamicSet | Let | Rule | Broken
Statement = Declaration | Include | Default | NoTrack | TrackReplies | Assertion | Test
