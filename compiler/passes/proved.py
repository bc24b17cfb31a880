"""The optimizer, trusted only as far as it is proved."""

from dataclasses import replace

from xdpp.compiler.analysis.diagrams import OutOfBudget
from xdpp.compiler.analysis.garbage import collecting_seldom
from xdpp.compiler.analysis.proof import find_fault
from xdpp.compiler.model.policy import Policy
from xdpp.compiler.passes.optimize import optimize, unoptimized
from xdpp.compiler.passes.program import Program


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
