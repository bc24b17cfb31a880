"""Merges neighbouring tests of one field into one test.

    (dport == 80 or dport == 81) and src in 10.0.0.0/8 and not src in 10.128.0.0/9

becomes

    dport in 80-81 and src in 10.0.0.0/9

A list or large set that is used twice stays, since each merged copy would be a table of its own.
"""

from collections import Counter
from functools import partial, reduce
from operator import and_

from xdpp.model.conditions import And, Condition, In, Not, Or, map_children, walk, with_terms
from xdpp.model.fields import Field
from xdpp.model.program import Rules, map_conditions
from xdpp.model.ranges import Ranges

_LARGE_SPANS = 256


def merge_ranges(rules: Rules) -> Rules:
    tests = (each for rule in rules for each in walk(rule.condition) if isinstance(each, In))
    uses = Counter(
        test.values for test in tests if test.is_list or test.values.span_count > _LARGE_SPANS
    )

    def merge(condition: Condition) -> Condition:
        condition = map_children(condition, merge)
        if not isinstance(condition, (And, Or)):
            return condition
        groups: dict[Field | int, list[Condition]] = {}
        for index, term in enumerate(condition.terms):
            test = _test_of(term)
            key = test.field if test and (not uses or uses[test.values] < 2) else index
            groups.setdefault(key, []).append(term)
        is_and = isinstance(condition, And)
        merged = [_merge(group, is_and) if group[1:] else group[0] for group in groups.values()]
        return with_terms(condition, merged)

    return map_conditions(rules, merge)


def _test_of(term: Condition) -> In | None:
    inner = term.term if isinstance(term, Not) else term
    return inner if isinstance(inner, In) else None


def _merge(terms: list[Condition], is_and: bool) -> Condition:
    plain = [term for term in terms if isinstance(term, In)]
    negated = [own for term in terms if isinstance(term, Not) and (own := _test_of(term))]
    field = (plain or negated)[0].field
    # `or` is `and` with the signs swapped.
    required, excluded = (plain, negated) if is_and else (negated, plain)
    ruled_out = _union([each.values for each in excluded])
    test = partial(In, field, is_list=any(each.is_list for each in plain + negated) or None)
    if not required:
        return Not(test(ruled_out)) if is_and else test(ruled_out)
    allowed = test(reduce(and_, (each.values for each in required)) - ruled_out)
    return allowed if is_and else Not(allowed)


def _union(sets: list[Ranges]) -> Ranges:
    """By halves, so that thousands of terms take no more than a sort."""
    if len(sets) < 2:
        return sets[0] if sets else Ranges.of()
    return _union(sets[: len(sets) // 2]) | _union(sets[len(sets) // 2 :])
