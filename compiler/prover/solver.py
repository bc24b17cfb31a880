"""Asks Bitwuzla whether some truths can hold together."""

from functools import reduce
from typing import Any

import bitwuzla
from bitwuzla import Kind, Option, Result

from xdpp.compiler.prover.terms import Term, inside
from xdpp.compiler.prover.undecided import Undecided

Model = dict[Term, int]

VERSION: str = bitwuzla.version()

_ON_NUMBERS = {
    "add": Kind.BV_ADD,
    "sub": Kind.BV_SUB,
    "mul": Kind.BV_MUL,
    "div": Kind.BV_UDIV,
    "rem": Kind.BV_UREM,
    "and": Kind.BV_AND,
    "or": Kind.BV_OR,
    "xor": Kind.BV_XOR,
    "shl": Kind.BV_SHL,
    "shr": Kind.BV_SHR,
    "sar": Kind.BV_ASHR,
}


class Solver:
    def __init__(self) -> None:
        self._manager, options = bitwuzla.TermManager(), bitwuzla.Options()
        options.set(Option.PRODUCE_MODELS, True)
        options.set(Option.ABSTRACTION, False)
        self._solver = bitwuzla.Bitwuzla(self._manager, options)
        self._made: dict[Term, Any] = {}
        self._variables: list[Term] = []
        self._one, self._zero = (self._number(each, 1) for each in (1, 0))

    def assume(self, truth: Term) -> None:
        self._solver.assert_formula(self._holds(truth))

    def model(self, *truths: Term) -> Model | None:
        """None if there is none. Raises Undecided."""
        result = self._solver.check_sat(*map(self._holds, truths))
        if result == Result.UNSAT:
            return None
        if result != Result.SAT:
            raise Undecided("the solver gave up")
        values = (self._solver.get_value(self._made[each]) for each in self._variables)
        return {term: int(e.value(2), 2) for term, e in zip(self._variables, values, strict=True)}

    def _holds(self, truth: Term) -> Any:
        for term in inside([truth], self._made):
            self._made[term] = self._translate(term, [self._made[each] for each in term.args])
        return self._manager.mk_term(Kind.EQUAL, [self._made[truth], self._one])

    def _number(self, value: int, width: int) -> Any:
        return self._manager.mk_bv_value(self._manager.mk_bv_sort(width), f"{value:x}", 16)

    def _translate(self, term: Term, args: list[Any]) -> Any:
        make = self._manager.mk_term
        match term.op:
            case "constant":
                return self._number(term.detail, term.width)
            case "variable" | "load":  # what a table holds is left open
                self._variables.append(term)
                return self._manager.mk_const(self._manager.mk_bv_sort(term.width))
            case "equal":
                return make(Kind.BV_COMP, args)
            case "below":
                return make(Kind.ITE, [make(Kind.BV_ULT, args), self._one, self._zero])
            case "choice":
                return make(Kind.ITE, [make(Kind.EQUAL, [args[0], self._one]), *args[1:]])
            case "bits":
                return make(Kind.BV_EXTRACT, args, [term.detail + term.width - 1, term.detail])
            case "join":
                return reduce(lambda low, high: make(Kind.BV_CONCAT, [high, low]), args)
        return make(_ON_NUMBERS[term.op], args)
