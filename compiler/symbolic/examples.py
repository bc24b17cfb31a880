"""Writes the packet that a point stands for."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from xdpp.compiler.symbolic.bdd import Point
from xdpp.compiler.symbolic.lengths import fitted
from xdpp.compiler.symbolic.searches import drafts
from xdpp.compiler.symbolic.space import Space
from xdpp.compiler.symbolic.well_formed import PAYLOAD_SIZE, presence
from xdpp.model import conditions as c, fields
from xdpp.model.packet import PAYLOAD_REACH, Fragment, Packet
from xdpp.model.prefix import Family

_Spans = list[tuple[int, int]]
_Holds = Callable[[c.Condition], bool]


def packet_at(space: Space, point: Point) -> Packet | None:
    """None if no payload was found that answers the searches as the point does."""
    assignment = list(enumerate(point.bits))

    def holds(condition: c.Condition) -> bool:
        return space.of(condition).eval(assignment)

    spans = {
        field.attribute: list(islice(axis.spans_at(point.bits), 2))
        for field, axis in space.axes.items()
        if field.attribute and field is not fields.PAYLOAD_LENGTH and holds(presence(field))
    }
    values = {attribute: own[0][0] for attribute, own in spans.items()}
    is_same = {type(test): holds(test) for test in space.equalities}
    values["src"] = values["dst"] = _host(spans["src"], None)
    if not is_same.get(c.SameAddress):
        values["dst"] = _host(spans["dst"], values["src"])
        values["src"] = _host(spans["src"], values["dst"])
    if (
        is_same.get(c.SamePort) is False
        and "sport" in values
        and values["sport"] == values["dport"]
    ):
        values["sport"] = _host(spans["sport"], values["dport"])
    family = Family.IPV6 if holds(c.IsFamily(Family.IPV6)) else Family.IPV4
    fragment = Fragment(values.pop("fragment"))
    packet = Packet(family, fragment=fragment, **values)  # type: ignore[arg-type]
    return packet if packet.dport is None else _with_payload(space, point, packet, holds)


def _host(spans: _Spans, taken: int | None) -> int:
    """Not a network's own address, nor the packet's other one, where there is a choice."""
    first, last = spans[0]
    choices = (min(first + (first % 2 == 0), last), first, last, spans[-1][0])
    return next((each for each in choices if each != taken), first)


def _with_payload(space: Space, point: Point, packet: Packet, holds: _Holds) -> Packet | None:
    _, longest = next(space.axes[PAYLOAD_SIZE].spans_at(point.bits))
    usual = bytearray(PAYLOAD_REACH)
    for number, variable in space.payload_bits.items():
        usual[number // 8] |= point.has(variable) << 7 - number % 8
    claims, lengths = (
        space.axes[field].bitmap_at(point.bits) for field in (fields.PAYLOAD_LENGTH, fields.LENGTH)
    )
    answers: dict[c.Payload | c.Contains, bool] = {
        test: point.has(variable) and holds(test) for test, variable in space.searches.items()
    }
    answers |= {test: holds(test) for test in space.payload_tests if space.searches}
    for data, needed in drafts(answers, bytes(usual)):
        if sized := fitted(packet, claims >> needed << needed, lengths):
            claimed = sized.payload_length
            for size in (*[claimed] * bool(answers), max(min(longest, claimed), needed), needed):
                if all(test.is_in(data[:size]) == wanted for test, wanted in answers.items()):
                    return replace(sized, payload=data[:size])
    return None
