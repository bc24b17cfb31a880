"""Turns a condition into terms, which a classifier's tables can test.

    udp and (dport == 53 or sport == 53) and not established

is covered by two terms, {proto: 17, dport: 53} and {proto: 17, sport: 53}. What they leave
untested, here `not established`, is the residual.
"""

from collections.abc import Collection, Iterable
from functools import cache
from itertools import product
from typing import NamedTuple, assert_never

from xdpp.model import conditions as c
from xdpp.model.fields import DPORT, TCP_MSS, Field
from xdpp.model.ranges import Ranges

_MOST_TERMS = 16
_MOST_SPANS_A_TEST = 4096  # a larger set has a better table of its own

Term = dict[Field, Ranges]  # a value one past a field's maximum stands for its absence


class Cover(NamedTuple):
    """The condition holds just if a term does, and all of the residual."""

    terms: list[Term]
    residual: tuple[c.Condition, ...]


def cover(
    condition: c.Condition, skipped: Collection[Field | c.In] = (), probed: Iterable[int] = ()
) -> Cover:
    """The terms leave out the `skipped` fields and tests.

    They also test the payload at the `probed` offsets."""

    def inexact() -> Cover:
        return Cover([{}], (condition,))

    match condition:
        case c.Shared(term) | c.Not(c.Shared(term)):
            inner = cover(c.Not(term) if isinstance(condition, c.Not) else term, skipped, probed)
            return Cover(inner.terms, (condition,) * bool(inner.residual))
        case c.In(field, values) | c.Not(c.In(field, values)):
            if field is TCP_MSS or field in skipped or values.span_count > _MOST_SPANS_A_TEST:
                return inexact()
            if field.is_address and skipped and c.In(field, values) in skipped:
                return inexact()
            if isinstance(condition, c.Not):
                values = Ranges.span(0, field.maximum + field.can_be_absent) - values
            return Cover([{field: values}], ())
        case c.Payload(offset, value, mask):
            own = (at - offset for at in probed if offset <= at < condition.end)
            return Cover(
                [{payload_byte(offset + n): c.flag_values(mask[n], value[n]) for n in own}],
                (condition,),
            )
        case c.And(parts):
            terms: list[Term] = [{}]
            residual: tuple[c.Condition, ...] = ()
            for part in parts:
                found = cover(part, skipped, probed)
                if len(terms) * len(found.terms) > _MOST_TERMS:
                    found = Cover([{}], (part,))
                terms = [_both(*pair) for pair in product(terms, found.terms)]
                residual += found.residual
            return Cover(terms, residual)
        case c.Or(parts):
            covers = [cover(part, skipped, probed) for part in parts]
            terms = [term for each in covers for term in each.terms]
            if not (terms and all(terms)) or len(terms) > _MOST_TERMS:
                return inexact()
            return Cover(terms, (condition,) * any(each.residual for each in covers))
        case c.Not() | c.IsFamily() | c.InDynamic() | c.Established() | c.Reply():
            return inexact()
        case c.Contains() | c.SameAddress() | c.SamePort():
            return inexact()
    assert_never(condition)


@cache
def payload_byte(offset: int) -> Field:
    """A field that only tables know. Its attribute is the C that reads it."""
    read = f"payload_byte(ctx, p, {offset})"
    return Field(f"payload at {offset}", read, 255, None, DPORT.protocols, flag="OFFSETS")


def _both(one: Term, other: Term) -> Term:
    return one | {f: one[f] & values if f in one else values for f, values in other.items()}
