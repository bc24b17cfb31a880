"""Proves a policy's `assert` lines, or refutes them with a packet."""

from collections.abc import Iterator
from itertools import islice

from xdpp.common.diagnostics import Code, Diagnostic, Label
from xdpp.compiler.symbolic.bdd import Packets, meet
from xdpp.compiler.symbolic.policy import SymbolicPolicy
from xdpp.compiler.symbolic.witness import NoExample, Witness
from xdpp.lists.origins import Origins
from xdpp.model.policy import BUILT_IN, Assertion, Rule, Verdict
from xdpp.model.printer import format_packet

_COUNTEREXAMPLES_COMPARED = 8


def prove(symbolic: SymbolicPolicy, assertion: Assertion, origins: Origins) -> Diagnostic | None:
    """None means proved. Raises OutOfBudget."""
    claimed = symbolic.space.of(assertion.condition)
    if symbolic.policy.built_in_link:
        claimed &= ~symbolic.reach.matches[0]
    if not meet(claimed, symbolic.space.real):
        message = f'assertion "{assertion.text}" is about no packet'
        hint = "no packet that is left to the policy meets its condition, so it proves nothing"
        return Diagnostic(Code.EMPTY_ASSERTION, message, assertion.span, hint)
    tried = list(islice(_counterexamples(symbolic, assertion, claimed), _COUNTEREXAMPLES_COMPARED))
    if not (found := [(rule, witness) for rule, witness in tried if witness]):
        return _hangs_on_search(assertion, tried[0][0]) if tried else None
    rule, witness = min(found, key=lambda each: len(each[1].state))
    witness.confirm(witness.matches(Rule("", rule.action, assertion.condition)))
    labels = [Label(rule.span, "this decides it")] * (rule.span != BUILT_IN)
    return Diagnostic(
        Code.ASSERTION_FAILED,
        f'assertion "{assertion.text}" is false: expected {assertion.verdict}, '
        f"got {rule.action.verdict} by {rule.name}",
        assertion.span,
        f"trace it with: xdpp explain POLICY '{format_packet(witness.packet)}'",
        (*labels, *origins.entries(rule.condition, witness.packet)),
        format_packet(witness.packet),
        witness.state,
    )


def passed_by_link(symbolic: SymbolicPolicy, assertion: Assertion) -> Diagnostic | None:
    """A note of the packets that the proof leaves out, if they get another verdict than it says."""
    if assertion.verdict is Verdict.PASS or not symbolic.policy.built_in_link:
        return None
    if not (witness := symbolic.decided_by(0, symbolic.space.of(assertion.condition))):
        return None
    return Diagnostic(
        Code.LINK_PASSES_FIRST,
        f"the built-in `link` rule passes some packets that "
        f'assertion "{assertion.text}" would {assertion.verdict}',
        assertion.span,
        "IPv6 needs neighbour discovery, so the proof leaves it out; to filter it, write your own "
        f"`rule link:`; if it is meant, add `# xdpp: allow {Code.LINK_PASSES_FIRST.slug}`",
        example=format_packet(witness.packet),
        when=witness.state,
    )


def unproved(assertion: Assertion) -> Diagnostic:
    return Diagnostic(
        Code.ASSERTION_UNPROVED,
        f'assertion "{assertion.text}" could not be proved within the budget of the analysis',
        assertion.span,
        "it may be true or false; narrow it, or simplify the policy's longest conditions",
    )


def _hangs_on_search(assertion: Assertion, rule: Rule) -> Diagnostic:
    return Diagnostic(
        Code.ASSERTION_UNPROVED,
        f'assertion "{assertion.text}" could not be proved: '
        f"it is false if some payload gets to `{rule.name}`, though none was found",
        assertion.span,
        "the analysis knows little of `payload contains`; name the rules' own searches here",
    )


def _counterexamples(
    symbolic: SymbolicPolicy, assertion: Assertion, claimed: Packets
) -> Iterator[tuple[Rule, Witness | None]]:
    """None where there may be one."""
    for index in symbolic.deciders(claimed, assertion.condition):
        rule = symbolic.rules[index]
        if rule.action.verdict is assertion.verdict:
            continue
        try:
            if witness := symbolic.decided_by(index, claimed):
                yield rule, witness
        except NoExample:
            yield rule, None
