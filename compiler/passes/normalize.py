"""Pushes `not` down to the tests, flattens, and folds constants and repeats.

    not (ttl < 5 or (FALSE and udp) or dport == 53)

becomes

    ttl >= 5 and not dport == 53

`not dport == 53` stays, since it also holds for a packet without ports. Runs after the split by
family, when an address field is always present.
"""

from xdpp.compiler.model.conditions import (
    FALSE,
    TRUE,
    And,
    Condition,
    In,
    Not,
    Or,
    all_of,
    any_of,
)
from xdpp.compiler.passes.program import Rules, map_conditions


def normalize(rules: Rules) -> Rules:
    return map_conditions(rules, lambda condition: _normal(condition, negate=False))


def _normal(condition: Condition, negate: bool) -> Condition:
    match condition:
        case Not(term):
            return _normal(term, not negate)
        case And(terms) | Or(terms):
            is_and = isinstance(condition, And) != negate
            return _fold([_normal(term, negate) for term in terms], is_and)
        case In(_, values) if not values:
            return TRUE if negate else FALSE
        case In(field, values) if not field.protocols:
            if values == field.domain:
                return FALSE if negate else TRUE
            if negate and not field.is_address:  # a complement would be a second table
                return In(field, field.domain - values)
    return Not(condition) if negate else condition


def _fold(terms: list[Condition], is_and: bool) -> Condition:
    kind, decisive = (And, FALSE) if is_and else (Or, TRUE)
    flat: dict[Condition, None] = {}
    for term in terms:
        flat |= dict.fromkeys(term.terms if isinstance(term, kind) else (term,))
    if decisive in flat or any(isinstance(term, Not) and term.term in flat for term in flat):
        return decisive
    return all_of(flat) if is_and else any_of(flat)
