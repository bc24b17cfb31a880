"""Takes long lists of rules out of the code, and puts them in tables.

A rule becomes one or more terms, each a set of allowed values for some fields. One lookup for each
field gives a bit for every term, and the lowest bit that all fields set is the first match.

A plain rule has no effect on later ones, so it does not matter when its match is worked out. The
rules that stay in the code run in their places, each only if no earlier plain rule has matched.
For rules that do have effects, see stretches.py and shapes.py.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from xdpp.artifact.tables.table import Array, array_of
from xdpp.compiler.backends.xdp.tables.joint import Joint, joint_summary
from xdpp.compiler.backends.xdp.tables.vectors import MOST_GROUPS, MOST_WORDS, Vectors, vectors
from xdpp.compiler.backends.xdp.terms import Cover
from xdpp.model.fields import PROTO, Field
from xdpp.model.policy import Count, Decide, Rule, Verdict
from xdpp.model.ranges import Ranges

# Fewer rules than this are quicker as compares, and so are those of a field that few others test.
LEAST_RULES, LEAST_RULES_A_FIELD = 32, 8
MOST_TABLES = 8  # of a kind

_MOST_SPANS = 300_000
_USUAL_GROUPS = 48  # narrow groups are quicker to rule out, but each is a step of the worst case
_ACTIONS = {None: 0, Verdict.DROP: 1, Verdict.PASS: 2}  # as XDP numbers them


class Covered(NamedTuple):
    rule: Rule
    cover: Cover


class Classifier(NamedTuple):
    kind: str  # "classify" or "count" for plain rules; "walk" for rules with effects
    rules: list[Rule]
    fields: dict[Field, Vectors]
    joint: Joint | None
    results: Array  # by term: a DECISION of counters.h, or for a walk a record
    terms: int
    groups: int
    words: int  # in a group

    @property
    def own_arrays(self) -> list[Array]:
        return [self.results, self.joint.marks] if self.joint else [self.results]

    @property
    def size(self) -> int:
        arrays = (array for each in self.fields.values() for array in each.arrays)
        return sum(len(array.data) for array in (*self.own_arrays, *arrays))


def is_plain(rule: Rule) -> bool:
    return isinstance(rule.action, Decide | Count) and not rule.meter and not rule.log


def plain_classifiers(rules: Sequence[Covered], numbers: dict[str, int]) -> Iterator[Classifier]:
    """Those of deciding rules, in order, and then those of counting ones."""
    for kind, action in (("classify", Decide), ("count", Count)):
        own = [e for e in rules if is_plain(e.rule) and isinstance(e.rule.action, action)]
        for run in runs(_worth_it(own))[:MOST_TABLES]:
            decisions = [numbers[r.name] << 3 | _ACTIONS[r.action.verdict] for r, _ in run]
            by_term = np.repeat(np.array(decisions, "<u4"), [len(e.cover.terms) for e in run])
            yield build(kind, run, array_of("u32", "results", by_term))


def rare_fields(covers: Iterable[Cover]) -> set[Field]:
    uses = Counter(field for each in covers for field in set().union(*each.terms))
    return {field for field, count in uses.items() if count < LEAST_RULES_A_FIELD}


def runs(rules: list[Covered]) -> list[list[Covered]]:
    """As many as one table holds at a time. What fits in none stays in the code."""
    found: list[list[Covered]] = [[]]
    seen: set[Ranges] = set()
    spans = size = 0
    for each in rules:
        terms = each.cover.terms
        tests = {values for term in terms for values in term.values()}
        more = sum(values.span_count for values in tests - seen)
        if size + len(terms) > 64 * MOST_WORDS * MOST_GROUPS or spans + more > _MOST_SPANS:
            found.append([])
            seen, spans, size = set(), 0, 0
        found[-1].append(each)
        seen |= tests
        spans, size = spans + more, size + len(terms)
    return [run for run in found if len(run) >= LEAST_RULES]


def build(kind: str, run: list[Covered], results: Array) -> Classifier:
    terms = [term for each in run for term in each.cover.terms]
    # With no field, nothing would clear the bits past the last term.
    tested = dict.fromkeys(field for term in terms for field in term) or [PROTO]
    words = min(1 << ((len(terms) - 1) // (64 * _USUAL_GROUPS)).bit_length(), MOST_WORDS)
    groups = -(-len(terms) // (64 * words))
    fields = {field: vectors(field, [term.get(field) for term in terms], words) for field in tested}
    joint = joint_summary(list(fields.values()), groups, words)
    rules = [each.rule for each in run]
    return Classifier(kind, rules, fields, joint, results, len(terms), groups, words)


def _worth_it(rules: list[Covered]) -> list[Covered]:
    exact = [each for each in rules if not each.cover.residual]
    rare = rare_fields(each.cover for each in exact)
    return [each for each in exact if all(map(rare.isdisjoint, each.cover.terms))]
