"""Runs a policy's own `test` blocks."""

from typing import assert_never

from xdpp.common.diagnostics import Code, Label, Reporter, error
from xdpp.model.policy import BUILT_IN, Add, Expect, Policy, PolicyTest, Wait
from xdpp.model.printer import format_packet
from xdpp.reference.interpreter import Interpreter, Outcome
from xdpp.reference.state import SetFull


def run_tests(policy: Policy, reporter: Reporter) -> None:
    for test in policy.tests:
        interpreter = Interpreter(policy)
        for step in test.steps:
            with reporter.recovering():
                match step:
                    case Expect():
                        _expect(interpreter, test, step)
                    case Add():
                        _add(interpreter, step)
                    case Wait(duration):
                        interpreter.now += duration
                    case _:
                        assert_never(step)


def _expect(interpreter: Interpreter, test: PolicyTest, step: Expect) -> None:
    # Every packet is sent even after a miss, so that the later lines see the state they expect.
    first_miss: tuple[int, Outcome] | None = None
    for number in range(1, step.times + 1):
        outcome = interpreter.run(step.packet)
        if outcome.verdict is not step.verdict or step.rule not in (None, outcome.rule):
            first_miss = first_miss or (number, outcome)
    if first_miss is None:
        return
    number, outcome = first_miss
    wanted = f"{step.verdict} by {step.rule}" if step.rule else step.verdict
    which = f" for packet {number:,} of {step.times:,}" if step.times > 1 else ""
    decider = next(rule for rule in interpreter.policy.rules if rule.name == outcome.rule)
    labels = [Label(decider.span, "this decides it")] * (decider.span != BUILT_IN)
    raise error(
        Code.TEST_FAILED,
        f'test "{test.title}" failed: expected {wanted}, '
        f"got {outcome.verdict} by {outcome.rule}{which}",
        step.span,
        f"trace it with: xdpp explain POLICY '{format_packet(step.packet)}'",
        *labels,
    )


def _add(interpreter: Interpreter, step: Add) -> None:
    members = interpreter.sets[step.set_name]
    try:
        for prefix in step.prefixes:
            members.add(prefix, step.duration, interpreter.now, by_operator=True)
    except SetFull:
        size = interpreter.policy.dynamic_sets[step.set_name].size
        raise error(
            Code.TEST_FAILED,
            f"the set `{step.set_name}` is full",
            step.span,
            f"it holds {size:,} entries; declare it with a larger `size`",
        ) from None
