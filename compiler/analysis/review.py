"""Holds a policy to its assertions, and then looks for what deserves a warning."""

from xdpp.compiler.analysis import essentials, hazards
from xdpp.compiler.analysis.assertions import prove, unproved
from xdpp.compiler.analysis.diagrams import OPTIONAL_STEPS, OutOfBudget
from xdpp.compiler.analysis.feeds import Feeds
from xdpp.compiler.analysis.fragments import fragment_bypasses
from xdpp.compiler.analysis.idle_rules import idle_rules
from xdpp.compiler.analysis.survey import Survey
from xdpp.compiler.analysis.wording import warning
from xdpp.compiler.diagnostics import Code, Reporter, Span
from xdpp.compiler.model.policy import Policy


def review(path: str, policy: Policy, feeds: Feeds, reporter: Reporter) -> None:
    pending = list(policy.assertions)
    claims = (each.condition for each in pending)
    try:
        survey = Survey(policy, [*claims, *essentials.QUESTIONS, *hazards.QUESTIONS])
        while pending:
            if found := prove(survey, pending[0], feeds):
                reporter.add(found)
            del pending[0]
            survey.space.diagrams.renew_budget()
        survey.space.diagrams.renew_budget(OPTIONAL_STEPS)
        for findings in (
            essentials.dropped_essentials(survey),
            hazards.hazards(survey, feeds),
            fragment_bypasses(survey),
            idle_rules(survey),
        ):
            for found in findings:
                reporter.add(found)
    except OutOfBudget:
        for assertion in pending:
            reporter.add(unproved(assertion))
        message = "the analysis ran out of budget, so some warnings may be missing"
        hint = "simplify the policy's longest conditions"
        reporter.add(warning(Code.ANALYSIS_INCOMPLETE, message, Span(path), hint))
