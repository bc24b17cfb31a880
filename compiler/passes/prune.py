"""Removes rules that no packet can fire. Their counters stay, at zero.

    rule a: drop if src in 10.0.0.0/8
    rule b: pass if src in 10.1.0.0/16 and tcp
    rule c: count if FALSE

becomes

    rule a: drop if src in 10.0.0.0/8
"""

from xdpp.model.conditions import FALSE, TRUE, Condition, In, conjuncts
from xdpp.model.program import Rules

_MOST_COVERS = 32  # keeps the pass linear in the number of rules


def prune_dead_rules(rules: Rules) -> Rules:
    live = []
    decided: set[Condition] = {FALSE}  # no packet that meets one of these gets this far
    covers: list[In] = []
    for rule in rules:
        terms = conjuncts(rule.condition)
        if not decided.isdisjoint((rule.condition, *terms)):
            continue
        if any(_implies(term, cover) for term in terms for cover in covers):
            continue
        live.append(rule)
        if rule.always_decides:
            if rule.condition == TRUE:
                break
            decided.add(rule.condition)
            if isinstance(rule.condition, In) and len(covers) < _MOST_COVERS:
                covers.append(rule.condition)
    return tuple(live)


def _implies(term: Condition, cover: In) -> bool:
    return isinstance(term, In) and term.field is cover.field and term.values <= cover.values
