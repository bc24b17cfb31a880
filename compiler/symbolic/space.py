"""Turns conditions into sets of packets.

A packet here includes whether each dynamic set holds its addresses, so a set of packets covers
every state of those.
"""

from collections.abc import Iterable
from typing import assert_never

from xdpp.compiler.symbolic import well_formed
from xdpp.compiler.symbolic.axis import Axis
from xdpp.compiler.symbolic.bdd import Bdd, Packets
from xdpp.compiler.symbolic.boxes import Box, around_all, inside_all
from xdpp.compiler.symbolic.preferences import PREFERENCES
from xdpp.model import conditions as c, fields
from xdpp.model.policy import Rule
from xdpp.model.prefix import FAMILIES, Family
from xdpp.model.ranges import Ranges

_FAMILY = range(1)  # the first variable
# What decides whether a field is present comes before the field.
_TUNED_ORDER = (
    *(fields.FRAGMENT, fields.PROTO, fields.SRC4, fields.SRC6, fields.DST4, fields.DST6),
    *(fields.DPORT, fields.SPORT, fields.TCP_FLAGS, well_formed.HAS_MSS, fields.TCP_MSS),
    *(fields.ICMP_TYPE, fields.ICMP_CODE, fields.ICMP6_TYPE, fields.ICMP6_CODE),
    *(fields.TTL, fields.DSCP, fields.LENGTH),
)
_ORDER = tuple(dict.fromkeys((*_TUNED_ORDER, *fields.FIELDS, well_formed.PAYLOAD_SIZE)))


class Space:
    def __init__(self, conditions: Iterable[c.Condition]) -> None:
        """`of` will take these conditions, and any other that is made of their tests."""
        parts = _parts(conditions)
        payloads = [part for part in parts if isinstance(part, c.Payload)]
        real = well_formed.real_packets(sorted({payload.end for payload in payloads}))
        parts += _parts([real, c.CAN_REPLY, *PREFERENCES, *map(well_formed.presence, _ORDER)])
        tested: dict[fields.Field, dict[Ranges, None]] = {field: {} for field in _ORDER}
        for part in parts:
            if isinstance(part, c.In):
                tested[part.field][part.values] = None

        self.bdd = bdd = Bdd()
        self._ipv6 = bdd.add_variable()
        self.axes = {field: Axis(field, tested[field], bdd) for field in _ORDER}
        bits = sorted({bit for payload in payloads for bit in _wanted_bits(payload)})
        self.payload_bits = {bit: bdd.add_variable() for bit in bits}
        self._established, self._reply = bdd.add_variable(), bdd.add_variable()
        dynamic = dict.fromkeys(part for part in parts if isinstance(part, c.InDynamic))
        self.memberships = {test: bdd.add_variable() for test in dynamic}
        self.state = list(self.memberships.values())  # the variables that are false at the start
        # By identity, because hashing is deep; the condition is kept so that its id stays its own.
        self._known: dict[int, tuple[Packets, Box, c.Condition]] = {}
        self.real = self.of(real) & self._one_answer_for_one_address()

    def of(self, condition: c.Condition) -> Packets:
        """May hold impossible packets too; `real` has none."""
        return (self._known.get(id(condition)) or self._learn(condition))[0]

    def box(self, condition: c.Condition) -> Box:
        return (self._known.get(id(condition)) or self._learn(condition))[1]

    def matching(self, rule: Rule) -> Packets:
        """The packets that fire the rule or charge its meter, if they get that far."""
        return self.of(rule.condition) & self.of(c.WITH_PORTS if rule.needs_ports else c.TRUE)

    def add_meter(self) -> Packets:
        """A new free variable: whether some meter is over."""
        self.state.append(self.bdd.add_variable())
        return self.state[-1]

    def _learn(self, condition: c.Condition) -> tuple[Packets, Box, c.Condition]:
        known = self._known[id(condition)] = *self._translate(condition), condition
        return known

    def _translate(self, condition: c.Condition) -> tuple[Packets, Box]:
        match condition:
            case c.In():
                present = well_formed.presence(condition.field)
                packets, box = self.axes[condition.field].holding(condition.values)
                return self.of(present) & packets, self.box(present) | box
            case c.And(terms):
                packets = self.bdd.intersection(map(self.of, terms))
                return packets, inside_all(list(map(self.box, terms)))
            case c.Or(terms):
                packets = self.bdd.union(map(self.of, terms))
                return packets, around_all(list(map(self.box, terms)))
            case c.Not(term):
                return ~self.of(term), {}
            case c.Shared(term):
                return self.of(term), self.box(term)
            case c.IsFamily(family):
                is_ipv6 = family is Family.IPV6
                return self._ipv6 if is_ipv6 else ~self._ipv6, {_FAMILY: (is_ipv6, is_ipv6)}
            case c.Payload():
                wanted = _wanted_bits(condition).items()
                bits = (self.payload_bits[n] if on else ~self.payload_bits[n] for n, on in wanted)
                reaching = self.of(well_formed.payload_reaches(condition.end))
                return reaching & self.bdd.intersection(bits), {}
            case c.InDynamic():
                return self.memberships[condition], {}
            case c.Established():
                return self.of(c.WITH_PORTS) & self._established, {}
            case c.Reply():
                return self.of(c.CAN_REPLY) & self._reply, {}
        assert_never(condition)

    def _one_answer_for_one_address(self) -> Packets:
        """Where `src` can only equal `dst`, a dynamic set holds both or neither."""
        bdd = self.bdd
        disagreeing = bdd.union(
            variable ^ self.memberships[twin]
            for test, variable in self.memberships.items()
            if test.address == "src"
            and (twin := c.InDynamic("dst", test.set_name)) in self.memberships
        )
        equal = []
        for family in FAMILIES if disagreeing.satisfiable() else ():
            src, dst = (self.axes[fields.ADDRESS_FIELDS[end][family]] for end in ("src", "dst"))
            sources, destinations = src.lone_values(), dst.lone_values()
            equal += [
                self.of(c.IsFamily(family))
                & src.in_class(number)
                & dst.in_class(destinations[value])
                for value, number in sources.items()
                if value in destinations
            ]
        return ~(bdd.union(equal) & disagreeing)


def _parts(conditions: Iterable[c.Condition]) -> list[c.Condition]:
    """The conditions and all inside them. A `let` is entered once, however often it is used."""
    found: dict[int, c.Condition] = {}
    pending = list(conditions)
    while pending:
        part = pending.pop()
        if id(part) not in found:
            found[id(part)] = part
            pending += c.children(part)
    return list(found.values())


def _wanted_bits(test: c.Payload) -> dict[int, bool]:
    """By their number in the payload, from the top bit of its first byte."""
    return {
        8 * (test.offset + index) + bit: bool(byte & 0x80 >> bit)
        for index, (byte, mask) in enumerate(zip(test.value, test.mask, strict=True))
        for bit in range(8)
        if mask & 0x80 >> bit
    }
