"""Translates conditions to C, choosing compares or a table for each set by its shape."""

from itertools import islice
from typing import assert_never

from xdpp.compiler.backends.xdp.code import (
    FALSE,
    TRUE,
    Expression,
    Numbers,
    both,
    either,
    join,
    literal,
)
from xdpp.compiler.backends.xdp.lists import WEIGHTS
from xdpp.compiler.backends.xdp.set_groups import MOST_COMPARES
from xdpp.compiler.backends.xdp.unit import Predicate, Unit
from xdpp.model import conditions as c, fields, names
from xdpp.model.addresses import prefixes_of
from xdpp.model.fields import Field
from xdpp.model.policy import Rule
from xdpp.model.prefix import AddressRange, Family, Prefix
from xdpp.model.ranges import Ranges

HEAVIEST_EXPRESSION = 1000

_MOST_NUMBER_COMPARES = 3
_CONSTANTS = {
    fields.PROTO: {names.ICMP: "ICMP", names.TCP: "TCP", names.UDP: "UDP", names.ICMP6: "ICMP6"},
    fields.FRAGMENT: {0: "WHOLE", 1: "FIRST_FRAGMENT", 2: "LATER_FRAGMENT"},
}


class Translator:
    """For the condition of one rule, in one family."""

    def __init__(
        self,
        unit: Unit,
        family: Family,
        rule: Rule,
        number: Numbers = literal,
        *,
        is_inlined: bool = False,
    ) -> None:
        self._unit, self._family, self._rule, self._is_inlined = unit, family, rule, is_inlined
        self._number = number

    def translate(self, condition: c.Condition) -> Expression:
        match condition:
            case c.And(terms) | c.Or(terms):
                operator = "&&" if isinstance(condition, c.And) else "||"
                return self._join(operator, [self.translate(term) for term in terms])
            case c.Not(term):
                return self.translate(term).negated()
            case c.Shared(term):
                return self._shared(term)
            case c.IsFamily(family):
                return TRUE if family is self._family else FALSE
            case c.In():
                return self._membership(condition)
            case c.Payload():
                self._unit.fields.add("OFFSETS")
                return _payload(condition, self._number)
            case c.Contains():
                self._unit.fields.add("OFFSETS")
                self._unit.headers.add("search")
                name, index = self._unit.searches.place(condition)
                return Expression(f"contains_{name}(ctx, p, {self._number(index)})", 8)
            case c.SameAddress():
                self._unit.fields |= {"SRC", "DST"}
                return Expression(f"has_same_address(p, {self._family})", 2)
            case c.SamePort():
                self._unit.fields |= {"SPORT", "DPORT"}
                return Expression("has_same_port(p)", 2)
            case c.InDynamic(address, set_name):
                self._unit.set_lookups.add((set_name, self._family))
                function = f"in_set_{self._unit.set_names.of(set_name)}_{self._family.keyword}"
                arguments = self._unit.address_arguments(address, self._family)
                return Expression(f"{function}({arguments})", 40)
            case c.Established():
                self._unit.fields |= {"SRC", "DST", "SPORT", "DPORT", "TRANSPORT"}
                self._unit.established.add(self._family)
                return Expression(f"established_{self._family.keyword}(ctx, p)", 2)
            case c.Reply() if self._number is not literal:  # it would enlarge a whole walk's frame
                return self._shared(condition)
            case c.Reply():
                self._unit.fields |= {"SRC", "DST", "SPORT", "DPORT", "TCP_FLAGS", "ICMP", "QUOTE"}
                self._unit.headers.add("replies")
                return Expression(f"is_reply(ctx, p, {self._family})", 60)
        assert_never(condition)

    def _join(self, operator: str, parts: list[Expression]) -> Expression:
        """Moves runs of terms into functions until the rest is small enough for one."""
        while self._number is literal and sum(p.weight for p in parts) > HEAVIEST_EXPRESSION:
            runs: list[list[Expression]] = [[]]
            weight = 0
            for part in parts:
                if runs[-1] and weight + part.weight > HEAVIEST_EXPRESSION:
                    runs.append([])
                    weight = 0
                runs[-1].append(part)
                weight += part.weight
            parts = [self._outline(join(operator, run)) for run in runs]
        return join(operator, parts)

    def _outline(self, body: Expression) -> Expression:
        if body.weight <= 4:
            return body
        name = self._name("part_of", self._rule.name)
        self._unit.predicates.append(Predicate(name, body, is_shared=False))
        return Expression(f"{name}(ctx, p)", 2, body.calls + 1)

    def _shared(self, term: c.Condition) -> Expression:
        key = self._family, term
        if key not in self._unit.shared:
            own = Translator(self._unit, self._family, self._rule, is_inlined=self._is_inlined)
            body = own.translate(term)
            body = body if self._is_inlined else self._outline(body)
            set_name = term.set_name if isinstance(term, c.In | c.InDynamic) else None
            name = self._name("shared", set_name or self._rule.name)
            self._unit.predicates.append(Predicate(name, body, is_shared=True))
            self._unit.shared[key] = Expression(f"{name}(ctx, p)", body.weight + 2, body.calls)
        return self._unit.shared[key]

    def _name(self, kind: str, stem: str) -> str:
        name = f"{self._family.keyword}_{kind}_{stem}"
        return self._unit.other_names.of(name, len(self._unit.predicates))

    def _membership(self, test: c.In) -> Expression:
        field, values = test.field, test.values
        value = self._unit.read(field)
        if test in self._unit.list_tests:
            compares = None
        elif field.is_address:
            compares = _address_compares(self._family, value, values, self._number)
        elif field is fields.TCP_FLAGS:
            compares = _flag_compares(values, self._number)
        else:
            compares = _number_compares(field, value, values, self._number)
        if compares is not None:
            return compares
        if (grouped := self._unit.set_groups.get(field)) and values in grouped.group.members:
            # Only the first use gets a copy of the search; the rest call it, if they must.
            is_first = field not in self._unit.groups_in_use
            self._unit.groups_in_use.add(field)
            text = f"in_{grouped.name}(p, {grouped.group.bit_of(values)}, {str(is_first).lower()})"
            return Expression(text, grouped.weight if is_first else 3)
        named = self._unit.table(test, self._rule)
        weight = WEIGHTS[self._family] if named.is_list else named.table.weight
        return Expression(f"in_table_{named.name}({value})", weight)


