"""Removes the rules that no packet reaches, and the tests that cannot matter to those that do.

    rule a: drop if ttl < 5
    rule b: pass if ttl >= 5 and udp
    rule c: count if dport == 53 and not tcp

becomes

    rule a: drop if ttl < 5
    rule b: pass if udp
"""

from xdpp.compiler.symbolic.bdd import OPTIONAL_STEPS
from xdpp.compiler.symbolic.questions import Questions
from xdpp.compiler.symbolic.sieve import matched_by
from xdpp.model.conditions import TRUE, WORDS, And, Condition, In, Not, Or, with_terms
from xdpp.model.fields import TCP_MSS
from xdpp.model.prefix import Family
from xdpp.model.program import Rules, with_condition

_MOST_TERMS = 16  # each is weighed against all the others
_MANY_RULES = 1000  # so many go in a table, where a test of a range costs nothing


def remove_unreached(rules: Rules, family: Family) -> Rules:
    """Raises OutOfBudget."""
    questions, in_family = Questions(rules, steps=OPTIONAL_STEPS), WORDS[family.keyword]
    live = []
    for index, rule in enumerate(rules):
        whole = rule.condition if isinstance(rule.condition, And) else And((rule.condition,))
        if not questions.reaches(index, [in_family, matched_by(rule)]):
            continue
        if len(rules) < _MANY_RULES or not all(map(_is_one_range, whole.terms)):
            rule = with_condition(rule, _trim(whole, [in_family], questions, index))
        live.append(rule)
    # Nothing gets past the last live rule, so it needs no test.
    return (*live[:-1], with_condition(live[-1], TRUE))


def _is_one_range(term: Condition) -> bool:
    return isinstance(term, In) and term.values.span_count == 1 and term.field is not TCP_MSS


def _trim(
    condition: Condition, deciding: list[Condition], questions: Questions, rule: int
) -> Condition:
    """The rule hangs on this condition for the packets that meet all of `deciding`."""
    if not isinstance(condition, And | Or) or len(condition.terms) > _MOST_TERMS:
        return condition
    is_and, terms = isinstance(condition, And), list(condition.terms)
    for index in reversed(range(len(terms))):  # the costliest first
        others, term = terms[:index] + terms[index + 1 :], terms[index]
        left_to_it = [*deciding, *(others if is_and else map(Not, others))]
        if questions.reaches(rule, left_to_it, term if is_and else Not(term)):
            terms[index] = _trim(term, left_to_it, questions, rule)
        else:
            del terms[index]
    return with_terms(condition, terms)
