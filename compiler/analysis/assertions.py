"""Proves a policy's `assert` lines, or refutes them with a packet."""

from collections.abc import Iterator
from itertools import islice

from xdpp.compiler.analysis.diagrams import Packets, meet
from xdpp.compiler.analysis.examples import Example
from xdpp.compiler.analysis.feeds import Feeds
from xdpp.compiler.analysis.survey import Survey
from xdpp.compiler.diagnostics import Code, Diagnostic, Label
from xdpp.compiler.model.policy import BUILT_IN, LINK, Assertion, Rule
from xdpp.compiler.model.printer import format_packet

_COUNTEREXAMPLES_COMPARED = 8


def prove(survey: Survey, assertion: Assertion, feeds: Feeds) -> Diagnostic | None:
    """None means proved. Raises OutOfBudget."""
    claimed = survey.space.of(assertion.condition)
    first = survey.rules[0]
    if first.name == LINK and first.span == BUILT_IN:
        claimed &= ~survey.ladder.matches[0]
    if not meet(claimed, survey.space.real):
        message = f'assertion "{assertion.text}" is about no packet'
        hint = "no packet that is left to the policy meets its condition, so it proves nothing"
        return Diagnostic(Code.EMPTY_ASSERTION, message, assertion.span, hint)
    found = list(islice(_counterexamples(survey, assertion, claimed), _COUNTEREXAMPLES_COMPARED))
    if not found:
        return None
    rule, example = min(found, key=lambda each: len(each[1].state))
    example.confirm(example.matches(Rule("", rule.action, assertion.condition)))
    labels = [Label(rule.span, "this decides it")] * (rule.span != BUILT_IN)
    return Diagnostic(
        Code.ASSERTION_FAILED,
        f'assertion "{assertion.text}" is false: expected {assertion.verdict}, '
        f"got {rule.action.verdict} by {rule.name}",
        assertion.span,
        f"trace it with: xdpp explain POLICY '{format_packet(example.packet)}'",
        (*labels, *feeds.entries(rule.condition, example.packet)),
        format_packet(example.packet),
        example.state,
    )


def unproved(assertion: Assertion) -> Diagnostic:
    return Diagnostic(
        Code.ASSERTION_UNPROVED,
        f'assertion "{assertion.text}" could not be proved within the budget of the analysis',
        assertion.span,
        "it may be true or false; narrow it, or simplify the policy's longest conditions",
    )


def _counterexamples(
    survey: Survey, assertion: Assertion, claimed: Packets
) -> Iterator[tuple[Rule, Example]]:
    for index in survey.deciders(claimed):
        rule = survey.rules[index]
        if rule.action.verdict is assertion.verdict:
            continue
        if example := survey.decided_by(index, claimed):
            yield rule, example
