"""Uses the fact that a field is present only with its own protocols.

    (tcp and syn) or (udp and tcp.mss < 500)

becomes

    syn or FALSE
"""

from xdpp.model.conditions import (
    FALSE,
    And,
    Condition,
    Established,
    In,
    Payload,
    map_children,
    with_terms,
)
from xdpp.model.fields import DPORT, PROTO
from xdpp.model.program import Rules, map_conditions


def settle_protocols(rules: Rules) -> Rules:
    return map_conditions(rules, _settle)


def _settle(condition: Condition) -> Condition:
    condition = map_children(condition, _settle)
    if not isinstance(condition, And):
        return condition
    required = [
        set(protocols) for term in condition.terms if (protocols := _protocols_needed(term))
    ]
    if not required:
        return condition
    possible = set.intersection(*required)
    kept: list[Condition] = []
    for term in condition.terms:
        if isinstance(term, In) and term.field is PROTO:
            allowed = {proto for proto in possible if proto in term.values}
            if allowed == possible:
                continue  # the other terms say so already
            possible = allowed
        kept.append(term)
    return with_terms(condition, kept) if possible else FALSE


def _protocols_needed(term: Condition) -> tuple[int, ...]:
    if isinstance(term, Payload | Established):
        return DPORT.protocols
    return term.field.protocols if isinstance(term, In) else ()
