"""Uses the fact that a field is present only with its own protocols.

    (tcp and syn) or (udp and tcp.mss < 500)

becomes

    syn or FALSE
"""

from xdpp.model import conditions as c
from xdpp.model.fields import DPORT, PROTO
from xdpp.model.program import Rules, map_conditions


def settle_protocols(rules: Rules) -> Rules:
    return map_conditions(rules, _settle)


def _settle(condition: c.Condition) -> c.Condition:
    condition = c.map_children(condition, _settle)
    if not isinstance(condition, c.And):
        return condition
    required = [set(each) for each in map(_protocols_needed, condition.terms) if each]
    if not required:
        return condition
    possible = set.intersection(*required)
    kept: list[c.Condition] = []
    for term in condition.terms:
        if isinstance(term, c.In) and term.field is PROTO:
            allowed = {proto for proto in possible if proto in term.values}
            if allowed == possible:
                continue  # the other terms say so already
            possible = allowed
        kept.append(term)
    return c.with_terms(condition, kept) if possible else c.FALSE


def _protocols_needed(term: c.Condition) -> tuple[int, ...]:
    if isinstance(term, c.Payload | c.Contains | c.SamePort | c.Established):
        return DPORT.protocols
    return term.field.protocols if isinstance(term, c.In) else ()
