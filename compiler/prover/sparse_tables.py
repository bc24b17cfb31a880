"""Shows the solver a table that is small or mostly zeros, as a choice among its entries."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from xdpp.compiler.prover import terms as t
from xdpp.compiler.prover.terms import Term


def without_loads(roots: Sequence[Term]) -> list[Term]:
    made: dict[Term, Term] = {}
    for term in t.inside(roots):
        new = t.rebuilt(term, [made[each] for each in term.args])
        made[term] = _spelled_out(new) if new.op == "load" else new
    return [made[each] for each in roots]


def _spelled_out(load: Term) -> Term:
    offset, size = load.args[0], load.width // 8
    least = t.least(offset)
    part = np.frombuffer(load.detail[least : offset.most + size], np.uint8)
    places = {least + at - n for at in np.flatnonzero(part).tolist() for n in range(size)}

    def one_more(rest: Term, at: int) -> Term:
        return t.choice(
            t.equal(offset, at), t.loaded(load.detail, t.constant(at), load.width), rest
        )

    return reduce(one_more, sorted(e for e in places if e >= least), t.constant(0, load.width))
