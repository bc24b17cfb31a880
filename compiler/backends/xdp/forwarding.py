"""Translates `steer`, `redirect` and `balance`, and numbers the places that they send to."""

from dataclasses import dataclass, field, replace
from typing import assert_never

from xdpp.artifact.xdp import CpuQueue, Egress, ForwardingLayout, Pool, Targets
from xdpp.model.policy import Balance, Forwarding, Redirect, Spread, Steer, Tunnel
from xdpp.model.prefix import FAMILIES, Family
from xdpp.model.program import Program

TRACER, RELAY = "tracer", "relay"  # with `.c` or `.o`; a policy's own files have `.bpf` before that
DEFAULT_QUEUE = 2048

_FLOW_FIELDS = {"SRC", "DST", "SPORT", "DPORT", "ICMP", "QUOTE"}


@dataclass
class Sending:
    headers: set[str] = field(default_factory=set)
    fields: set[str] = field(default_factory=set)
    tallies: int = 0
    queues: dict[int, int] = field(default_factory=dict)  # the largest size written, by CPU
    cpu_lists: dict[tuple[int, ...], str] = field(default_factory=dict)
    interfaces: dict[str, int] = field(default_factory=dict)  # the tally of each
    pools: dict[tuple[str, Family], Pool] = field(default_factory=dict)
    rules: dict[str, dict[str, str]] = field(default_factory=dict)  # how to name a rule's choice
    balancers: dict[str, str] = field(default_factory=dict)  # functions, by their constants
    _turns: dict[str, int] = field(default_factory=dict)

    def call(self, rule: str, action: Forwarding, family: Family) -> str:
        """C that sends the packet on, and gives the XDP action."""
        match action:
            case Steer():
                return self._steer(rule, action, family)
            case Redirect(interface):
                return self._redirect(rule, interface)
            case Balance():
                return self._balance(rule, action, family)
        assert_never(action)

    def layout(self) -> ForwardingLayout | None:
        cpus = [CpuQueue(cpu, size or DEFAULT_QUEUE) for cpu, size in sorted(self.queues.items())]
        interfaces = [Egress(*each) for each in self.interfaces.items()]
        places = cpus, interfaces, [*self.pools.values()]
        relay = f"{RELAY}.o" if self.pools else None
        return ForwardingLayout(*places, f"{TRACER}.o", self.rules, relay) if self.rules else None

    def _steer(self, rule: str, action: Steer, family: Family) -> str:
        self.headers.add("steer")
        self.queues |= {cpu: max(action.queue, self.queues.get(cpu, 0)) for cpu in action.cpus}
        self.rules[rule] = {"steers_by": action.spread}
        count = len(action.cpus)
        if count == 1:
            return f"steer(ctx, {action.cpus[0]})"
        if action.spread is Spread.TURN:
            if rule not in self._turns:
                self._turns[rule] = self._take_tallies(1)
            choice = f"next_turn({self._turns[rule]}, {count})"
        else:
            choice = f"pick({self._hash(action.spread, family)}, {count})"
        choices = self.cpu_lists.setdefault(action.cpus, f"cpu_list_{len(self.cpu_lists)}")
        return f"steer_among(ctx, {choices}, {count}, {choice})"

    def _redirect(self, rule: str, interface: str) -> str:
        self.headers.add("redirect")
        self.rules[rule] = {"interface": interface}
        if interface not in self.interfaces:
            self.interfaces[interface] = self._take_tallies(1)
        device = list(self.interfaces).index(interface)
        return f"redirect_unchanged(ctx, {device}, {self.interfaces[interface]})"

    def _balance(self, rule: str, action: Balance, family: Family) -> str:
        self.headers.add("balance")
        self.rules[rule] = {"balances": action.set_name}
        key = action.set_name, action.pool_family(family)
        if key not in self.pools:
            backends = list(action.pool(family))
            tally = self._take_tallies(1 + len(backends))
            self.pools[key] = Pool(*key, backends, tally, [], True, [])
        pool, tunnel = self.pools[key], action.tunnel
        self.pools[key] = replace(
            pool,
            tunnels=list(dict.fromkeys(filter(None, [*(pool.tunnels or ()), tunnel]))),
            is_routed=pool.is_routed and bool(tunnel),
            carries=sorted({*(pool.carries or ()), family.value}),
        )
        self.fields |= _FLOW_FIELDS | {"TCP_FLAGS", "OFFSETS"}
        numbers = f"{family}, {list(self.pools).index(key)}, {pool.tally}"
        constants = f"{numbers}, {_constant(tunnel, key[1])}"
        return (
            f"{self.balancers.setdefault(constants, f'balance_{len(self.balancers)}')}(ctx, p) & 7"
        )

    def _hash(self, spread: Spread, family: Family) -> str:
        self.headers.add("flows")
        if spread is Spread.SRC:
            self.fields.add("SRC")
            return f"hash_of_source(p, {family})"
        self.fields |= _FLOW_FIELDS
        return f"hash_of_flow(ctx, p, {family})"

    def _take_tallies(self, count: int) -> int:
        self.tallies += count
        return self.tallies - count


def _constant(tunnel: Tunnel | None, outer: Family) -> str:
    if not tunnel:
        return "(struct tunnel){ NO_TUNNEL }"
    numbers = outer.value, tunnel.id, tunnel.port, tunnel.first_source, tunnel.source_count
    return f"(struct tunnel){{ {tunnel.kind.upper()}, {', '.join(map(str, numbers))} }}"


def targets_of(program: Program) -> Targets | None:
    """For a check of the host that has no C to go by."""
    sending = Sending()
    for family in FAMILIES:
        for rule in program.rules[family]:
            if isinstance(rule.action, Forwarding):
                sending.call(rule.name, rule.action, family)
    found = sending.layout()
    return Targets(found.cpus, found.interfaces, found.pools) if found else None
