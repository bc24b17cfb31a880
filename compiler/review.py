"""Holds a policy to its assertions, and then looks for what deserves a warning."""

from xdpp.common.diagnostics import Code, Reporter, Span
from xdpp.compiler.equivalence.assertions import prove, unproved
from xdpp.compiler.lints import hazards, required_traffic
from xdpp.compiler.lints.common import warning
from xdpp.compiler.lints.fragment_bypass import fragment_bypasses
from xdpp.compiler.lints.idle_rules import idle_rules
from xdpp.compiler.symbolic.bdd import OPTIONAL_STEPS, OutOfBudget
from xdpp.compiler.symbolic.policy import SymbolicPolicy
from xdpp.lists.origins import Origins
from xdpp.model.policy import Policy


def review(path: str, policy: Policy, origins: Origins, reporter: Reporter) -> None:
    pending = list(policy.assertions)
    claims = (each.condition for each in pending)
    try:
        symbolic = SymbolicPolicy(
            policy, [*claims, *required_traffic.QUESTIONS, *hazards.QUESTIONS]
        )
        while pending:
            if found := prove(symbolic, pending[0], origins):
                reporter.add(found)
            del pending[0]
            symbolic.space.bdd.renew_budget()
        symbolic.space.bdd.renew_budget(OPTIONAL_STEPS)
        for findings in (
            required_traffic.dropped_traffic(symbolic),
            hazards.hazards(symbolic, origins),
            fragment_bypasses(symbolic),
            idle_rules(symbolic),
        ):
            for found in findings:
                reporter.add(found)
    except OutOfBudget:
        for assertion in pending:
            reporter.add(unproved(assertion))
        message = "the analysis ran out of budget, so some warnings may be missing"
        hint = "simplify the policy's longest conditions"
        reporter.add(warning(Code.ANALYSIS_INCOMPLETE, message, Span(path), hint))