def _address_compares(
    family: Family, value: str, values: Ranges, number: Numbers
) -> Expression | None:
    if values.span_count > MOST_COMPARES:
        return None
    if family is Family.IPV4:
        return either(
            _ipv4_compare(value, AddressRange(family, *span), number) for span in values.spans()
        )
    prefixes = list(islice(prefixes_of(family, values), MOST_COMPARES + 1))
    if len(prefixes) > MOST_COMPARES:
        return None
    return either(_ipv6_compare(value, prefix, number) for prefix in prefixes)


def _ipv4_compare(value: str, item: AddressRange, number: Numbers) -> Expression:
    def address(end: int) -> str:
        return number(end, f"IPV4({', '.join(map(str, end.to_bytes(4)))})")

    prefix = next(item.prefixes())
    if prefix.range != item or number is not literal:  # one shape serves for all three
        return Expression(f"between({value}, {address(item.first)}, {address(item.last)})")
    if prefix.length == 32:
        return Expression(f"{value} == {address(item.first)}")
    return Expression(f"in_prefix4({value}, {address(item.first)}, {prefix.length})")


def _ipv6_compare(value: str, prefix: Prefix, number: Numbers) -> Expression:
    high, low = divmod(prefix.address, 2**64)
    halves = f"{number(high, f'{high:#018x}')}, {number(low, f'{low:#018x}' if low else '0')}"
    text = f"in_prefix6({value}, {halves}, {number(prefix.length)})"
    return Expression(text, 2 if prefix.length <= 64 else 3)


def _number_compares(
    field: Field, value: str, values: Ranges, number: Numbers
) -> Expression | None:
    def compares(members: Ranges) -> list[Expression]:
        constant = _CONSTANTS.get(field, {})
        weight = 6 if field is fields.TCP_MSS else 1
        return [
            Expression(f"{value} == {number(first, constant.get(first, ''))}", weight)
            if first == last
            else Expression(f"between({value}, {number(first)}, {number(last)})", weight)
            for first, last in members.spans()
        ]

    if values.span_count > _MOST_NUMBER_COMPARES:
        return None
    if values.span_count < 2 or (values.first, values.last) != (0, field.maximum):
        return either(compares(values))
    is_present = Expression(f"{value} != ABSENT") if field.can_be_absent else TRUE
    return both([is_present, *(each.negated() for each in compares(field.domain - values))])


def _flag_compares(values: Ranges, number: Numbers) -> Expression | None:
    def c_flags(flags: int) -> str:
        return number(flags, names.flag_names(flags).upper().replace("|", " | ") if flags else "0")

    patterns = c.flag_patterns(values)
    if len(patterns) > _MOST_NUMBER_COMPARES:
        return None
    return either(
        Expression(f"flags_are(p, {c_flags(mask)}, {c_flags(wanted)})") for mask, wanted in patterns
    )


def _payload(test: c.Payload, number: Numbers) -> Expression:
    def in_hex(piece: bytes) -> str:
        return number(int.from_bytes(piece), f"0x{piece.hex()}")

    compares = [Expression(f"payload_reaches(p, {number(test.end)})", 2)]
    start = 0
    while start < len(test.value):
        size = min(8, 1 << (len(test.value) - start).bit_length() - 1)
        value, mask = test.value[start : start + size], test.mask[start : start + size]
        if any(mask):
            read = f"payload(ctx, p, {number(test.offset + start)}, {size})"
            masked = read if set(mask) == {0xFF} else f"({read} & {in_hex(mask)})"
            compares.append(Expression(f"{masked} == {in_hex(value)}", 7))
        start += size
    return both(compares)
