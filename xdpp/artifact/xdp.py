"""The manifest's account of the XDP program."""

from dataclasses import dataclass

from xdpp.artifact.formats import optional
from xdpp.model.policy import Tunnel


@dataclass(frozen=True)
class MeterRegion:
    """Words of the `meters` map that belong to one rule."""

    rule: str
    role: str  # "meter", "meter_ipv4", "meter_ipv6", "events" or "cookie"
    first_word: int
    words: int


@dataclass(frozen=True)
class MapLayout:
    """Of a dynamic set."""

    name: str
    size: int
    map: str  # ends the names of its maps
    hint_bits: int  # one more than the bits of its IndexShape
    lengths: dict[str, list[int]]  # of the prefixes that the packet path adds, by family
    # From layout 2: what ends the name of its editor, and its number there.
    group: str | None = optional()
    number: int | None = optional()


@dataclass(frozen=True)
class ExchangeLayout:
    """`struct exchanges` in exchanges.h."""

    track: int
    buckets: int  # of each family
    watchers: str = "watchers.o"

    WAYS = 16
    HEAD_BYTES = 64 + 2**20 + 2**19  # before the slots: the seed, a count and the arrivals

    @staticmethod
    def for_tracking(track: int) -> "ExchangeLayout":
        """Three quarters full, a key finds both of its buckets full once in many millions."""
        return ExchangeLayout(track, -(-track // 12) + 1)

    @property
    def slots(self) -> int:
        return self.buckets * self.WAYS

    @property
    def size(self) -> int:
        return self.HEAD_BYTES + self.slots * (16 + 40 + 2 * (1 + 8))


@dataclass(frozen=True)
class CpuQueue:
    cpu: int
    queue: int


@dataclass(frozen=True)
class Egress:
    name: str
    tally: int


@dataclass(frozen=True)
class Pool:
    """The backends that one set has of one family."""

    name: str
    family: int
    backends: list[str]
    tally: int  # of packets with no backend; each backend's follows
    # From layout 2.
    tunnels: list[Tunnel] | None = optional()
    is_routed: bool | None = optional()  # each of its rules has a tunnel
    carries: list[int] | None = optional()  # the families of the packets that it is sent


@dataclass(frozen=True)
class Targets:
    """What a host must have for `steer`, `redirect` and `balance`."""

    cpus: list[CpuQueue]
    interfaces: list[Egress]
    pools: list[Pool]

    @property
    def backends(self) -> list[str]:
        """Each once, though it may be in several pools."""
        return list(dict.fromkeys(address for pool in self.pools for address in pool.backends))


@dataclass(frozen=True)
class ForwardingLayout(Targets):
    tracer: str
    rules: dict[str, dict[str, str]]  # of each: `steers_by`, `interface` or `balances`
    relay: str | None = optional()  # from layout 2, with `balance`


@dataclass(frozen=True, kw_only=True)
class XdpSection:
    object: str
    tables: str
    layout: int  # the version of the object's `config`, maps and tables
    forwarding: ForwardingLayout | None = optional()
    exchanges: ExchangeLayout | None = optional()  # only with `reply`
    meter_regions: list[MeterRegion]
    dynamic_sets: list[MapLayout]
