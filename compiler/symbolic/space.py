"""Turns conditions into sets of packets.

A packet here includes whether each dynamic set holds its addresses, so a set of packets covers
every state of those.
"""

from collections.abc import Iterable, Sequence
from typing import assert_never

from xdpp.compiler.symbolic import well_formed
from xdpp.compiler.symbolic.axis import Axis
from xdpp.compiler.symbolic.bdd import Bdd, Packets
from xdpp.compiler.symbolic.boxes import IS_IPV6, Box
from xdpp.compiler.symbolic.preferences import PREFERENCES
from xdpp.model import conditions as c, fields
from xdpp.model.policy import Rule
from xdpp.model.prefix import FAMILIES, Family
from xdpp.model.ranges import Ranges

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
        payloads = {part for part in parts if isinstance(part, c.Payload)}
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
        self._known: dict[int, tuple[Packets, c.Condition]] = {}
        self._payloads: dict[c.Payload, Packets] = {}
        self.real = self.of(real) & self._one_answer_for_one_address()

    def of(self, condition: c.Condition) -> Packets:
        """May hold impossible packets too; `real` has none."""
        if not (known := self._known.get(id(condition))):
            known = self._known[id(condition)] = self._translate(condition), condition
        return known[0]

    def around(self, box: Box) -> Packets:
        """The packets of the box, and perhaps others."""
        sides = [axis.around(*box[field]) for field, axis in self.axes.items() if field in box]
        least, greatest = box.get(IS_IPV6, (0, 1))
        sides += [self._ipv6] * least + [~self._ipv6] * (1 - greatest)
        return self.bdd.intersection(sides)

    def box_at(self, bits: Sequence[bool]) -> Box:
        """Holds a packet that no test tells from that of a point."""
        values = {field: axis.value_at(bits) for field, axis in self.axes.items()}
        return {field: (value, value) for field, value in (values | {IS_IPV6: bits[0]}).items()}

    def matching(self, rule: Rule) -> Packets:
        """The packets that fire the rule or charge its meter, if they get that far."""
        return self.of(rule.condition) & self.of(c.WITH_PORTS if rule.needs_ports else c.TRUE)

    def add_meter(self) -> Packets:
        """A new free variable: whether some meter is over."""
        self.state.append(self.bdd.add_variable())
        return self.state[-1]

    def _translate(self, condition: c.Condition) -> Packets:
        match condition:
            case c.In(field, values):
                return self.of(well_formed.presence(field)) & self.axes[field].holding(values)
            case c.And(terms):
                return self.bdd.intersection(map(self.of, terms))
            case c.Or(terms):
                return self.bdd.union(map(self.of, terms))
            case c.Not(term):
                return ~self.of(term)
            case c.Shared(term):
                return self.of(term)
            case c.IsFamily(family):
                return self._ipv6 if family is Family.IPV6 else ~self._ipv6
            case c.Payload():
                if condition not in self._payloads:
                    self._payloads[condition] = self._payload(condition)
                return self._payloads[condition]
            case c.InDynamic():
                return self.memberships[condition]
            case c.Established():
                return self.of(c.WITH_PORTS) & self._established
            case c.Reply():
                return self.of(c.CAN_REPLY) & self._reply
        assert_never(condition)

    def _payload(self, test: c.Payload) -> Packets:
        wanted = _wanted_bits(test).items()
        bits = (self.payload_bits[n] if on else ~self.payload_bits[n] for n, on in wanted)
        return self.of(well_formed.payload_reaches(test.end)) & self.bdd.intersection(bits)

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
