"""Turns conditions into sets of packets.

A packet here includes whether each dynamic set holds its addresses, so a set of packets covers
every state of those.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar, assert_never

from xdpp.compiler.symbolic import lengths, searches, well_formed
from xdpp.compiler.symbolic.axis import Axis
from xdpp.compiler.symbolic.bdd import Bdd, Packets
from xdpp.compiler.symbolic.boxes import IS_IPV6, Box
from xdpp.compiler.symbolic.preferences import PREFERENCES, ROOMY
from xdpp.model import conditions as c, fields
from xdpp.model.policy import Rule
from xdpp.model.prefix import Family
from xdpp.model.ranges import Ranges

# What decides whether a field is present comes before the field.
_TUNED_ORDER = (
    *(fields.FRAGMENT, fields.PROTO, fields.SRC4, fields.SRC6, fields.DST4, fields.DST6),
    *(fields.DPORT, fields.SPORT, fields.TCP_FLAGS, well_formed.HAS_MSS, fields.TCP_MSS),
    *(fields.ICMP_TYPE, fields.ICMP_CODE, fields.ICMP6_TYPE, fields.ICMP6_CODE),
    *(fields.TTL, fields.DSCP, well_formed.HAS_TAG, fields.VLAN, fields.TCP_WINDOW),
    *(fields.LENGTH, fields.PAYLOAD_LENGTH),
)
_ENDS: dict[c.Condition, list[tuple[fields.Field, fields.Field]]] = {
    c.SameAddress(): [(fields.SRC4, fields.DST4), (fields.SRC6, fields.DST6)],
    c.SamePort(): [(fields.SPORT, fields.DPORT)],
}
_Test = TypeVar("_Test")
_ORDER = tuple(dict.fromkeys((*_TUNED_ORDER, *fields.FIELDS, well_formed.PAYLOAD_SIZE)))


class Space:
    def __init__(self, conditions: Iterable[c.Condition]) -> None:
        """`of` will take these conditions, and any other that is made of their tests."""
        parts = _parts(conditions)
        self.payload_tests = payloads = list(dict.fromkeys(_only(c.Payload, parts)))
        texts = dict.fromkeys(_only(c.Contains, parts))
        ends = sorted({each.end for each in payloads} | {len(each.text) for each in texts})
        real = well_formed.real_packets(ends)
        self._tests_length = any(e.field is fields.PAYLOAD_LENGTH for e in _only(c.In, parts))
        if self._tests_length:
            real = c.And((real, well_formed.claimed_payload(ends)))
            parts += _parts(shape for shape, _ in well_formed.kinds_with_ports())
        parts += _parts([real, c.CAN_REPLY, *PREFERENCES, *map(well_formed.presence, _ORDER)])
        parts += ROOMY if texts else ()
        tested: dict[fields.Field, dict[Ranges, None]] = {field: {} for field in _ORDER}
        for part in parts:
            if isinstance(part, c.In):
                tested[part.field][part.values] = None
        compared = dict.fromkeys(e for e in parts if isinstance(e, c.SameAddress | c.SamePort))
        for one, other in (pair for test in compared for pair in _ENDS[test]):
            tested[one] = tested[other] = tested[one] | tested[other]

        self.bdd = bdd = Bdd()
        self._ipv6 = bdd.add_variable()
        self.axes = {field: Axis(field, tested[field], bdd) for field in _ORDER}
        bits = sorted({bit for payload in payloads for bit in _wanted_bits(payload)})
        self.payload_bits = {bit: bdd.add_variable() for bit in bits}
        self._established, self._reply = bdd.add_variable(), bdd.add_variable()
        dynamic = dict.fromkeys(part for part in parts if isinstance(part, c.InDynamic))
        self.memberships = {test: bdd.add_variable() for test in dynamic}
        self.equalities = {test: bdd.add_variable() for test in compared}
        self.searches = {test: bdd.add_variable() for test in texts}
        # The variables that are false at the start, or for most packets.
        self.state = [
            *self.searches.values(),
            *self.equalities.values(),
            *self.memberships.values(),
        ]
        # By identity, because hashing is deep; the condition is kept so that its id stays its own.
        self._known: dict[int, tuple[Packets, c.Condition]] = {}
        self._payloads: dict[c.Payload, Packets] = {}
        facts = [self.of(real), *self._of_equal_ends(), *self._of_searches()]
        self.real = bdd.intersection([*facts, self._agreeing_lengths(has_options=True)])

    @cached_property
    def without_options(self) -> Packets:
        return self._agreeing_lengths(has_options=False)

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
            case c.Contains(text):
                return self.of(well_formed.payload_reaches(len(text))) & self.searches[condition]
            case c.SameAddress():
                return self.equalities[condition]
            case c.SamePort():
                return self.of(c.WITH_PORTS) & self.equalities[condition]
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

    def _of_equal_ends(self) -> Iterator[Packets]:
        """Equal values have one class. And a dynamic set holds both addresses or neither."""
        for test in self.equalities:
            same_class = (
                self.of(well_formed.presence(one)) & self.axes[one].same_class(self.axes[other])
                for one, other in _ENDS[test]
            )
            yield self.of(test).imp(self.bdd.union(same_class))
            yield self._surely_equal(test).imp(self.of(test))
        disagreeing = self.bdd.union(
            variable ^ self.memberships[twin]
            for test, variable in self.memberships.items()
            if test.address == "src"
            and (twin := c.InDynamic("dst", test.set_name)) in self.memberships
        )
        if disagreeing.satisfiable():
            equal = self.equalities.get(same := c.SameAddress())
            yield ~((self._surely_equal(same) if equal is None else equal) & disagreeing)

    def _surely_equal(self, test: c.Condition) -> Packets:
        """Where each end can have only one value, and it is the same."""
        equal = []
        for one, other in _ENDS[test]:
            src, dst, present = self.axes[one], self.axes[other], well_formed.presence(one)
            destinations = dst.lone_values()
            equal += [
                self.of(present) & src.in_class(number) & dst.in_class(destinations[value])
                for value, number in src.lone_values().items()
                if value in destinations
            ]
        return self.bdd.union(equal)

    def _of_searches(self) -> Iterator[Packets]:
        tests: list[c.Payload | c.Contains] = [*self.payload_tests, *self.searches]
        for search in self.searches:
            self.bdd.spend(len(tests))
            causes = (
                each for each in tests if each is not search and searches.implies(each, search)
            )
            yield self.bdd.union(map(self.of, causes)).imp(self.of(search))

    def _agreeing_lengths(self, *, has_options: bool) -> Packets:
        axes = self.axes[fields.PAYLOAD_LENGTH], self.axes[fields.LENGTH]
        return self.bdd.intersection(
            self.of(shape).imp(lengths.agreeing(self.bdd, *axes, kind, has_options=has_options))
            for shape, kind in (well_formed.kinds_with_ports() if self._tests_length else ())
        )


def _only(kind: type[_Test], parts: list[c.Condition]) -> Iterator[_Test]:
    return (part for part in parts if isinstance(part, kind))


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
