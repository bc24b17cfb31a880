"""The optimizer, trusted only as far as it is proved."""

from dataclasses import replace

from xdpp.compiler.equivalence.translation_validation import find_fault
from xdpp.compiler.garbage import collecting_seldom
from xdpp.compiler.passes.optimize import optimize, unoptimized
from xdpp.compiler.symbolic.bdd import OutOfBudget
from xdpp.model.policy import Policy
from xdpp.model.program import Program


@collecting_seldom()
def proved_program(policy: Policy) -> Program:
    """The optimized program if it provably equals the policy, or else the plain one with a note."""
    program = optimize(policy)
    try:
        fault = find_fault(policy, program)
    except OutOfBudget:
        why = "the proof of the optimizer's work ran out of budget"
    else:
        if fault is None:
            return program
        why = f"the optimizer made a mistake, which is a bug in xdpp; please report it: {fault}"
    return replace(unoptimized(policy), note=f"compiled without optimization, because {why}")
