"""W0804: a rule fills a set that no rule tests."""

from collections.abc import Iterator

from xdpp.common.diagnostics import Code, Diagnostic, Label
from xdpp.compiler.lints.common import warning
from xdpp.compiler.symbolic.policy import SymbolicPolicy
from xdpp.lists.origins import Origins
from xdpp.model.conditions import InDynamic, walk
from xdpp.model.policy import Remember


def check(symbolic: SymbolicPolicy, _: Origins) -> Iterator[Diagnostic]:
    if not symbolic.policy.dynamic_sets:
        return
    tests = (test for rule in symbolic.rules for test in walk(rule.condition))
    tested = {test.set_name for test in tests if isinstance(test, InDynamic)}
    for index, rule in enumerate(symbolic.rules):
        if isinstance(rule.action, Remember) and (name := rule.action.set_name) not in tested:
            yield warning(
                Code.NEVER_TESTED,
                f"rule `{rule.name}` fills the set `{name}`, which no rule tests",
                rule.span,
                f"add a rule such as `{rule.action.verdict} if src in {name}`",
                symbolic.decided_by(index, symbolic.space.real),
                [Label(symbolic.policy.dynamic_sets[name].span, "declared here")],
            )
