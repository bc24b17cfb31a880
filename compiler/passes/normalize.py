"""Pushes `not` down to the tests, flattens, and folds constants and repeats.

    not (ttl < 5 or (FALSE and udp) or dport == 53)

becomes

    ttl >= 5 and not dport == 53

`not dport == 53` stays, since it also holds for a packet without ports. Runs after the split by
family, when an address field is always present.
"""

from xdpp.model.conditions import FALSE, TRUE, And, Condition, In, Not, Or, with_terms
from xdpp.model.program import Rules, map_conditions


def normalize(rules: Rules, normal: Rules = ()) -> Rules:
    """Skips the conditions that are still those of the `normal` rules."""
    done = {id(rule.condition) for rule in normal}
    return map_conditions(rules, lambda each: each if id(each) in done else _normal(each))


def _normal(condition: Condition, negate: bool = False) -> Condition:
    if isinstance(condition, In):
        field, values = condition.field, condition.values
        if not values:
            return TRUE if negate else FALSE
        if not field.can_be_absent:
            if values == field.domain:
                return FALSE if negate else TRUE
            if negate and not field.is_address:  # a complement would be a second table
                return In(field, field.domain - values)
    elif isinstance(condition, Not):
        return _normal(condition.term, not negate)
    elif isinstance(condition, And | Or):
        opposite = Or if isinstance(condition, And) else And
        junction = opposite(condition.terms) if negate else condition
        return _fold(junction, [_normal(term, negate) for term in condition.terms])
    return Not(condition) if negate else condition


def _fold(junction: And | Or, terms: list[Condition]) -> Condition:
    kind, decisive = (And, FALSE) if isinstance(junction, And) else (Or, TRUE)
    flat = dict.fromkeys(
        each for term in terms for each in (term.terms if isinstance(term, kind) else (term,))
    )
    if decisive in flat or any(isinstance(term, Not) and term.term in flat for term in flat):
        return decisive
    return with_terms(junction, list(flat))
