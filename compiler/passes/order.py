"""Puts cheap tests first. No test has an effect, so their order changes only the time.

    not established and src in blocked and dport == 22

becomes

    dport == 22 and src in blocked and not established
"""

from typing import assert_never

from xdpp.model.conditions import (
    And,
    Condition,
    Established,
    In,
    InDynamic,
    IsFamily,
    Not,
    Or,
    Payload,
    Shared,
    children,
    map_children,
)
from xdpp.model.fields import TCP_MSS
from xdpp.model.program import Rules, map_conditions

LOOKUP_COST = 12


def cheap_tests_first(rules: Rules) -> Rules:
    return map_conditions(rules, _order)


def cost(condition: Condition) -> int:
    """Roughly, in compares, when every test has to run."""
    match condition:
        case In(field, values) if field.is_address:
            return min(values.span_count, LOOKUP_COST)
        case In(field, values):
            return min(values.span_count, 3) + 8 * (field is TCP_MSS)
        case Payload(_, value):
            return 4 + len(value) // 8
        case InDynamic():
            return LOOKUP_COST
        case Established():
            return 100
        case IsFamily() | Not() | And() | Or() | Shared():
            return sum(map(cost, children(condition)))
    assert_never(condition)


def _order(condition: Condition) -> Condition:
    condition = map_children(condition, _order)
    if isinstance(condition, And | Or):
        return type(condition)(tuple(sorted(condition.terms, key=cost)))
    return condition
