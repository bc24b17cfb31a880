"""Sets of packets as boxes, which most rules are, and which cost far less than diagrams.

A box gives some fields a least and a greatest value. As in a diagram, a field that a packet lacks
may have any value, and a test of it also bounds the fields that decide whether it is present.
"""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple, assert_never

from xdpp.compiler.symbolic import well_formed
from xdpp.model import conditions as c
from xdpp.model.fields import FIELDS, LENGTH, PAYLOAD_LENGTH, Field
from xdpp.model.packet import Packet
from xdpp.model.prefix import Family
from xdpp.model.ranges import Ranges

Box = dict[Field, tuple[int, int]]

IS_IPV6 = Field("is IPv6", "", 1)
_MOST_BOXES, _MOST_PIECES = 32, 256


class Shape(NamedTuple):
    """Together the boxes hold every packet of a set; and if it is exact, no other."""

    boxes: Sequence[Box]
    is_exact: bool = True


_UNKNOWN = Shape([{}], is_exact=False)


def shape_of(condition: c.Condition, within: Box | None = None) -> Shape:
    """Given `within`, it is true only in that box, where a large set may be but a few ranges."""
    match condition:
        case c.In():
            return _field_test(condition.field, condition.values, within)
        case c.And(terms):
            return shape_of_all(shape_of(term, within) for term in terms)
        case c.Or(terms):
            shapes = [shape_of(term, within) for term in terms]
            boxes = [box for shape in shapes for box in shape.boxes]
            return _few(boxes, all(shape.is_exact for shape in shapes))
        case c.Not(term):
            return _complement(shape_of(term, within))
        case c.Shared(term):
            return shape_of(term, within)
        case c.IsFamily(family):
            return Shape([{IS_IPV6: (int(family is Family.IPV6),) * 2}])
        case c.Payload():
            return _payload(condition)
        case c.Contains() | c.SamePort():
            return Shape(shape_of(c.WITH_PORTS).boxes, is_exact=False)
        case c.SameAddress():
            return _UNKNOWN
        case c.InDynamic(address):  # where the two addresses are one, the answers must agree
            return _flag(condition) if address == "src" else _UNKNOWN
        case c.Established():
            return shape_of_all([shape_of(c.WITH_PORTS), _flag(condition)])
        case c.Reply():
            return shape_of_all([shape_of(c.CAN_REPLY), _flag(condition)])
    assert_never(condition)


def shape_of_all(shapes: Iterable[Shape]) -> Shape:
    rest = iter(shapes)
    boxes, is_exact = next(rest, None) or Shape([{}])
    for others, are_exact in rest:
        boxes = [b for one in boxes for other in others if (b := common(one, other)) is not None]
        is_exact = is_exact and are_exact
        if len(boxes) > _MOST_BOXES:
            boxes, is_exact = [around(boxes)], False
    return Shape(boxes, is_exact)


def box_of(packet: Packet) -> Box:
    values = {field: field.read(packet) for field in FIELDS} | {
        IS_IPV6: packet.family is Family.IPV6
    }
    return {field: (value, value) for field, value in values.items() if value is not None}


def common(one: Box, other: Box) -> Box | None:
    both = one | other
    for field, theirs in other.items() if len(both) < len(one) + len(other) else ():
        if (mine := one.get(field, theirs)) != theirs:
            least = mine[0] if mine[0] > theirs[0] else theirs[0]
            greatest = mine[1] if mine[1] < theirs[1] else theirs[1]
            if least > greatest:
                return None
            both[field] = least, greatest
    return both


def without(boxes: Sequence[Box], holes: Sequence[Box]) -> Sequence[Box] | None:
    """None if what is left takes too many boxes."""
    for hole in holes:
        boxes = [piece for box in boxes for piece in _outside(box, hole)]
        if len(boxes) > _MOST_PIECES:
            return None
    return boxes


def around(boxes: Sequence[Box]) -> Box:
    """Of no boxes, any box will do."""
    if len(boxes) < 2:
        return boxes[0] if boxes else {}
    return {
        field: (min(box[field][0] for box in boxes), max(box[field][1] for box in boxes))
        for field in boxes[0]
        if all(field in box for box in boxes)
    }


def _field_test(field: Field, values: Ranges, within: Box | None) -> Shape:
    if field in (LENGTH, PAYLOAD_LENGTH):  # which lengths can exist depends on all the rest
        return _UNKNOWN
    if is_exact := values.span_count <= _MOST_BOXES:
        spans = list(values.spans())
    else:
        least, greatest = (within or {}).get(field) or (0, field.maximum)
        spans = [each for each in islice(values.spans(least), 3) if each[0] <= greatest]
        if not (is_exact := len(spans) < 3):  # the first gaps are enough to let a packet by
            spans[-1] = spans[-1][0], values.last
    return Shape([{field: span, **box} for span in spans for box in _present(field)], is_exact)


def _outside(box: Box, hole: Box) -> list[Box]:
    narrowed = []
    for field, (first, last) in hole.items():
        least, greatest = box.get(field) or (0, field.maximum)
        if last < least or first > greatest:
            return [box]
        if least < first or last < greatest:
            narrowed.append((field, least, first, last, greatest))
    pieces = []
    for field, least, first, last, greatest in narrowed:
        if least < first:
            pieces.append(box | {field: (least, first - 1)})
        if last < greatest:
            pieces.append(box | {field: (last + 1, greatest)})
        box = box | {field: (max(least, first), min(greatest, last))}
    return pieces


def _complement(shape: Shape) -> Shape:
    boxes = without([{}], shape.boxes) if shape.is_exact else None
    return _UNKNOWN if boxes is None else _few(boxes, is_exact=True)


def _few(boxes: Sequence[Box], is_exact: bool) -> Shape:
    return Shape(boxes, is_exact) if len(boxes) <= _MOST_BOXES else Shape([around(boxes)], False)


@lru_cache(maxsize=256)
def _payload(test: c.Payload) -> Shape:
    parts = enumerate(zip(test.value, test.mask, strict=True), start=test.offset)
    whole = {_byte(place): (value, value) for place, (value, mask) in parts if mask == 0xFF}
    reaching = shape_of(well_formed.payload_reaches(test.end))
    return Shape([box | whole for box in reaching.boxes], set(test.mask) <= {0, 0xFF})


@cache
def _byte(place: int) -> Field:
    return Field(f"payload at {place}", "", 0xFF)


@cache
def _flag(test: c.Test) -> Shape:
    return Shape([{Field(repr(test), "", 1): (1, 1)}])


@cache
def _present(field: Field) -> Sequence[Box]:
    return shape_of(well_formed.presence(field)).boxes
