"""Removes the rules that no packet reaches, and the tests that cannot matter to those that do.

    rule a: drop if ttl < 5
    rule b: pass if ttl >= 5 and udp
    rule c: count if dport == 53 and not tcp

becomes

    rule a: drop if ttl < 5
    rule b: pass if udp
"""

from xdpp.compiler.symbolic.bdd import OPTIONAL_STEPS, Packets
from xdpp.compiler.symbolic.reachability import Above, Reachability, reaches
from xdpp.compiler.symbolic.space import Space
from xdpp.model.conditions import TRUE, And, Condition, IsFamily, Or, with_terms
from xdpp.model.prefix import Family
from xdpp.model.program import Rules, with_condition

_MOST_TERMS = 16  # each is weighed against all the others


def remove_unreached(rules: Rules, family: Family) -> Rules:
    """Raises OutOfBudget."""
    space = Space(rule.condition for rule in rules)
    reach, in_family = Reachability.of(space, rules), space.of(IsFamily(family))
    space.bdd.renew_budget(OPTIONAL_STEPS)
    live = []
    for index, rule in enumerate(rules):
        above, condition = reach.above(index), rule.condition
        if reaches(reach.matches[index] & in_family, above):
            whole = condition if isinstance(condition, And) else And((condition,))
            live.append(with_condition(rule, _trim(whole, in_family, above)))
    # Nothing gets past the last live rule, so it needs no test.
    return (*live[:-1], with_condition(live[-1], TRUE))


def _trim(condition: Condition, deciding: Packets, above: Above) -> Condition:
    """`deciding` holds the packets for which the rule hangs on this condition."""
    if not isinstance(condition, And | Or) or len(condition.terms) > _MOST_TERMS:
        return condition
    space, is_and, terms = above.reach.space, isinstance(condition, And), list(condition.terms)

    def goes_on(term: Condition) -> Packets:
        return space.of(term) if is_and else ~space.of(term)

    for index in reversed(range(len(terms))):  # the costliest first
        others = terms[:index] + terms[index + 1 :]
        left_to_it = deciding & space.bdd.intersection(map(goes_on, others))
        if reaches(left_to_it & ~goes_on(terms[index]), above):
            terms[index] = _trim(terms[index], left_to_it, above)
        else:
            del terms[index]
    return with_terms(condition, terms)
