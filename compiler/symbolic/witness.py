"""Picks a packet out of a set, and has the reference interpreter confirm what is said of it."""

import operator
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from functools import reduce
from itertools import count, islice

from xdpp.compiler.symbolic.bdd import Packets, Point
from xdpp.compiler.symbolic.preferences import PREFERENCES
from xdpp.compiler.symbolic.reachability import Above, search
from xdpp.compiler.symbolic.space import Space
from xdpp.compiler.symbolic.well_formed import PAYLOAD_SIZE, presence
from xdpp.model import fields
from xdpp.model.conditions import Established, InDynamic, IsFamily, Reply
from xdpp.model.packet import PAYLOAD_REACH, Fragment, Packet
from xdpp.model.policy import Policy, Rule
from xdpp.model.prefix import Family, Prefix
from xdpp.model.printer import format_packet
from xdpp.reference.frames import decode, encode
from xdpp.reference.interpreter import Interpreter, Outcome, Step
from xdpp.reference.state import TimedSet, meter_key

_TYPICAL_TRIES = 24


class Unconfirmed(AssertionError):
    """The analysis and the reference interpreter disagree, which is a bug in xdpp."""


@dataclass(frozen=True)
class Witness:
    packet: Packet
    memberships: tuple[InDynamic, ...] = ()  # the dynamic sets hold nothing else
    over: tuple[str, ...] = ()  # the rules whose meters are over

    @property
    def state(self) -> tuple[str, ...]:
        held = (f"{each.address} is in `{each.set_name}`" for each in self.memberships)
        return (*held, *(f"the meter of `{name}` is over" for name in self.over))

    def __str__(self) -> str:
        when = f" (when {' and '.join(self.state)})" if self.state else ""
        return format_packet(self.packet) + when

    def outcome(self, policy: Policy) -> Outcome:
        return self.outcome_of(policy.rules)

    def outcome_of(self, rules: Iterable[Rule]) -> Outcome:
        """Takes only as many of them as it must."""
        staged = _Staged(self)
        decider = next(e for e in rules if e.action.verdict and staged.try_rule(e) is Step.FIRED)
        return _Staged(self, decider).run(self.packet)

    def matches(self, rule: Rule) -> bool:
        staged = _Staged(self)
        return staged.try_rule(rule) not in (Step.NO_MATCH, Step.NO_KEY)

    def confirm(self, is_true: bool) -> None:
        if not is_true:
            raise Unconfirmed(f"a bug in xdpp: the reference does not confirm {self}")


class _Staged(Interpreter):
    """The reference, in the state that an example names."""

    def __init__(self, witness: Witness, *rules: Rule) -> None:
        super().__init__(Policy("", rules))
        self._witness, packet = witness, witness.packet
        self.sets = _RoomySets()
        for each in witness.memberships:
            host = Prefix(packet.family, getattr(packet, each.address), packet.family.bits)
            self.sets[each.set_name].add(host, None, self.now, by_operator=True)

    def try_rule(self, rule: Rule) -> Step:
        return self._try(rule, self._witness.packet)

    def _try(self, rule: Rule, packet: Packet) -> Step:
        if not self.holds(rule.condition, packet):
            return Step.NO_MATCH
        if rule.meter is None:
            return Step.FIRED
        if meter_key(rule.meter, packet) is None:
            return Step.NO_KEY
        if (rule.name in self._witness.over) == rule.fires_when_over:
            return Step.FIRED
        return Step.NOT_OVER if rule.fires_when_over else Step.NOT_UNDER


class _RoomySets(dict[str, TimedSet]):
    def __missing__(self, name: str) -> TimedSet:
        return self.setdefault(name, TimedSet(2))


def typical_search(packets: Packets, *obstacles: Above) -> Point | None:
    """As `search`, but the packet is as ordinary as a few tries can make it."""
    space, tries = obstacles[0].reach.space, count()
    any_point = search(packets, *obstacles).found
    if any_point is None:
        return None

    def choose(left: Packets) -> Point:
        return typical_point(space, left) if next(tries) < _TYPICAL_TRIES else any_point

    return search(packets, *obstacles, choose=choose).found


def typical_point(space: Space, packets: Packets) -> Point:
    """Needs as little state as it can, and then grants each wish that it can."""
    bdd = space.bdd
    stateless = [~variable for variable in reversed(space.state)]  # cheapest from the bottom up
    packets = _grant(packets, stateless or [bdd.everything])
    for wish in PREFERENCES:
        packets = _grant(packets, [space.of(wish)])
    # Low values everywhere else; but all the payload that the length has room for.
    long_payload: Container[int] = space.axes[PAYLOAD_SIZE].variables
    return bdd.point(packets, [n in long_payload for n in range(len(bdd.variables))])


def _grant(packets: Packets, wishes: list[Packets]) -> Packets:
    """Narrows by each wish in turn that leaves some packet; by many at once where it can."""
    narrowed = packets & reduce(operator.and_, wishes)
    if narrowed.satisfiable():
        return narrowed
    half = len(wishes) // 2
    return _grant(_grant(packets, wishes[:half]), wishes[half:]) if half else packets


def witness_at(space: Space, point: Point) -> Witness:
    assignment = list(enumerate(point.bits))

    def has(packets: Packets) -> bool:
        return packets.eval(assignment)

    family = Family.IPV6 if has(space.of(IsFamily(Family.IPV6))) else Family.IPV4
    values: dict[str, int] = {}
    for field, axis in space.axes.items():
        if field.attribute and has(space.of(presence(field))):
            spans = list(islice(axis.spans_at(point.bits), 2))
            taken = values.get("src") if field.attribute == "dst" else None
            values[field.attribute] = _host(spans, taken) if field.is_address else spans[0][0]
    if values["src"] == values["dst"]:
        sources = space.axes[fields.ADDRESS_FIELDS["src"][family]].spans_at(point.bits)
        values["src"] = _host(list(islice(sources, 2)), values["dst"])
    fragment = Fragment(values.pop("fragment"))
    packet = Packet(family, fragment=fragment, **values)  # type: ignore[arg-type]
    if packet.dport is not None:
        packet = replace(packet, payload=_payload(space, point, packet))
    witness = Witness(
        replace(packet, established=has(space.of(Established())), reply=has(space.of(Reply()))),
        tuple(test for test, variable in space.memberships.items() if point.has(variable)),
    )
    witness.confirm(decode(encode(packet)) == packet)
    return witness


def _host(spans: list[tuple[int, int]], taken: int | None) -> int:
    """Not a network's own address, nor the packet's other one, where there is a choice."""
    first, last = spans[0]
    choices = (min(first + (first % 2 == 0), last), first, last, spans[-1][0])
    return next((each for each in choices if each != taken), first)


def _payload(space: Space, point: Point, packet: Packet) -> bytes:
    _, longest = next(space.axes[PAYLOAD_SIZE].spans_at(point.bits))
    data = bytearray(PAYLOAD_REACH)
    for number, variable in space.payload_bits.items():
        data[number // 8] |= point.has(variable) << 7 - number % 8
    return bytes(data[: min(longest, packet.length - packet.headers)])
