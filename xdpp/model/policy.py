"""A checked policy. Times are in nanoseconds."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from xdpp.common.diagnostics import Span
from xdpp.model.addresses import AddressSet
from xdpp.model.conditions import TRUE, Condition, walk
from xdpp.model.packet import Packet
from xdpp.model.prefix import Family, Prefix
from xdpp.model.ranges import Ranges

# The deciders that a policy does not write.
MALFORMED, NON_IP, LINK, DEFAULT = "malformed", "non-ip", "link", "default"

BUILT_IN = Span("<built-in>")
DEFAULT_TRACK, DEFAULT_EXCHANGES = 65536, 262144


class Verdict(StrEnum):
    PASS = "pass"
    DROP = "drop"
    FORWARD = "forward"


@dataclass(frozen=True)
class Key:
    """One part of what a meter counts by. The lengths matter for addresses alone."""

    field: str  # "src", "dst", "sport" or "dport"
    ipv4_length: int = 32
    ipv6_length: int = 64

    @property
    def is_address(self) -> bool:
        return self.field in ("src", "dst")

    def length(self, family: Family) -> int:
        return self.ipv4_length if family is Family.IPV4 else self.ipv6_length


@dataclass(frozen=True)
class RateMeter:
    """A token bucket that gains `amount` tokens every `period`, up to `burst`."""

    amount: int
    period: int
    burst: int
    counts_bytes: bool
    keys: tuple[Key, ...]
    track: int


@dataclass(frozen=True)
class ScanMeter:
    """Over once a source has sent to more than `threshold` ports within `window`."""

    threshold: int
    window: int
    keys: tuple[Key, ...]
    track: int


Meter = RateMeter | ScanMeter


@dataclass(frozen=True)
class Decide:
    """`pass` or `drop`."""

    verdict: Verdict


@dataclass(frozen=True)
class Count:
    verdict = None


@dataclass(frozen=True)
class Remember:
    """`ban` or `admit`: decides, and adds the prefix of the source that `key` names to a set."""

    verdict: Verdict
    set_name: str
    duration: int
    key: Key


@dataclass(frozen=True)
class SynCookie:
    """A `sample` of zero is `always`."""

    sample: int
    hold: int
    verdict = Verdict.PASS


@dataclass(frozen=True)
class SynProxy:
    """What the server would offer in its SYN-ACK."""

    mss: int = 1460
    wscale: int = 7
    verdict = Verdict.PASS


class Spread(StrEnum):
    FLOW = "flow"
    SRC = "src"
    TURN = "turn"


@dataclass(frozen=True)
class Steer:
    """A `queue` of zero leaves the size to other rules, or to the default."""

    cpus: tuple[int, ...]  # in order
    spread: Spread
    queue: int
    verdict = Verdict.PASS


@dataclass(frozen=True)
class Redirect:
    interface: str
    verdict = Verdict.FORWARD


IPIP, VXLAN, VXLAN_PORT = "ipip", "vxlan", 4789


@dataclass(frozen=True)
class Tunnel:
    kind: str
    id: int = 0
    port: int = 0
    first_source: int = 0  # of those in `from`, among which the flows are spread
    source_count: int = 0

    def overhead(self, outer: int) -> int:
        """In bytes, by the outer header's family."""
        return (20 if outer == Family.IPV4 else 40) + 30 * (self.kind == VXLAN)


@dataclass(frozen=True)
class Balance:
    set_name: str = field(compare=False)
    backends: AddressSet
    tunnel: Tunnel | None = None
    verdict = Verdict.FORWARD

    def pool_family(self, family: Family) -> Family:
        """Whose backends take a packet of this family. A tunnel's outer header is of theirs."""
        return family if self.backends[family] else next(f for f in Family if self.backends[f])

    def pool(self, family: Family) -> tuple[str, ...]:
        """The backends for a packet of this family, in order."""
        chosen = self.pool_family(family)
        spans = self.backends[chosen].spans()
        return tuple(chosen.format(each) for low, high in spans for each in range(low, high + 1))


Forwarding = Steer | Redirect | Balance
Action = Decide | Count | Remember | SynCookie | SynProxy | Forwarding


@dataclass(frozen=True)
class Rule:
    name: str
    action: Action
    condition: Condition = TRUE
    meter: Meter | None = None
    fires_when_over: bool = True
    log: bool = False
    span: Span = field(default=BUILT_IN, compare=False)

    @property
    def always_decides(self) -> bool:
        """Whether no packet that meets the condition goes on to the next rule."""
        return self.action.verdict is not None and self.meter is None

    @property
    def needs_ports(self) -> bool:
        """For its meter. A packet that has none skips the rule."""
        keys = self.meter.keys if self.meter else ()
        return isinstance(self.meter, ScanMeter) or not all(key.is_address for key in keys)


@dataclass(frozen=True)
class DynamicSet:
    name: str
    size: int
    span: Span = field(default=BUILT_IN, compare=False)


@dataclass(frozen=True)
class TrackReplies:
    size: int = DEFAULT_EXCHANGES
    span: Span = field(default=BUILT_IN, compare=False)


@dataclass(frozen=True)
class NoTrack:
    condition: Condition
    span: Span = field(default=BUILT_IN, compare=False)


@dataclass(frozen=True)
class Assertion:
    text: str
    verdict: Verdict
    condition: Condition
    span: Span


@dataclass(frozen=True)
class Expect:
    packet: Packet
    times: int
    verdict: Verdict
    rule: str | None
    span: Span


@dataclass(frozen=True)
class Add:
    set_name: str
    prefixes: tuple[Prefix, ...]
    duration: int | None
    span: Span


@dataclass(frozen=True)
class Wait:
    duration: int


@dataclass(frozen=True)
class PolicyTest:
    title: str
    steps: tuple[Expect | Add | Wait, ...]
    span: Span = field(default=BUILT_IN, compare=False)


@dataclass(frozen=True)
class NumberSet:
    """Value names mean nothing without a field, so there is a reading for each that fits."""

    by_field: dict[str, Ranges]


@dataclass(frozen=True)
class Policy:
    name: str
    rules: tuple[Rule, ...]  # as they run: `link` among them, and `default` last
    sets: dict[str, AddressSet | NumberSet] = field(default_factory=dict)
    dynamic_sets: dict[str, DynamicSet] = field(default_factory=dict)
    notracks: tuple[NoTrack, ...] = ()
    assertions: tuple[Assertion, ...] = ()
    tests: tuple[PolicyTest, ...] = ()
    track_replies: TrackReplies | None = None  # as written
    # Each is the very object that stands in the rules which use it. A build keeps none.
    lets: dict[str, Condition] | None = field(default=None, compare=False)

    @property
    def built_in_link(self) -> Rule | None:
        """None if the policy has its own."""
        first = self.rules[0]
        return first if first.name == LINK and first.span == BUILT_IN else None

    @property
    def exchanges(self) -> TrackReplies:
        return self.track_replies or TrackReplies()

    def uses(self, test: Condition) -> bool:
        return any(test in walk(rule.condition) for rule in self.rules)

    @property
    def counter_names(self) -> tuple[str, ...]:
        return (MALFORMED, NON_IP, *(rule.name for rule in self.rules))
