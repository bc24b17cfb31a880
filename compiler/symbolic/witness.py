"""Picks a packet out of a set, and has the reference interpreter confirm what is said of it."""

import operator
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from functools import reduce
from itertools import count

from xdpp.compiler.symbolic.bdd import OutOfBudget, Packets, Point
from xdpp.compiler.symbolic.examples import packet_at
from xdpp.compiler.symbolic.preferences import PREFERENCES, ROOMY
from xdpp.compiler.symbolic.reachability import Above, search
from xdpp.compiler.symbolic.space import Space
from xdpp.compiler.symbolic.well_formed import PAYLOAD_SIZE
from xdpp.model.conditions import Condition, Established, InDynamic, Reply
from xdpp.model.packet import Packet
from xdpp.model.policy import Policy, Rule
from xdpp.model.prefix import Prefix
from xdpp.model.printer import format_packet
from xdpp.reference.frames import decode, encode
from xdpp.reference.interpreter import Interpreter, Outcome, Step
from xdpp.reference.state import TimedSet, meter_key

_TYPICAL_TRIES, _PAYLOAD_TRIES = 24, 16


class NoExample(OutOfBudget):
    """No payload was found for some searches. There may be none, but that is not proved."""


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

    def meets(self, condition: Condition) -> bool:
        return _Staged(self).holds(condition, self.packet)

    def fires(self, rule: Rule) -> bool:
        return _Staged(self).try_rule(rule) is Step.FIRED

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
        is_late = next(tries) >= _TYPICAL_TRIES and not space.searches  # or it may have no packet
        return any_point if is_late else typical_point(space, left)

    return search(packets, *obstacles, choose=choose).found


def typical_point(space: Space, packets: Packets) -> Point:
    """It stands for a real packet. Raises NoExample."""
    if not space.searches:
        return _plainest(space, packets)
    tests = [*map(space.of, space.payload_tests), *map(space.of, space.searches)]
    for _ in range(_PAYLOAD_TRIES):
        if packet_at(space, point := _plainest(space, packets)):
            return point
        assignment = list(enumerate(point.bits))
        alike = space.bdd.intersection(e if e.eval(assignment) else ~e for e in tests)
        for longer in (packets & alike & space.of(each) for each in ROOMY):
            if longer.satisfiable() and packet_at(space, point := _plainest(space, longer)):
                return point
        if not (packets := packets & ~alike).satisfiable():
            break
    raise NoExample


def _plainest(space: Space, packets: Packets) -> Point:
    """Needs as little state as it can, and then grants each wish that it can."""
    bdd = space.bdd
    stateless = [~variable for variable in reversed(space.state)]  # cheapest from the bottom up
    packets = _grant(packets, stateless or [bdd.everything])
    for wish in PREFERENCES:
        packets = _grant(packets, [space.of(wish)])
    packets = _grant(packets, [space.without_options])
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
    """The point must come from `typical_point` or `typical_search`."""
    packet, assignment = packet_at(space, point), list(enumerate(point.bits))
    assert packet
    established, reply = (space.of(each).eval(assignment) for each in (Established(), Reply()))
    witness = Witness(
        replace(packet, established=established, reply=reply),
        tuple(test for test, variable in space.memberships.items() if point.has(variable)),
    )
    witness.confirm(decode(encode(packet)) == packet)
    return witness
