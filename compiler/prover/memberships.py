"""Writes tests of membership for the solver.

A small set becomes comparisons. A large one becomes a variable, and the solver is told which
answers the large sets of one key can give together, between the edges of the small ones.
"""

from collections import defaultdict
from itertools import pairwise
from typing import Any

import numpy as np

from xdpp.compiler.prover import terms as t
from xdpp.compiler.prover.solver import Model
from xdpp.compiler.prover.terms import CONTENT, Term
from xdpp.compiler.prover.undecided import Undecided
from xdpp.model.ranges import Ranges

_LARGE_SPANS, _MOST_LARGE, _MOST_EDGES = 600, 63, 300_000


class Memberships:
    def __init__(self, roots: list[Term], addresses: list[Term]) -> None:
        order, tests = t.inside(roots), defaultdict(list)
        for term in (each for each in order if each.op == "member"):
            tests[term.args[0]].append(term)
        self.facts: list[Term] = []
        self._large: list[_LargeSets] = []
        made: dict[Term, Term] = {}
        for key in addresses:
            large = [each for each in tests[key] if each.detail.span_count > _LARGE_SPANS]
            if large:
                edges = {
                    e for test in tests[key] if test not in large for e in test.detail.listed()
                }
                self._large.append(sets := _LargeSets(key, [each.detail for each in large], edges))
                made |= zip(large, sets.answers, strict=True)
                self.facts += sets.facts()
        self._edges: dict[Term, set[int]] = defaultdict(set)
        for term in (each for each in order if each not in made):
            args = [made[each] for each in term.args]
            made[term] = (
                self._compared(args[0], term.detail)
                if term.op == "member"
                else t.rebuilt(term, args)
            )
        self.roots = [made[each] for each in roots]
        for key, own in self._edges.items():  # the solver would be slow to see this
            self.facts += (
                t.implies(_below(key, a), _below(key, b)) for a, b in pairwise(sorted(own))
            )

    def mend(self, model: Model) -> list[Term]:
        """Moves each address to where the large sets answer as the model has it.

        Returns true facts that the model broke."""
        return [fact for sets in self._large for fact in sets.mend(model)]

    def _compared(self, key: Term, values: Ranges) -> Term:
        self._edges[key].update(values.listed())
        if len(self._edges[key]) > _MOST_EDGES:
            raise Undecided("a table is too irregular to hand to the solver")
        return _within(key, values)


class _LargeSets:
    def __init__(self, key: Term, sets: list[Ranges], small_edges: set[int]) -> None:
        if len(sets) > _MOST_LARGE:
            raise Undecided(f"`{key.detail[0]}` is tested against too many large sets")
        kind = object if key.width > 32 else np.int64
        self._key, self._end = key, 1 << key.width
        self._cells = np.array(sorted({0, *small_edges} - {self._end}), kind)
        bounds = [each.bounds.astype(kind) for each in sets]
        starts = np.unique(np.concatenate([self._cells, *bounds]))
        self._starts: Any = starts[starts < self._end]
        self._codes: Any = sum(
            e.searchsorted(self._starts, "right") % 2 << n for n, e in enumerate(bounds)
        )
        self._cell_of = self._cells.searchsorted(self._starts, "right") - 1
        self._code = t.variable("a large set", len(sets), CONTENT)
        self.answers = [t.bits(self._code, n, 1) for n in range(len(sets))]

    def facts(self) -> list[Term]:
        ends, ways = [*self._cells[1:].tolist(), self._end], []
        for code in np.unique(self._codes).tolist():
            cells = np.unique(self._cell_of[self._codes == code]).tolist()
            where = Ranges.from_spans((int(self._cells[n]), ends[n] - 1) for n in cells)
            ways.append(t.all_of(t.equal(self._code, code), _within(self._key, where)))
        return [t.any_of(*ways)]

    def mend(self, model: Model) -> list[Term]:
        value, code = model.get(self._key, 0), model.get(self._code, 0)
        place = int(self._starts.searchsorted(value, "right")) - 1
        if self._codes[place] == code:
            return []
        fitting = np.flatnonzero((self._codes == code) & (self._cell_of == self._cell_of[place]))
        model[self._key] = int(self._starts[fitting[np.abs(fitting - place).argmin()]])
        start, end = [*map(int, self._starts[place : place + 2]), self._end][:2]
        is_here = _within(self._key, Ranges([start, end]))
        return [t.implies(is_here, t.equal(self._code, int(self._codes[place])))]


def _below(key: Term, edge: int) -> Term:
    return t.TRUE if edge > key.most else t.below(key, edge)


def _within(key: Term, values: Ranges) -> Term:
    spans = values.spans()
    return t.any_of(*(t.all_of(t.negation(_below(key, a)), _below(key, b + 1)) for a, b in spans))
