"""Takes long lists of stateless rules out of the code, and puts them in tables.

A rule becomes one or more terms, each a set of allowed values for some fields. One lookup for each
field gives a bit for every term, and the lowest bit that all fields set is the first match.

These rules have no effects, so it does not matter when that is worked out. The rules that stay in
the code run in their places, each only if no earlier rule in the table has matched.
"""

from collections import Counter
from itertools import product
from math import prod
from typing import NamedTuple, assert_never

import numpy as np

from xdpp.artifact.tables.table import Array, array_of
from xdpp.compiler.backends.xdp.tables.vectors import MOST_GROUPS, MOST_WORDS, Vectors, vectors
from xdpp.model import conditions as c
from xdpp.model.fields import Field
from xdpp.model.policy import Count, Decide, Rule, Verdict
from xdpp.model.program import Rules
from xdpp.model.ranges import Ranges

# Fewer rules than this are quicker as compares, and so are those of a field that few others test.
LEAST_RULES, LEAST_RULES_A_FIELD = 32, 8

_MOST_TERMS_A_RULE = 16
_MOST_SPANS_A_TEST = 4096  # a larger set has a better table of its own
_MOST_SPANS = 300_000
_MOST_TABLES = 8
_USUAL_GROUPS = 48  # narrow groups are quicker to rule out, but each is a step of the worst case
_ACTIONS = {None: 0, Verdict.DROP: 1, Verdict.PASS: 2}  # as XDP numbers them

Term = dict[Field, Ranges]  # a value one past a field's maximum stands for its absence


class Classifier(NamedTuple):
    rules: list[Rule]
    fields: dict[Field, Vectors]
    decisions: Array  # by term, as DECISION in counters.h makes them
    groups: int
    words: int  # in a group

    @property
    def only_counts(self) -> bool:
        return isinstance(self.rules[0].action, Count)

    @property
    def size(self) -> int:
        arrays = (array for each in self.fields.values() for array in each.arrays)
        return sum(len(array.data) for array in (self.decisions, *arrays))


def classifiers(rules: Rules, numbers: dict[str, int]) -> list[Classifier]:
    """Those of deciding rules, in order, and then those of counting ones."""
    plain = [rule for rule in rules[:-1] if not rule.meter and not rule.log]
    return [
        _build(run, numbers)
        for kind in (Decide, Count)
        for run in _runs(_worth_it([rule for rule in plain if isinstance(rule.action, kind)]))
    ]


def _worth_it(rules: list[Rule]) -> list[tuple[Rule, list[Term]]]:
    if len(rules) < LEAST_RULES:
        return []
    fitting = [(rule, terms) for rule in rules if (terms := _terms(rule.condition))]
    uses = Counter(field for _, terms in fitting for field in set().union(*terms))
    rare = {field for field, count in uses.items() if count < LEAST_RULES_A_FIELD}
    return [(rule, terms) for rule, terms in fitting if all(map(rare.isdisjoint, terms))]


def _runs(rules: list[tuple[Rule, list[Term]]]) -> list[list[tuple[Rule, list[Term]]]]:
    """As many as one table holds at a time. What fits in none stays in the code."""
    runs: list[list[tuple[Rule, list[Term]]]] = [[]]
    seen: set[Ranges] = set()
    spans = size = 0
    for rule, terms in rules:
        tests = {values for term in terms for values in term.values()}
        more = sum(values.span_count for values in tests - seen)
        if size + len(terms) > 64 * MOST_WORDS * MOST_GROUPS or spans + more > _MOST_SPANS:
            runs.append([])
            seen, spans, size = set(), 0, 0
        runs[-1].append((rule, terms))
        seen |= tests
        spans, size = spans + more, size + len(terms)
    tested = (run for run in runs if any(any(terms) for _, terms in run))
    return [run for run in tested if len(run) >= LEAST_RULES][:_MOST_TABLES]


def _build(run: list[tuple[Rule, list[Term]]], numbers: dict[str, int]) -> Classifier:
    terms = [term for _, own in run for term in own]
    fields = dict.fromkeys(field for term in terms for field in term)
    decisions = [numbers[r.name] << 3 | _ACTIONS[r.action.verdict] for r, own in run for _ in own]
    words = min(1 << ((len(terms) - 1) // (64 * _USUAL_GROUPS)).bit_length(), MOST_WORDS)
    return Classifier(
        rules=[rule for rule, _ in run],
        fields={
            field: vectors(field, [term.get(field) for term in terms], words) for field in fields
        },
        decisions=array_of("u32", "decisions", np.array(decisions, dtype="<u4")),
        groups=-(-len(terms) // (64 * words)),
        words=words,
    )


def _terms(condition: c.Condition) -> list[Term] | None:
    """The condition holds if any of them does. None if no table can say, or it takes too many."""
    match condition:
        case c.Shared(term):
            return _terms(term)
        case c.Not(c.Shared(term)):
            return _terms(c.Not(term))
        case c.In(field, values) | c.Not(c.In(field, values)):
            if field.optional or values.span_count > _MOST_SPANS_A_TEST:
                return None
            if isinstance(condition, c.Not):
                values = Ranges.span(0, field.maximum + bool(field.protocols)) - values
            return [{field: values}]
        case c.And(terms) | c.Or(terms):
            parts = [part for term in terms if (part := _terms(term)) is not None]
            count = (prod if isinstance(condition, c.And) else sum)(map(len, parts))
            if len(parts) < len(terms) or count > _MOST_TERMS_A_RULE:
                return None
            if isinstance(condition, c.Or):
                return [term for part in parts for term in part]
            return [_all_of(chosen) for chosen in product(*parts)]
        case c.Not() | c.IsFamily() | c.Payload() | c.InDynamic() | c.Established() | c.Reply():
            return None
    assert_never(condition)


def _all_of(terms: tuple[Term, ...]) -> Term:
    whole: Term = {}
    for term in terms:
        for field, values in term.items():
            whole[field] = whole[field] & values if field in whole else values
    return whole
