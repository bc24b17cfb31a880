"""Puts cheap tests first. No test has an effect, so their order changes only the time.

    not established and src in blocked and dport == 22

becomes

    dport == 22 and src in blocked and not established
"""

from typing import assert_never

from xdpp.model import conditions as c
from xdpp.model.fields import TCP_MSS
from xdpp.model.program import Rules, map_conditions

LOOKUP_COST = 12


def cheap_tests_first(rules: Rules) -> Rules:
    return map_conditions(rules, _order)


def cost(condition: c.Condition) -> int:
    """Roughly, in compares, when every test has to run."""
    match condition:
        case c.In(field, values) if field.is_address:
            return LOOKUP_COST if condition.is_list else min(values.span_count, LOOKUP_COST)
        case c.In(field, values):
            return min(values.span_count, 3) + 8 * (field is TCP_MSS)
        case c.Payload(_, value):
            return 4 + len(value) // 8
        case c.SameAddress() | c.SamePort():
            return 2
        case c.Contains():
            return 5 * LOOKUP_COST
        case c.InDynamic():
            return LOOKUP_COST
        case c.Reply():
            return 2 * LOOKUP_COST
        case c.Established():
            return 100
        case c.IsFamily() | c.Not() | c.And() | c.Or() | c.Shared():
            return sum(map(cost, c.children(condition)))
    assert_never(condition)


def _order(condition: c.Condition) -> c.Condition:
    condition = c.map_children(condition, _order)
    if isinstance(condition, c.And | c.Or):
        return type(condition)(tuple(sorted(condition.terms, key=cost)))
    return condition
